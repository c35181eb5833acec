package frames

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

var (
	wordStart = lazyregexp.New(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)
	// These match a name in snake case. A project's own mutexes, guards and helpers do all its locking.
	lockFunction = lazyregexp.New(
		`^(?:(?:with|under|do|run|call|while|try|must|safe|checked|take|hold|acquire|release|read|write|reader|writer|r|w|rw|x|shared|exclusive|scoped|unique|auto|spin)_?)*` +
			`(?:\w*mutex_?)?(?:lock|unlock|locked|locker|acquire|release)(?:_?(?:shared|guard|holder|held|impl|internal|slow|helper|or_die|both|all))*$` +
			`|^(?:with|under)_(?:\w+_)?(?:r?w?lock|mutex|mu|guard)$|^(?:synchronized|guarded|(?:enter|leave|exit)_critical(?:_section)?)$`)
	lockClass = lazyregexp.New(`(?:^|_)(?:(?:spin|rw|r|w)?lock|locker|guard|mutex|(?:lock|mutex)_(?:holder|impl|base|wrapper)|critical_section)$`)
)

// maxGuardDepth is how many helpers may lie between a guard and the lock itself.
const maxGuardDepth = 3

// BelowLockHelpers returns a stack without the project's own code for taking a lock, unless nothing else is left.
func BelowLockHelpers(stack []parsers.Frame) []parsers.Frame {
	// helpers counts the frames since the last that is known to be part of a lock.
	below, helpers := stack, 0
	for rest := stack; helpers < maxGuardDepth; {
		at := SiteIndex(rest)
		if at < 0 {
			break
		}
		class, function := classAndFunction(rest[at])
		// A guard that calls back is no part of the locking that its callback does.
		isGuard := lockClass.MatchString(class) && (helpers == 0 || function == class || isLockName(function) && !strings.HasPrefix(function, "with"))
		if rest = rest[at+1:]; isGuard || helpers == 0 && isLockName(function) {
			below, helpers = rest, 0
		} else {
			helpers++
		}
	}
	if SiteIndex(below) < 0 {
		return stack
	}
	return below
}

func isLockName(function string) bool { return lockFunction.MatchString(function) }

// TouchesLock reports whether a stack ends in a library's function for a lock, so that the lock itself is what raced.
func TouchesLock(stack []parsers.Frame) bool {
	return slices.ContainsFunc(stack[:min(len(stack), 2)], func(frame parsers.Frame) bool {
		name := strings.TrimPrefix(frame.Function, "__interceptor_")
		return (strings.HasPrefix(name, "pthread_") || strings.HasPrefix(name, "sync.(*")) && (strings.HasSuffix(name, "lock") || strings.HasSuffix(name, "Lock"))
	})
}

// classAndFunction gives both in snake case. A closure has neither, being its caller's code.
func classAndFunction(frame parsers.Frame) (class, function string) {
	name := parseNativeName(frame)
	if isGo(frame) {
		_, rest := splitGoName(frame.Function)
		parsed := parseGoName(rest)
		name = nativeName{parts: strings.Split(parsed.owner, "."), closure: parsed.closure}
	}
	if name.closure || len(name.parts) == 0 {
		return "", ""
	}
	snake := func(part string) string {
		return strings.ToLower(wordStart.ReplaceAllString(strings.Trim(part, "(*)~_"), "$1${3}_$2$4"))
	}
	last := len(name.parts) - 1
	if function = snake(name.parts[last]); last > 0 {
		return snake(name.parts[last-1]), function
	}
	// gcc prints the constructor of a class with internal linkage bare.
	if first := strings.TrimPrefix(name.parts[0], "~"); !isGo(frame) && first != strings.ToLower(first) {
		return function, function
	}
	return "", function
}
