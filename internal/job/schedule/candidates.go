package schedule

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// side is one access of the report, as far as its frames can be paused.
type side struct {
	// stack starts at the access, and created at the statement that started its thread.
	stack, created []*Site
}

func locate(program Program, frames []parsers.Frame) []*Site {
	var sites []*Site
	for _, frame := range frames {
		if site, found := program.Locate(frame); found {
			sites = lists.Add(sites, site)
		}
	}
	return sites
}

// sidesOf leaves out an access that has no frame to pause at. One with only a go statement, as a
// misused WaitGroup shows, is taken to be there.
func sidesOf(program Program, conflict parsers.Conflict) []side {
	var sides []side
	for _, access := range conflict.Accesses {
		s := side{locate(program, access.Stack), locate(program, access.Creation)}
		if len(s.stack) == 0 {
			s.stack = s.created
		}
		if len(s.stack) > 0 {
			sides = append(sides, s)
		}
	}
	return sides
}

// point is the access, under its caller at the given depth if that is not 0.
func (s side) point(depth int) triage.Point {
	point := s.stack[0].point()
	if depth = min(depth, len(s.stack)-1); depth > 0 && s.stack[0].Callers {
		point.Under = s.stack[depth].Place
	}
	return point
}

// hotVisits is from where on a line is taken to serve many callers or objects.
const hotVisits = 8

// accesses gives the two points to meet at, each under its caller if it is hot.
func (s *search) accesses() (a, b triage.Point) {
	point := func(of side) triage.Point {
		if s.known.of(of.stack[0]).visits >= hotVisits {
			return of.point(1)
		}
		return of.point(0)
	}
	return point(s.sides[0]), point(s.sides[len(s.sides)-1])
}

func (s *search) meeting() []triage.Pause { return meet(s.accesses()) }

// aimed lists the plans that the report itself suggests, the likeliest first.
func (s *search) aimed() (plans [][]triage.Pause) {
	a, b := s.accesses()
	first, second := s.sides[0], s.sides[len(s.sides)-1]
	plans = append(plans, meet(a, b), meet(b, a), times(4, meet(first.point(1), second.point(1))...))
	// One side may have to wait outside the lock that guards its access, or it keeps the other out.
	for rank := range 3 {
		for _, pair := range [][2]side{{first, second}, {second, first}} {
			own, other := pair[0], pair[1]
			approach := s.approach(own)
			if rank >= len(approach) {
				continue
			}
			early, access, goal := approach[rank].point(), own.point(1), other.point(1)
			plans = append(plans,
				[]triage.Pause{wait(early, 0, goal), wait(goal, wellAfterUS, access)},
				[]triage.Pause{wait(early, wellAfterUS, goal)})
		}
	}
	plans = slices.Insert(plans, min(5, len(plans)), []triage.Pause{wait(a, wellAfterUS, b)}, []triage.Pause{wait(b, wellAfterUS, a)})
	return append(plans, often(meet(a, b)), often(meet(a, b)[:1]), often(meet(b, a)[:1]), times(4, meet(first.point(2), second.point(2))...), each(meet(a, b), func(p *triage.Pause) { p.HoldMS = longMS }))
}

// approach lists where a thread can wait on its way to the access: at the synchronisation before
// each frame, and at each caller.
func (s *search) approach(of side) []*Site {
	var sites []*Site
	for depth, frame := range of.stack {
		around := s.program.Neighbours(frame)
		if depth > 0 {
			sites = lists.Add(sites, frame)
		}
		for _, site := range slices.Backward(around[:max(slices.Index(around, frame), 0)]) {
			if site.Sync && !site.After && s.known.reached(site) {
				sites = lists.Add(sites, site)
				break
			}
		}
	}
	return sites
}

// ranked lists the sites that ran, by how near they are to the report.
func (s *search) ranked() []*Site {
	var frames, around []*Site
	var names []string
	for _, each := range s.sides {
		frames = slices.Concat(frames, each.stack, each.created)
		for _, site := range s.program.Neighbours(each.stack[0]) {
			around, names = append(around, site), lists.Add(lists.Add(names, site.Reads...), site.Writes...)
		}
	}
	steps := s.known.distances(frames)
	costs := map[*Site]int{}
	for _, site := range s.known.sites {
		cost, onTheWay := steps[site]
		if cost = min(cost, 12); !onTheWay {
			cost = 10
		}
		for weight, applies := range map[int]bool{
			-6: slices.ContainsFunc(names, site.touches), -3: slices.Contains(around, site), -2: site.Sync,
			-1: slices.ContainsFunc(frames, func(frame *Site) bool { return frame.File == site.File }),
			8:  !s.known.nextToSync(site), 5: !s.known.of(site).concurrent, 4: !site.Calls && !site.Sync && len(site.Writes) == 0,
		} {
			if applies {
				cost += weight
			}
		}
		costs[site] = cost
	}
	return slices.SortedStableFunc(slices.Values(s.known.sites), func(a, b *Site) int { return cmp.Compare(costs[a], costs[b]) })
}

// swept lists a hold at each site, and each case of each select, for a race whose cause is in neither stack.
func (s *search) swept() (plans [][]triage.Pause) {
	var later [][]triage.Pause
	for _, site := range s.ranked() {
		if plans = append(plans, choices(site)...); site.Cases == 0 {
			plans = append(plans, []triage.Pause{delay(site.point())})
		}
		if visits := s.known.of(site).visits; visits > 1 {
			later = append(later, []triage.Pause{{At: site.point(), HoldMS: usualMS, Times: 1, Skip: min(visits, hotVisits) - 1}})
		}
		// Second visits come in once the first ones of the nearest sites have had their turn.
		if len(plans) > 12 && len(later) > 0 && len(plans)%3 == 0 {
			plans, later = append(plans, later[0]), later[1:]
		}
	}
	return append(plans, later...)
}

// progress scores how near a run came to the race.
func (s *search) progress(plan triage.Plan, result Result) int {
	threads, score := result.threadsBySite(), 0
	for _, event := range result.Trace {
		if event.Kind == Met && slices.ContainsFunc(s.sides, func(of side) bool { return of.stack[0].Place == plan.Pauses[event.Pause].At.Place }) {
			score = 1
		}
	}
	var at []int
	for _, each := range s.sides {
		at = lists.Add(at, threads[each.stack[0]]...)
		for _, site := range slices.Concat(each.stack, each.created) {
			score += 8 * min(len(threads[site]), 1)
		}
		// The branches on the way to an access that has not run yet.
		for _, frame := range each.stack {
			for _, site := range s.program.Neighbours(frame) {
				if site.Line < frame.Line && !s.usual[site] {
					score += 2 * min(len(threads[site]), 1)
				}
			}
		}
	}
	return score + 4*min(len(at), 2)
}
