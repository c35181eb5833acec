package explain

import (
	"context"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/csource"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// native explains reports on C and C++. The detector says how many locks are held and where the
// memory is, and the source gives them their names.
type native struct {
	*Explainer
	project *csource.Project
	uses    map[csource.Variable][]csource.Use
}

func newNative(e *Explainer) language {
	return &native{e, csource.New(e.tree, e.syntaxOf), map[csource.Variable][]csource.Use{}}
}

// nativeSide is one access, placed in the source.
type nativeSide struct {
	parsers.Access
	// spots are the innermost frames that are in the checkout, with none missing between them.
	spots []csource.Spot
	// candidates are what its statement can have touched.
	candidates []csource.Reference
}

func (n *native) examine(_ context.Context, conflict parsers.Conflict) *facts {
	sides := make([]nativeSide, len(conflict.Accesses))
	for i, access := range conflict.Accesses {
		if sides[i] = (nativeSide{Access: access, spots: n.spots(access.Stack)}); sides[i].spots != nil {
			sides[i].candidates = candidates(access, conflict.Location, csource.References(sides[i].spots))
		}
	}
	raced, touching, inMacro := racedVariable(sides), sides, false
	if raced.Name == "" {
		touching = n.expand(conflict, sides)
		raced = racedInMacros(touching)
		inMacro = raced.Name != ""
	}
	if !inMacro && !slices.ContainsFunc(sides, func(s nativeSide) bool { return s.spots != nil }) {
		return nil
	}
	found := &facts{variable: variable{name: raced.Name, scope: raced.Scope, declared: place{raced.File, raced.Line}}, expanded: inMacro}
	if raced.IsMap {
		found.variable.container = parsers.Map
	} else if slices.ContainsFunc(touching, func(s nativeSide) bool { return s.writesBehind(raced.Name) }) {
		found.variable.container = parsers.Pointer
	}
	if name := globalName(conflict.Location); raced.Name == "" && name != "" {
		found.variable = variable{name: name, scope: parsers.Global}
	}
	for i, each := range sides {
		if found.sides = append(found.sides, n.side(conflict, each, raced)); each.spots == nil && inMacro {
			// A macro defines its function.
			found.sides[i].stack = placesOf(touching[i].spots)
		}
	}
	// The uses inside macros would be missing from the count.
	if raced.Name != "" && !inMacro {
		found.uses = n.usesOf(raced, found.sides)
	}
	return found
}

func (n *native) spots(stack []parsers.Frame) []csource.Spot { return n.spotsIn(n.project, stack) }

func (n *native) spotsIn(project *csource.Project, stack []parsers.Frame) (spots []csource.Spot) {
	for _, frame := range stack {
		if !isOwn(frame) {
			continue
		}
		file := n.fileOf(frame)
		if syntax.LanguageOf(file) != syntax.C {
			break
		}
		spot, found := project.SpotAt(file, frame)
		if !found {
			break
		}
		spots = append(spots, spot)
	}
	return spots
}

func (n *native) side(conflict parsers.Conflict, each nativeSide, raced csource.Variable) side {
	result := side{stack: placesOf(each.spots), creation: placesOf(n.spots(each.Creation))}
	var reference *csource.Reference
	if at := slices.IndexFunc(each.candidates, func(r csource.Reference) bool { return r.Name == raced.Name }); at >= 0 && raced.Name != "" {
		reference = &each.candidates[at]
		result.indirect, result.checkThenAct = reference.Indirect, each.spots[0].IsCheckThenAct(*reference)
	}
	if len(each.Stack) > 0 {
		result.locks = n.locks(conflict, each.Access, csource.LocksAt(each.spots, reference))
	}
	return result
}

func placesOf(spots []csource.Spot) (places []place) {
	for _, spot := range spots {
		file, line := spot.Place()
		places = append(places, place{file, line})
	}
	return places
}

// locks names the mutexes that the detector lists: by the code on the stack if that takes just
// those, and else by where each was made.
func (n *native) locks(conflict parsers.Conflict, access parsers.Access, taken []csource.Lock) []lock {
	var made []csource.Lock
	for _, held := range access.Holds {
		var mutex csource.Lock
		if at := slices.IndexFunc(conflict.Mutexes, func(m parsers.Mutex) bool { return m.ID == held.Mutex }); at >= 0 {
			if spots := n.spots(conflict.Mutexes[at].Creation); spots != nil {
				mutex = csource.MutexAt(spots)
			}
		}
		mutex.Shared = held.Shared
		made = append(made, mutex)
	}
	isTaken := func(mutex csource.Lock) bool {
		return slices.ContainsFunc(taken, func(l csource.Lock) bool { return (mutex.ID == "" || l.ID == mutex.ID) && l.Shared == mutex.Shared })
	}
	unnamed := func(l csource.Lock) bool { return l.Name == "" }
	listed := conflict.Detector.Info().ReportsLocks
	switch {
	case !listed && len(taken) == 0:
		return nil
	case (!listed || len(taken) == len(made)) && !slices.ContainsFunc(taken, unnamed) && !slices.ContainsFunc(made, func(m csource.Lock) bool { return !isTaken(m) }):
		return locksOf(taken)
	case len(made) > 0 && !slices.ContainsFunc(made, unnamed):
		return locksOf(made)
	}
	// Either a mutex has no name, or the source takes a lock that the detector does not know as one.
	return nil
}

func locksOf(held []csource.Lock) []lock {
	all := []lock{}
	for _, each := range held {
		if each.Name != "" {
			all = append(all, lock{name: each.Name, id: each.ID, shared: each.Shared})
		}
	}
	return all
}

func (n *native) usesOf(raced csource.Variable, sides []side) (uses []use) {
	if _, known := n.uses[raced]; !known {
		n.uses[raced] = n.project.Uses(raced)
	}
	for _, each := range n.uses[raced] {
		uses = append(uses, use{place: place{each.File, each.Line}, locks: locksOf(each.Locks), handsOut: each.HandsOut})
	}
	return withSides(uses, sides, true)
}

var copiesMemory = lazyregexp.New(`(^|_)mem(set|cpy|move)$`)

// candidates keeps the references that fit what the detector says of an access and of its memory.
func candidates(access parsers.Access, location *parsers.Location, all []csource.Reference) []csource.Reference {
	inLibrary, global := !isOwn(access.Stack[0]), globalName(location)
	if inLibrary && copiesMemory.MatchString(access.Stack[0].Function) && slices.ContainsFunc(all, func(r csource.Reference) bool { return r.Scalar && r.Writes }) {
		// The compiler made one call of several assignments, and gave it the line of any of them.
		return []csource.Reference{{}}
	}
	return slices.DeleteFunc(all, func(r csource.Reference) bool {
		fits := r.Reads || inLibrary
		if access.Op == parsers.Write {
			fits = r.Writes || inLibrary && r.Changed
		}
		switch {
		case !fits || r.Synchronises && !inLibrary && !access.Atomic:
			return true
		case location == nil || r.Name == "":
			return false
		case location.Kind == "global":
			return r.Local || r.Global != "" && r.Global != global
		}
		// A library's code may be at what the variable points to.
		return !inLibrary && (r.Global != "" || r.Local && location.Kind == "heap")
	})
}

// racedVariable takes what both accesses can have touched or, where one goes through a name that
// cannot be followed, all that the other can have.
func racedVariable(sides []nativeSide) csource.Variable {
	first, last := sides[0], sides[len(sides)-1]
	common := slices.DeleteFunc(namesIn(first.candidates, nil), func(name string) bool { return !slices.Contains(namesIn(last.candidates, nil), name) })
	// Of several, the one that a write is aimed at, and then the one on the very line.
	for _, each := range sides {
		if aimed := namesIn(each.candidates, func(r csource.Reference) bool { return r.Receives }); len(common) > 1 && each.Op == parsers.Write {
			common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(aimed, name) })
		}
	}
	if len(common) == 0 {
		for _, each := range sides {
			if name, sure := each.only(); sure && !slices.Contains(common, name) {
				common = append(common, name)
			}
		}
	}
	if len(common) != 1 || common[0] == "" {
		return csource.Variable{}
	}
	return declared(sides, common[0])
}

