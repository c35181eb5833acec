package suppressions

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
)

const (
	typeRace    = "race"
	typeRaceTop = "race_top"
	typeLibrary = "called_from_lib"
)

var ruleTypes = []string{typeRace, typeRaceTop, "deadlock", "mutex", "thread", "signal", typeLibrary}

var typeOfKind = map[parsers.Kind]string{
	parsers.DataRace:           typeRace,
	parsers.VptrRace:           typeRace,
	parsers.ExternalRace:       typeRace,
	parsers.UseAfterFree:       typeRace,
	parsers.LockOrderInversion: "deadlock",
	parsers.MutexMisuse:        "mutex",
	parsers.ThreadLeak:         "thread",
	parsers.SignalMisuse:       "signal",
}

// Pattern is a rule in ThreadSanitizer's syntax, which Go's detector shares.
type Pattern struct{ ruleType, template string }

// ParsePattern reads TYPE:PATTERN, and cuts the blanks around it as the runtime does.
func ParsePattern(text string) (Pattern, error) {
	if err := checkSize(text); err != nil {
		return Pattern{}, err
	}
	return splitPattern(text)
}

// A pattern is tried on every name of every known cluster, once for each of its stars.
const (
	maxPatternSize = 4096
	maxStars       = 64
)

func checkSize(pattern string) error {
	if len(pattern) > maxPatternSize || strings.Count(pattern, "*") > maxStars {
		return fmt.Errorf("pattern %.40q is past the limit of %d bytes and %d stars", pattern, maxPatternSize, maxStars)
	}
	return nil
}

// splitPattern has no limit, so that a rule past it is read as a draft and does not void its file.
func splitPattern(text string) (Pattern, error) {
	text = strings.TrimRight(strings.TrimLeft(text, " \t"), " \t\r")
	ruleType, template, found := strings.Cut(text, ":")
	if !found || !slices.Contains(ruleTypes, ruleType) {
		return Pattern{}, fmt.Errorf("pattern %.80q does not start with a type and a colon: the types are %s",
			text, strings.Join(ruleTypes, ", "))
	}
	if strings.ContainsAny(template, "\r\n\x00") {
		return Pattern{}, fmt.Errorf("pattern %.80q is more than one line of text", text)
	}
	return Pattern{ruleType, template}, nil
}

func (p Pattern) String() string { return p.ruleType + ":" + p.template }

// Matches reports whether the detector's runtime would have hidden the conflict under this pattern.
func (p Pattern) Matches(conflict parsers.Conflict) bool { return p.matchedName(conflict) != "" }

func (p Pattern) matchedName(conflict parsers.Conflict) string {
	for name := range p.names(conflict) {
		if p.MatchesName(name) {
			return name
		}
	}
	return ""
}

// names yields each name that the runtime tries this pattern on.
func (p Pattern) names(conflict parsers.Conflict) iter.Seq[string] {
	return func(yield func(string) bool) {
		own, top := nativeType(conflict), p.ruleType == typeRaceTop
		if own == "" || (p.ruleType != own && (!top || own != typeRace)) {
			return
		}
		for _, stack := range triedStacks(conflict) {
			if top {
				stack = stack[:min(1, len(stack))]
			}
			for _, frame := range stack {
				if !yield(runtimeName(frame)) || !yield(frame.File) || !yield(modulePath(frame.Module)) {
					return
				}
			}
		}
		if at := conflict.Location; at != nil && at.Kind == "global" && !top && yield(at.Name) {
			yield(modulePath(at.Module))
		}
	}
}

// nativeType is the type of rule that applies to a conflict, or "" if its detector reads no rules.
func nativeType(conflict parsers.Conflict) string {
	if !conflict.Detector.Info().ReadsSuppressions {
		return ""
	}
	return typeOfKind[conflict.Kind]
}

func triedStacks(conflict parsers.Conflict) [][]parsers.Frame {
	stacks := make([][]parsers.Frame, 0, len(conflict.Accesses))
	for _, access := range conflict.Accesses {
		if conflict.Kind == parsers.ThreadLeak {
			stacks = append(stacks, access.Creation)
			continue
		}
		stacks = append(stacks, access.Stack)
		if conflict.Kind == parsers.LockOrderInversion {
			for _, held := range access.Holds {
				stacks = append(stacks, held.Stack)
			}
		}
	}
	return stacks
}

// runtimeName is a frame's function as the runtime knows it: still mangled if it was printed so,
// and with the prefix that is cut from an interceptor for printing.
func runtimeName(frame parsers.Frame) string {
	switch {
	case frame.Symbol != "":
		return frame.Symbol
	case isInterceptor(frame):
		return "__interceptor_" + frame.Function
	default:
		return frame.Function
	}
}

func isInterceptor(frame parsers.Frame) bool {
	if frame.Function == "" || strings.HasPrefix(frame.Function, "__") || strings.ContainsAny(frame.Function, " (:.") {
		return false
	}
	if frame.File == "" {
		// clang links its interceptors into the program, often with no file to tell them by.
		return strings.HasPrefix(frame.Function, "pthread_") || slices.Contains(commonInterceptors, frame.Function)
	}
	return strings.Contains(frame.File, "tsan_interceptors") || strings.Contains(frame.File, "sanitizer_common_interceptors")
}

var commonInterceptors = strings.Fields(`malloc calloc realloc free memcpy memmove memset memcmp
	strlen strcmp strcpy strncpy read write open close`)

// modulePath stands for the module's full path, of which a log shows the last part.
func modulePath(module string) string {
	if module == "" || module[0] == '/' {
		return module
	}
	return "/" + module
}

// MatchesName matches one name as the runtime does. Each literal piece takes its first occurrence with no
// backtracking, and "$" ends the pattern wherever it stands, so a regular expression would differ.
func (p Pattern) MatchesName(name string) bool {
	if name == "" {
		return false
	}
	template, anchored := strings.CutPrefix(p.template, "^")
	template, _, toEnd := strings.Cut(template, "$")
	for piece := range strings.SplitSeq(template, "*") {
		at := strings.Index(name, piece)
		if at < 0 || (anchored && at > 0) {
			return false
		}
		name, anchored = name[at+len(piece):], false
	}
	return !toEnd || name == "" || strings.HasSuffix(template, "*")
}
