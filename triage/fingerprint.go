package triage

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// fingerprintVersion starts every fingerprint. It goes up only if fingerprints that were right have to change.
const fingerprintVersion = "v1"

// Fingerprint identifies the defect behind a conflict: it is the same whenever the same pieces of
// code collide. It is empty for a conflict whose report is missing. docs/reference.md has the rules.
func Fingerprint(conflict parsers.Conflict) string {
	if conflict.Unreported {
		return ""
	}
	var parts []string
	switch conflict.Detector {
	case parsers.Loom:
		parts = loomParts(conflict)
	case parsers.Stress:
		parts = []string{"package " + conflict.Package, "test " + conflict.Test}
	default:
		parts = siteParts(conflict)
	}
	slices.Sort(parts)
	text := append(append(make([]byte, 0, 256), defectClass(conflict)...), '\n')
	for i, part := range parts {
		if i > 0 {
			text = append(text, '\n')
		}
		text = append(text, part...)
	}
	sum := sha256.Sum256(text)
	return string(hex.AppendEncode(append(text[:0], fingerprintVersion+"-"...), sum[:8]))
}

// defectClass leaves out what depends only on which side came first: a free and a use are a data
// race in one order, and a use after free in the other.
func defectClass(conflict parsers.Conflict) string {
	class := string(conflict.Kind)
	switch conflict.Kind {
	case parsers.VptrRace, parsers.UseAfterFree, parsers.ExternalRace:
		class = string(parsers.DataRace)
	case parsers.MutexMisuse, parsers.SignalMisuse, parsers.Leak:
		class += " " + strings.TrimSuffix(conflict.Message, ".")
	default:
	}
	return string(conflict.Detector) + " " + class
}

// loomParts stands the test and the files in for the functions, which Loom does not name.
func loomParts(conflict parsers.Conflict) []string {
	var files []string
	for _, stack := range collidingStacks(conflict) {
		if at := slices.IndexFunc(stack, func(f parsers.Frame) bool { return f.File != "" && !frames.IsRuntime(f) }); at >= 0 {
			files = append(files, frames.FileIdentity(stack[at]))
		}
	}
	slices.Sort(files)
	return append(slices.Compact(files), "test "+conflict.Test)
}

func siteParts(conflict parsers.Conflict) []string {
	related := make([][]parsers.Frame, 0, 2*len(conflict.Accesses))
	for _, access := range conflict.Accesses {
		related = append(related, access.Stack, access.Creation)
	}
	stacks := collidingStacks(conflict)
	parts := make([]string, 0, len(stacks))
	var siteless []int
	for i, stack := range stacks {
		if at := frames.SiteIndex(stack); at >= 0 {
			parts = append(parts, siteIdentity(conflict, i, stack[at:], related))
		} else {
			siteless = append(siteless, i)
		}
	}
	alone := len(parts) == 0
	// A deadlock's goroutines include the test runner's, and any number of like workers.
	if conflict.Kind != parsers.Deadlock || alone {
		for _, i := range siteless {
			parts = append(parts, standIn(conflict.Accesses[i], alone, related))
		}
	}
	if conflict.Kind == parsers.Deadlock || conflict.Kind == parsers.LockOrderInversion {
		slices.Sort(parts)
		parts = slices.Compact(parts)
	}
	return parts
}

// siteIdentity names the first frame of a stack. Code with no name of its own goes by the source's
// name for it or, failing that, by the most lasting thing in the log that tells it from its neighbours.
func siteIdentity(conflict parsers.Conflict, access int, stack []parsers.Frame, related [][]parsers.Frame) string {
	identity, site := frames.Identity(stack, 0, related), stack[0]
	if access < len(conflict.Accesses) && conflict.Accesses[access].Within != "" {
		if frames.GoPackage(site) == "" {
			// What else the frame says differs between compilers.
			identity = path.Base(frames.ToSlash(site.File))
		}
		return identity + " in " + conflict.Accesses[access].Within
	}
	if number, unnamed := frames.Unnamed(stack); unnamed {
		if !frames.IsLambda(site) {
			number = cmp.Or(number, conflict.Test)
		}
		return identity + " " + cmp.Or(number, strconv.Itoa(site.Line))
	}
	return identity
}

// logFingerprint is the fingerprint that a conflict has where the source is not at hand.
func logFingerprint(conflict parsers.Conflict) string {
	conflict.Accesses = slices.Clone(conflict.Accesses)
	for i := range conflict.Accesses {
		conflict.Accesses[i].Within = ""
	}
	return Fingerprint(conflict)
}

func isNamedBySource(conflict parsers.Conflict) bool {
	return slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool { return access.Within != "" })
}

// standIn names an access with no frame of the project's by where its thread was started. A test
// is named only if the conflict is alone, with no site at all to tell it from others.
func standIn(access parsers.Access, alone bool, related [][]parsers.Frame) string {
	if at := frames.SiteIndex(access.Creation); at >= 0 && (alone || !frames.IsTest(access.Creation[at])) {
		return "started by " + frames.Identity(access.Creation, at, related)
	}
	if alone && len(access.Stack) > 0 {
		return "library " + frames.Identity(access.Stack, 0, related)
	}
	return "unknown"
}

// SiteStacks gives each access's stack from the code that its conflict's fingerprint rests on. It is empty where there is none.
func SiteStacks(conflict parsers.Conflict) [][]parsers.Frame {
	stacks := collidingStacks(conflict)
	for i, stack := range stacks {
		if stacks[i] = nil; frames.SiteIndex(stack) >= 0 {
			stacks[i] = stack[frames.SiteIndex(stack):]
		}
	}
	return stacks
}

// collidingStacks returns the stacks that say which code is at fault, in the order of the accesses.
func collidingStacks(conflict parsers.Conflict) [][]parsers.Frame {
	if conflict.Kind == parsers.Leak && conflict.Location != nil {
		return [][]parsers.Frame{conflict.Location.Stack}
	}
	stacks := make([][]parsers.Frame, len(conflict.Accesses))
	for i, access := range conflict.Accesses {
		switch kind := conflict.Kind; {
		case kind == parsers.ThreadLeak:
			stacks[i] = access.Creation
		case kind == parsers.LockOrderInversion, kind == parsers.MutexMisuse, kind == parsers.Deadlock && conflict.Detector != parsers.Loom,
			frames.TouchesLock(access.Stack):
			stacks[i] = frames.BelowLockHelpers(access.Stack)
		default:
			stacks[i] = access.Stack
		}
	}
	return stacks
}
