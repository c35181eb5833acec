package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// fingerprintVersion starts every fingerprint. It goes up whenever a conflict would get another one.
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
			parts = append(parts, frames.Identity(stack, at, related))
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

// collidingStacks returns the stacks that say which code is at fault, in the order of the accesses.
func collidingStacks(conflict parsers.Conflict) [][]parsers.Frame {
	if conflict.Kind == parsers.Leak && conflict.Location != nil {
		return [][]parsers.Frame{conflict.Location.Stack}
	}
	stacks := make([][]parsers.Frame, len(conflict.Accesses))
	for i, access := range conflict.Accesses {
		switch conflict.Kind {
		case parsers.ThreadLeak:
			stacks[i] = access.Creation
		case parsers.LockOrderInversion, parsers.MutexMisuse:
			stacks[i] = belowLockWrappers(access.Stack)
		default:
			stacks[i] = access.Stack
		}
	}
	return stacks
}

// lockWrapper matches a project's own mutex and guard classes, through which all its locking goes.
var lockWrapper = regexp.MustCompile(
	`(?i)(?:^|::)~?(?:(?:try|read|write|reader|writer|shared|scoped|unique|auto|spin)_?)?` +
		`(?:\w*mutex_?)?(?:lock|unlock|locker|acquire|release)(?:_?(?:shared|guard|holder))?$`)

func belowLockWrappers(stack []parsers.Frame) []parsers.Frame {
	for rest := stack; ; {
		at := frames.SiteIndex(rest)
		if at < 0 {
			return stack
		}
		if !lockWrapper.MatchString(frames.ShortName(rest[at])) {
			return rest
		}
		rest = rest[at+1:]
	}
}
