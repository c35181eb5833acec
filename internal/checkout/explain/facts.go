package explain

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// facts are what a language finds out about one conflict. Whatever it is not sure of stays zero.
type facts struct {
	variable variable
	// sides has one for each access of the conflict.
	sides []side
	// uses are all of the source's accesses to the variable, one for a line, those of the conflict
	// among them. What sets up an object before it is shared is left out.
	uses []use
	// shape is one that only the language can see, and wins over those that follow from the locks.
	shape parsers.RaceShape
	// expanded is true if the lines as written do not give the variable.
	expanded bool
	// outdated is a file that has changed since the report. Nothing else is then known.
	outdated string
}

// variable is what raced. Its name must not depend on the order of the accesses, or on layout.
type variable struct {
	name      string
	scope     parsers.VariableScope
	container parsers.Container
	declared  place
}

// word is the name without what holds it.
func (v variable) word() string { return v.name[strings.LastIndexAny(v.name, ".:")+1:] }

// place is a line of a file of the checkout.
type place struct {
	file string
	line int
}

// side is one access of a conflict.
type side struct {
	// stack and creation are the frames that are in the checkout, innermost first.
	stack, creation []place
	// frameless is the access itself, where it is in a function that left no frame.
	frameless place
	// locks is nil if unknown, and empty if none is held.
	locks []lock
	// indirect is true when it reaches the variable's contents through another name.
	indirect bool
	// checkThenAct is true when it is a condition on the variable, or the write that such a condition leads to.
	checkThenAct bool
}

// lock is a mutex that is held.
type lock struct {
	// name is as the source spells it, such as "s.mu". id is the same wherever it is spelled otherwise.
	name, id string
	shared   bool
}

// use is an access to the variable anywhere in the source.
type use struct {
	place
	// locks are those that it is sure to hold.
	locks []lock
	// handsOut is true when it returns, or gives another name to, the variable's contents.
	handsOut bool
}

func holds(locks []lock, id string) bool {
	return slices.ContainsFunc(locks, func(l lock) bool { return l.id == id })
}

// path is the stack, from the access itself outwards.
func (s side) path() []place {
	if s.frameless.file == "" {
		return s.stack
	}
	return slices.Concat([]place{s.frameless}, s.stack)
}

func (s side) unlocked() bool { return s.locks != nil && len(s.locks) == 0 }

// lockNames gives all locks, and those of them that are held for reading only.
func (s side) lockNames() (all, shared []string) {
	if s.locks == nil {
		return nil, nil
	}
	all = []string{}
	for _, held := range s.locks {
		if slices.Contains(all, held.name) {
			continue
		}
		if all = append(all, held.name); held.shared {
			shared = append(shared, held.name)
		}
	}
	return all, shared
}

// withSides counts the conflict's own accesses with the locks that their stacks show, and those of other tests only for a test's variable.
func withSides(uses []use, sides []side, tests bool) []use {
	if uses == nil {
		return nil
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return !tests && syntax.IsTestPath(u.file) })
	var counted []place
	for _, each := range sides {
		if len(each.stack) == 0 {
			continue
		}
		site := each.path()[0]
		at := slices.IndexFunc(uses, func(u use) bool { return u.place == site })
		switch {
		case at < 0:
			uses = append(uses, use{place: site, locks: each.locks})
		case each.locks == nil:
		case slices.Contains(counted, site):
			uses[at].locks = slices.DeleteFunc(slices.Clone(each.locks), func(l lock) bool { return !holds(uses[at].locks, l.id) })
		default:
			uses[at].locks = each.locks
		}
		counted = append(counted, site)
	}
	return uses
}
