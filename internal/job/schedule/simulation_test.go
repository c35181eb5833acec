package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// simulated is a program whose threads are lists of statements, on a clock of its own and with a
// detector of its own. A statement is one of:
//
//	read X, write X    an access
//	sync M             takes and gives up a lock at once, as a logger does
//	set F, unless F    sets a flag; goes on only if it is not set yet. Both synchronise.
//	sleep N            takes N ms
//	select             goes on only if case 2 is preferred
type simulated struct {
	threads [][]*Site
	runs    int
}

func simulate(threads ...string) *simulated {
	p := &simulated{}
	for t, text := range append([]string{"go all"}, threads...) {
		var sites []*Site
		for i, statement := range strings.Split(text, "; ") {
			verb, name, _ := strings.Cut(statement, " ")
			site := &Site{Place: triage.Place{File: "main.go", Function: fmt.Sprint("thread", t), Statement: statement, Line: 100*t + i + 1}}
			switch verb {
			case "read":
				site.Reads = []string{name}
			case "write":
				site.Writes = []string{name}
			case "select":
				site.Cases, site.Sync = 2, true
			default:
				site.Sync = true
			}
			sites = append(sites, site)
		}
		p.threads = append(p.threads, sites)
	}
	return p
}

func (*simulated) Name() string { return "simulated" }

func (p *simulated) Locate(frame parsers.Frame) (*Site, bool) {
	return p.threads[frame.Line/100][frame.Line%100-1], true
}

func (p *simulated) Neighbours(site *Site) []*Site { return p.threads[site.Line/100] }

func (p *simulated) site(statement string) *Site {
	sites := slices.Concat(p.threads...)
	return sites[slices.IndexFunc(sites, func(site *Site) bool { return site.Statement == statement })]
}

func raceOf(sites ...*Site) parsers.Conflict {
	conflict := parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Complete: true}
	for _, site := range sites {
		access := parsers.Access{Op: parsers.Read, Stack: []parsers.Frame{{Function: "example.com/m." + site.Function, File: "/m/main.go", Line: site.Line}}}
		if len(site.Writes) > 0 {
			access.Op = parsers.Write
		}
		conflict.Accesses = append(conflict.Accesses, access)
	}
	return conflict
}

type clock map[int]int

func (c clock) merge(other clock) {
	for thread, tick := range other {
		c[thread] = max(c[thread], tick)
	}
}

type simulatedThread struct {
	next, wakes int
	arrived     bool
	// held is the pause that holds it, plus one.
	held  int
	clock clock
}

type simulatedAccess struct {
	site         *Site
	thread, tick int
}

func (p *simulated) Run(_ context.Context, plan triage.Plan, _ time.Duration) (Result, error) {
	p.runs++
	result := Result{Hooked: true}
	threads, locks, flags := make([]*simulatedThread, len(p.threads)), map[string]clock{}, map[string]bool{}
	for t := range threads {
		threads[t] = &simulatedThread{clock: clock{t: 1}}
	}
	var accesses []simulatedAccess
	waitsFor := func(pause triage.Pause, site *Site) bool { return slices.Contains(pause.Until, site.point()) }
	for {
		t := -1
		for i, thread := range threads {
			if thread.next < len(p.threads[i]) && (t < 0 || thread.wakes < threads[t].wakes) {
				t = i
			}
		}
		if t < 0 {
			return result, nil
		}
		thread, site := threads[t], p.threads[t][threads[t].next]
		now := thread.wakes
		result.Duration = time.Duration(now+1000) * time.Microsecond
		if thread.held > 0 {
			result.Trace, thread.held = append(result.Trace, Event{Kind: Expired, Thread: t, Pause: thread.held - 1}), 0
		}
		preferred := slices.IndexFunc(plan.Pauses, func(pause triage.Pause) bool { return pause.At.Place == site.Place && pause.Prefer > 0 })
		if !thread.arrived {
			thread.arrived, result.Trace = true, append(result.Trace, Event{Kind: Visited, Thread: t, Site: site, Count: 1, Tests: []string{"TestIt"}})
			own := slices.IndexFunc(plan.Pauses, func(pause triage.Pause) bool {
				return pause.At.Place == site.Place && pause.HoldMS > 0 && pause.Skip == 0
			})
			met := false
			for o, other := range threads {
				if other.held == 0 {
					continue
				}
				met = met || own >= 0 && waitsFor(plan.Pauses[own], p.threads[o][other.next])
				if pause := plan.Pauses[other.held-1]; waitsFor(pause, site) {
					result.Trace = append(result.Trace, Event{Kind: Met, Thread: o, Pause: other.held - 1})
					other.held, other.wakes = 0, now+1+pause.ThenUS
				}
			}
			if own >= 0 {
				result.Trace = append(result.Trace, Event{Kind: Held, Thread: t, Pause: own})
				if thread.held, thread.wakes = own+1, now+1000*plan.Pauses[own].HoldMS; met {
					result.Trace = append(result.Trace, Event{Kind: Met, Thread: t, Pause: own})
					thread.held, thread.wakes = 0, now+1+plan.Pauses[own].ThenUS
				}
			}
			continue
		}

		thread.next, thread.arrived, thread.wakes = thread.next+1, false, now+1
		switch verb, name, _ := strings.Cut(site.Statement, " "); verb {
		case "read", "write":
			for _, earlier := range accesses {
				if earlier.site.touches(name) && len(earlier.site.Writes)+len(site.Writes) > 0 && earlier.tick > thread.clock[earlier.thread] {
					result.Conflicts = append(result.Conflicts, raceOf(site, earlier.site))
				}
			}
			accesses = append(accesses, simulatedAccess{site, t, thread.clock[t]})
		case "sleep":
			var ms int
			_, _ = fmt.Sscan(name, &ms)
			thread.wakes += 1000 * ms
		case "select":
			if preferred >= 0 {
				result.Trace = append(result.Trace, Event{Kind: Preferred, Thread: t, Pause: preferred})
			}
			if preferred < 0 || plan.Pauses[preferred].Prefer != 2 {
				thread.next = len(p.threads[t])
			}
		default:
			thread.clock.merge(locks[name])
			locks[name] = maps.Clone(thread.clock)
			thread.clock[t]++
			if flags[name] = flags[name] || verb == "set"; verb == "unless" && flags[name] {
				thread.next = len(p.threads[t])
			}
		}
	}
}
