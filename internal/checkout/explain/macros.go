package explain

import (
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/csource"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

var allocates = lazyregexp.New(`alloc$|memalign$|dup$|^operator new`)

// expand gives the sides as they read with the project's macros expanded, or nil if neither can be read so.
func (n *native) expand(conflict parsers.Conflict, sides []nativeSide) (expanded []nativeSide) {
	for i, each := range sides {
		if each.spots = n.spotsIn(n.project.Expanded(), each.Stack); each.spots == nil {
			continue
		}
		accesses, read := csource.Accesses(each.spots)
		if !read {
			continue
		}
		if each.candidates = candidates(each.Access, conflict.Location, accesses); allocates.MatchString(each.Stack[0].Function) {
			// It writes memory that its statement has no name for yet.
			each.candidates = []csource.Reference{{}}
		} else if conflict.Detector == parsers.TSan {
			each.dropOtherSizes()
		}
		if expanded == nil {
			expanded = slices.Clone(sides)
		}
		expanded[i] = each
	}
	return expanded
}

// racedInMacros is racedVariable for sides whose macros are expanded. One line then touches much, so
// that a name on both sides may be there by chance: it counts only if nothing else can have raced.
func racedInMacros(sides []nativeSide) csource.Variable {
	if sides == nil {
		return csource.Variable{}
	}
	var names []string
	for _, each := range sides {
		if name, sure := each.only(); sure && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	first, last := sides[0], sides[len(sides)-1]
	if len(names) == 0 {
		names = slices.DeleteFunc(namesIn(first.candidates, nil), func(name string) bool { return !slices.Contains(namesIn(last.candidates, nil), name) })
		all := slices.Concat(first.candidates, last.candidates)
		// Where both sides work on one list, its nodes go by its name. Any other pointer may lead to any of the other side's variables.
		isList := slices.ContainsFunc(all, func(r csource.Reference) bool { return slices.Contains(names, r.Via) })
		if slices.ContainsFunc(all, func(r csource.Reference) bool {
			return r.Name == "" && (r.Via == "" || !isList) || r.Pointee && !slices.Contains(names, r.Name)
		}) {
			return csource.Variable{}
		}
	}
	if len(names) != 1 {
		return csource.Variable{}
	}
	return declared(sides, names[0])
}

// dropOtherSizes goes by ThreadSanitizer's pointers having 8 bytes. A compiler may make one such access of two numbers.
func (s *nativeSide) dropOtherSizes() {
	if !isOwn(s.Stack[0]) || s.Size == 0 {
		return
	}
	numbers := namesIn(s.candidates, func(r csource.Reference) bool { return r.Narrow })
	s.candidates = slices.DeleteFunc(s.candidates, func(r csource.Reference) bool {
		return r.Address && s.Size < 8 || r.Narrow && s.Size >= 8 && len(numbers) == 1
	})
}
