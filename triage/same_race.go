package triage

import (
	"path"
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// SameRace reports whether a conflict of another commit is the wanted one, whose frames have been
// moved to their lines there. A rename changes the fingerprint, so each side may match by its line instead.
func SameRace(wanted, seen parsers.Conflict) bool {
	if Fingerprint(wanted) == Fingerprint(seen) {
		return true
	}
	own, other := collidingStacks(wanted), collidingStacks(seen)
	if defectClass(wanted) != defectClass(seen) || len(own) != 2 || len(other) != 2 {
		return false
	}
	return sameSide(own[0], other[0]) && sameSide(own[1], other[1]) || sameSide(own[0], other[1]) && sameSide(own[1], other[0])
}

func sameSide(a, b []parsers.Frame) bool {
	i, j := frames.SiteIndex(a), frames.SiteIndex(b)
	if i < 0 || j < 0 {
		return i == j
	}
	sameLine := a[i].Line > 0 && a[i].Line == b[j].Line && path.Base(frames.ToSlash(a[i].File)) == path.Base(frames.ToSlash(b[j].File))
	return sameLine || frames.Identity(a, i, nil) == frames.Identity(b, j, nil)
}

// MapFrames gives a copy of a conflict in which the frames of its accesses are changed.
func MapFrames(conflict parsers.Conflict, change func(parsers.Frame) parsers.Frame) parsers.Conflict {
	mapped := func(stack []parsers.Frame) []parsers.Frame {
		stack = slices.Clone(stack)
		for i := range stack {
			stack[i] = change(stack[i])
		}
		return stack
	}
	conflict.Accesses = slices.Clone(conflict.Accesses)
	for i, access := range conflict.Accesses {
		conflict.Accesses[i].Stack, conflict.Accesses[i].Creation = mapped(access.Stack), mapped(access.Creation)
	}
	return conflict
}
