package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// Exercise is how far a program's tests still go towards a race that no longer fires.
type Exercise struct {
	// Apart is true if two threads each ran one of the accesses.
	Apart bool
	// AtOnce is true if one thread entered the code under test for one access while another was on its way to the other.
	AtOnce bool
	// Together is true if two threads were at the accesses themselves at one time, which a lock around them rules out.
	Together bool
}

// Observe holds threads at and before a conflict's accesses, to see what else runs meanwhile.
func Observe(ctx context.Context, program Program, conflict parsers.Conflict, tests []string, plain time.Duration) (seen Exercise, _ error) {
	var accesses, entries []*Site
	for _, each := range conflict.Accesses {
		if access, entry := entryOf(program, each.Stack); access != nil {
			accesses, entries = append(accesses, access), append(entries, entry)
		}
	}
	if len(accesses) != 2 {
		return seen, nil
	}
	for _, holdMS := range []int{usualMS, longMS} {
		for _, pair := range lists.Add(nil,
			[2]*Site{accesses[0], accesses[1]}, [2]*Site{accesses[1], accesses[0]},
			[2]*Site{entries[0], entries[1]}, [2]*Site{entries[1], entries[0]},
			[2]*Site{accesses[0], entries[1]}, [2]*Site{accesses[1], entries[0]},
		) {
			hold := triage.Pause{At: pair[0].point(), HoldMS: holdMS, Times: 2, Until: []triage.Point{pair[1].point()}}
			plan := triage.Plan{Format: triage.PlanFormat, Program: program.Name(), Tests: tests, Pauses: []triage.Pause{hold}}
			result, err := program.Run(ctx, plan, Limit(plan, plain))
			if err != nil {
				return seen, err
			}
			met := slices.ContainsFunc(result.Trace, func(e Event) bool { return e.Kind == Met })
			together := met && (pair == [2]*Site{accesses[0], accesses[1]} || pair == [2]*Site{accesses[1], accesses[0]})
			seen.Apart = seen.Apart || together || ranApart(result, accesses[0], accesses[1])
			seen.AtOnce, seen.Together = seen.AtOnce || met, seen.Together || together
		}
		if seen.Apart && seen.AtOnce {
			break
		}
	}
	return seen, nil
}

// mostGaps bounds the plans for a large change.
const mostGaps = 12

// Gaps gives plans that let the other side of a conflict run just before each of the sites that may synchronise.
// A repair that guards a check and its use apart leaves such a gap, and no race for a search to aim at.
func Gaps(program Program, conflict parsers.Conflict, sites []*Site, tests []string) (plans []triage.Plan) {
	for _, site := range sites {
		if site.After || !site.Sync && !site.Calls || len(plans) == mostGaps {
			continue
		}
		pauses := []triage.Pause{delay(site.point())}
		for _, each := range conflict.Accesses {
			_, entry := entryOf(program, each.Stack)
			own := slices.ContainsFunc(locate(program, each.Stack), func(frame *Site) bool { return slices.Contains(program.Neighbours(frame), site) })
			if entry != nil && !own {
				pauses = join(pauses, []triage.Pause{wait(entry.point(), 0, site.point())})
			}
		}
		plans = append(plans, triage.Plan{Format: triage.PlanFormat, Program: program.Name(), Tests: tests, Pauses: pauses})
	}
	return plans
}

// entryOf gives the access of a stack, and the statement at which its thread came from the tests into the code
// under test. For an access in a test the two are the same.
func entryOf(program Program, stack []parsers.Frame) (access, entry *Site) {
	for _, frame := range stack {
		site, found := program.Locate(frame)
		if !found {
			continue
		}
		if access == nil {
			access, entry = site, site
		}
		if frames.IsTest(frame) {
			break
		}
		entry = program.Neighbours(site)[0]
	}
	return access, entry
}

func ranApart(result Result, a, b *Site) bool {
	threads := result.threadsBySite()
	return len(threads[a]) > 0 && len(threads[b]) > 0 && len(lists.Add(threads[a], threads[b]...)) > 1
}
