package explain

import (
	"go/ast"
	"go/types"
	"slices"
)

// lockChange is a lock that code has taken, or one of its caller's that it has released.
type lockChange struct {
	lock
	released bool
	// maybe is true when that depends on the path taken.
	maybe bool
	// root is the variable that the name starts with, and rest is what follows it.
	root *types.Var
	rest string
	// by is the call of the helper that took it.
	by *ast.CallExpr
}

// lockSet is what a stretch of code has done to locks. It is never changed in place.
type lockSet []lockChange

// then adds what happens next.
func (s lockSet) then(changes ...lockChange) lockSet {
	for _, next := range changes {
		s = slices.Clone(s)
		undone := slices.IndexFunc(s, func(c lockChange) bool { return c.lock == next.lock && c.released != next.released })
		if undone < 0 {
			undone = slices.IndexFunc(s, func(c lockChange) bool {
				return c.id == next.id && c.shared == next.shared && c.released != next.released
			})
		}
		switch again := s.find(next); {
		case undone >= 0 && next.maybe:
			s[undone].maybe = true
		case undone >= 0:
			s = slices.Delete(s, undone, undone+1)
		case again >= 0:
			s[again].maybe = s[again].maybe && next.maybe
		default:
			s = append(s, next)
		}
	}
	return s
}

func (s lockSet) find(wanted lockChange) int {
	return slices.IndexFunc(s, func(c lockChange) bool { return c.lock == wanted.lock && c.released == wanted.released })
}

// join gives what holds where two paths meet.
func (s lockSet) join(other lockSet) lockSet {
	joined := slices.Clone(s)
	for i, c := range joined {
		at := other.find(c)
		joined[i].maybe = c.maybe || at < 0 || other[at].maybe
	}
	for _, c := range other {
		if s.find(c) < 0 {
			c.maybe = true
			joined = append(joined, c)
		}
	}
	return joined
}

// held returns the locks that are surely held, and whether those are surely all.
func (s lockSet) held() (locks []lock, exact bool) {
	locks, exact = []lock{}, true
	for _, c := range s {
		if c.maybe || c.released {
			exact = false
		} else {
			locks = append(locks, c.lock)
		}
	}
	return locks, exact
}

// common keeps the locks that both surely hold, under whatever name.
func (s lockSet) common(other lockSet) lockSet {
	theirs, _ := other.held()
	return slices.DeleteFunc(slices.Clone(s), func(c lockChange) bool { return c.maybe || c.released || !holds(theirs, c.id) })
}
