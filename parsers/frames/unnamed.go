package frames

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

var (
	goTopLevelClosure = lazyregexp.New(`(?:^|\.)(?:init\.|glob\.\.)(func·?\d+(?:\.(?:func|gowrap|deferwrap)?\d+|-range\d+)*)$`)
	nativeNumber      = lazyregexp.New(`\$_\d+|#\d+|'lambda\d*'|\.\d+$`)
)

// Unnamed reports whether Identity says no more of a stack's first frame than its file: it is a closure outside
// any function, or a name that a compiler or a macro made. number is the compiler's for it, if it has one.
func Unnamed(stack []parsers.Frame) (number string, unnamed bool) {
	frame := stack[0]
	if frame.Function == "" {
		return "", false
	}
	if isGo(frame) {
		if !strings.Contains(frame.Function, "init.func") && !strings.Contains(frame.Function, "glob..") {
			return "", false
		}
		_, name := splitGoName(frame.Function)
		m := goTopLevelClosure.FindStringSubmatch(name)
		if m == nil || parseGoName(name).owner != "init" {
			return "", false
		}
		return m[1], true
	}
	name := resolvedName(stack)
	if name.String() == "" {
		return strings.Join(nativeNumber.FindAllString(frame.Function, -1), ""), true
	}
	// Each GoogleTest case is a TestBody, and in an anonymous namespace only its class would tell which.
	return "", name.parts[len(name.parts)-1] == "TestBody" && frame.Line > 0 && (name.local || len(name.parts) == 1)
}

// IsLambda reports whether a frame is a C++ lambda's.
func IsLambda(frame parsers.Frame) bool {
	return !isGo(frame) && !strings.HasSuffix(frame.File, ".rs") && parseNativeName(frame).closure
}

// HasSite reports whether a conflict says enough of where it happened to be told from any other.
func HasSite(conflict parsers.Conflict) bool {
	// A lone frame of a library, as in a summary that names memcpy, is the same for unrelated races.
	tells := func(stack []parsers.Frame) bool { return len(stack) > 1 || SiteIndex(stack) >= 0 }
	return conflict.Detector.Info().NamedByTest && conflict.Test != "" || conflict.Detector.Info().TestFailure ||
		conflict.Kind == parsers.Leak && conflict.Location != nil && tells(conflict.Location.Stack) ||
		slices.ContainsFunc(conflict.Accesses, func(a parsers.Access) bool { return tells(a.Stack) || tells(a.Creation) })
}
