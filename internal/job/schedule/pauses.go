package schedule

import (
	"encoding/json"
	"math/rand/v2"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// The lengths of a hold. The usual one outlasts the sleeps and time limits of most tests.
const (
	shortMS = 5
	usualMS = 200
	longMS  = 1200
)

// How long a thread stays once it has met another: for the other to go first, or to get well past.
const (
	justAfterUS = 100
	wellAfterUS = 10_000
)

func delay(at triage.Point) triage.Pause { return triage.Pause{At: at, HoldMS: usualMS, Times: 1} }

// choices has a select prefer each of its cases: as it is, and after a hold in which more become ready.
func choices(site *Site) (plans [][]triage.Pause) {
	for n := range site.Cases {
		prefer := triage.Pause{At: site.point(), Prefer: n + 1}
		plans = append(plans, []triage.Pause{prefer, delay(site.point())}, []triage.Pause{prefer})
	}
	slices.SortStableFunc(plans, func(a, b []triage.Pause) int { return len(b) - len(a) })
	return plans
}

// wait holds a thread until another reaches one of the points.
func wait(at triage.Point, thenUS int, until ...triage.Point) triage.Pause {
	return triage.Pause{At: at, HoldMS: usualMS, Times: 1, Until: until, ThenUS: thenUS}
}

// meet has two threads wait for each other. The one at first then goes first, since an access that
// comes much later, or after writes to neighbouring bytes, may find the earlier one forgotten.
func meet(first, second triage.Point) []triage.Pause {
	if first == second {
		return []triage.Pause{wait(first, 0, first)}
	}
	return []triage.Pause{wait(first, 0, second), wait(second, justAfterUS, first)}
}

// widened gives the thread that goes first more time. On a busier machine than the search's, it can lose a narrow lead in every run.
func widened(pauses []triage.Pause) []triage.Pause {
	return each(pauses, func(p *triage.Pause) {
		if p.ThenUS > 0 {
			p.ThenUS = max(p.ThenUS, wellAfterUS)
		}
	})
}

func each(pauses []triage.Pause, change func(*triage.Pause)) []triage.Pause {
	changed := slices.Clone(pauses)
	for i := range changed {
		change(&changed[i])
	}
	return changed
}

func times(n int, pauses ...triage.Pause) []triage.Pause {
	return each(pauses, func(p *triage.Pause) { p.Times = n })
}

// often makes holds short and many.
func often(pauses []triage.Pause) []triage.Pause {
	return each(pauses, func(p *triage.Pause) { p.Times, p.HoldMS = 100, shortMS })
}

// join leaves out a later pause at a point that an earlier one holds.
func join(lists ...[]triage.Pause) []triage.Pause {
	var joined []triage.Pause
	for _, pause := range slices.Concat(lists...) {
		same := func(other triage.Pause) bool { return other.At == pause.At && (other.Prefer > 0) == (pause.Prefer > 0) }
		if !slices.ContainsFunc(joined, same) && len(joined) < triage.MaxPauses {
			joined = append(joined, pause)
		}
	}
	return joined
}

// vary changes one thing about one pause: which visits it holds, or for how long.
func vary(pauses []triage.Pause, visits func(triage.Place) int, random *rand.Rand) []triage.Pause {
	varied := slices.Clone(pauses)
	if len(varied) == 0 {
		return nil
	}
	pause := &varied[random.IntN(len(varied))]
	if pause.Prefer > 0 {
		return varied
	}
	switch random.IntN(4) {
	case 0:
		pause.Skip = random.IntN(max(visits(pause.At.Place), 2))
	case 1:
		pause.Times = pick(random, 1, 3, 8)
	case 2:
		pause.HoldMS = pick(random, shortMS, 25, 70, usualMS, 500)
	default:
		if pause.ThenUS = pick(random, 0, justAfterUS, 2000, wellAfterUS, 5*wellAfterUS); len(pause.Until) == 0 {
			pause.ThenUS, pause.Times, pause.HoldMS = 0, 40, shortMS
		}
	}
	return varied
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// favoured picks an index below n, the low ones far more often.
func favoured(random *rand.Rand, n int) int {
	share := random.Float64()
	return int(share * share * share * float64(n))
}

func keyOf(plan triage.Plan) string {
	text, _ := json.Marshal([]any{plan.Tests, plan.Processors, plan.Shuffle, plan.Pauses})
	return string(text)
}
