package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/parsers"
)

// shapeOf picks the shape whose repair is nearest to the cause.
func shapeOf(conflict parsers.Conflict, found *facts) parsers.RaceShape {
	if found.shape != "" || len(found.sides) < 2 || conflict.Kind == parsers.UseAfterFree || conflict.Kind == parsers.VptrRace {
		return found.shape
	}
	a, b := found.sides[0], found.sides[1]
	either := func(is func(side) bool) bool { return is(a) || is(b) }
	for i, writer := range found.sides {
		other := found.sides[1-i]
		if conflict.Accesses[i].Op == parsers.Write && slices.ContainsFunc(writer.locks, func(l lock) bool { return l.shared && holds(other.locks, l.id) }) {
			return parsers.WriteUnderReadLock
		}
	}
	switch {
	case len(a.locks) > 0 && len(b.locks) > 0:
		// Had they been one lock, it would have kept the accesses apart.
		return parsers.DifferentLocks
	case either(func(s side) bool { return s.indirect && s.unlocked() }) &&
		slices.ContainsFunc(found.uses, func(u use) bool { return u.handsOut && len(u.locks) > 0 }):
		return parsers.EscapesLock
	case either(func(s side) bool { return s.checkThenAct && s.unlocked() }):
		return parsers.CheckThenAct
	case either(side.unlocked) && either(func(s side) bool { return len(s.locks) > 0 }):
		return parsers.MissingLock
	case found.variable.scope == parsers.Captured && found.variable.container != parsers.Pointer:
		return parsers.CapturedVariable
	case a.unlocked() && b.unlocked() && found.variable.name != "":
		return parsers.MissingLock
	}
	return ""
}

// guardOf finds the lock that at least half of the variable's accesses hold, and a side of the conflict does not.
func guardOf(found *facts) *parsers.Guard {
	counts, names := map[string]int{}, map[string]map[string]int{}
	for _, each := range found.uses {
		for i, held := range each.locks {
			if holds(each.locks[:i], held.id) {
				continue
			}
			if counts[held.id]++; names[held.id] == nil {
				names[held.id] = map[string]int{}
			}
			names[held.id][held.name]++
		}
	}
	if len(counts) == 0 || found.variable.name == "" {
		return nil
	}
	id := commonest(counts)
	guard := &parsers.Guard{Lock: commonest(names[id]), Held: counts[id], Total: len(found.uses)}
	for i, each := range found.sides {
		if each.locks != nil && !holds(each.locks, id) {
			guard.Without = append(guard.Without, i)
		}
	}
	if guard.Without == nil || 2*guard.Held < guard.Total || guard.Held == guard.Total {
		return nil
	}
	return guard
}

func commonest(counts map[string]int) string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}