// declared gives the variable of a name among the candidates.
func declared(sides []nativeSide, name string) csource.Variable {
	var found []csource.Variable
	for _, r := range slices.Concat(sides[0].candidates, sides[len(sides)-1].candidates) {
		if r.Name == name {
			found = append(found, r.Variable)
		}
	}
	// Both sides may see it declared, once as extern, and the choice must not depend on their order.
	return slices.MaxFunc(found, func(a, b csource.Variable) int {
		return strings.Compare(string(a.Scope)+a.File, string(b.Scope)+b.File)
	})
}

// only gives the variable that an access surely touches by its own name.
func (s nativeSide) only() (string, bool) {
	if len(s.candidates) == 0 {
		return "", false
	}
	name := s.candidates[0].Name
	return name, name != "" && !slices.ContainsFunc(s.candidates, func(r csource.Reference) bool { return r.Name != name })
}

// writesBehind reports whether the access is a write to what a pointer points to. A read would not tell, as it reads the pointer too.
func (s nativeSide) writesBehind(name string) bool {
	behind := namesIn(s.candidates, func(r csource.Reference) bool { return r.Pointee })
	itself := namesIn(s.candidates, func(r csource.Reference) bool { return !r.Pointee })
	return s.Op == parsers.Write && slices.Contains(behind, name) && !slices.Contains(itself, name)
}

func namesIn(references []csource.Reference, wanted func(csource.Reference) bool) (names []string) {
	for _, r := range references {
		if r.Name != "" && !slices.Contains(names, r.Name) && (wanted == nil || wanted(r)) {
			names = append(names, r.Name)
		}
	}
	return names
}

// globalWord takes the name out of "shop::count", "main.count" or "count.0".
var globalWord = lazyregexp.New(`([A-Za-z_]\w*)(?:\[abi:\w+\])?(?:\.\d+)?$`)

func globalName(location *parsers.Location) string {
	if location == nil || location.Kind != "global" || strings.HasPrefix(location.Name, "_Z") {
		return ""
	}
	if match := globalWord.FindStringSubmatch(location.Name); match != nil {
		return match[1]
	}
	return ""
}
