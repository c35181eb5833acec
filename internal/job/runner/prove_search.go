package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// A search that finds nothing ends after twice the runs of a side, within these bounds.
const leastSearchRuns, mostSearchRuns = 24, 60

// sift reports whether one of a run's conflicts is the subject's, and notes any that the change has brought.
func (p *prover) sift(s *subject, conflicts []parsers.Conflict, a *triage.Attempts) bool {
	s.revision.seen = append(s.revision.seen, conflicts...)
	if s.find(conflicts).outcome == fired {
		return true
	}
	for _, conflict := range conflicts {
		_, known := p.conflicts[triage.Fingerprint(conflict)]
		changed := slices.ContainsFunc(s.revision.record.Checkout.Sites(conflict), func(site triage.Site) bool {
			return s.trail.Adds(site.Path, site.Frame.Line)
		})
		// Where nothing can be paused, a failure often names no line of the code.
		if !known && (changed || s.program == nil && conflict.Test == s.conflict.Test) {
			a.Other = cmp.Or(a.Other, triage.Title(conflict))
		}
	}
	return false
}

// creditSighting counts a report of the subject's race that came in a run for something else.
func (s *subject) creditSighting(a *triage.Attempts) {
	if !a.Fired() && s.hasShown() {
		a.Search = triage.Hits{Hits: 1, Runs: a.Search.Runs + 1}
	}
}

// underPlan runs a claim's plan, as far as the code still has its statements.
func (p *prover) underPlan(ctx context.Context, s *subject, c *claim) (a triage.Attempts, _ error) {
	plan, passes, failure := c.plan, false, ""
	for tries := 0; a.Runs < c.runs && tries < a.Runs+c.runs/2; tries++ {
		got, err := s.attempt(ctx, plan)
		if err != nil {
			return a, err
		}
		switch result := got.result; {
		case p.sift(s, result.Conflicts, &a):
			a.Hits.Hits, a.Runs = a.Hits.Hits+1, a.Runs+1
			if c.Experiments.Before.Runs > 0 && a.Hits.Hits == decisiveHits {
				return a, nil
			}
		case len(result.Unplaced) > 0:
			plan = new(withoutPlaces(s.carryPlan(plan), result.Unplaced))
			s.found = plan
		case got.missed(), got.outcome == notApplied && s.program != nil && s.ranTests(s.carryPlan(plan), result):
			if a.Runs++; len(result.Failed) == 0 {
				passes = true
			} else {
				failure = result.Failed[0] + " fails with no pause too"
			}
		default:
			a.Problem = cmp.Or(a.Problem, got.detail)
		}
	}
	if passes || failure == "" || a.Fired() {
		return a, nil
	}
	// Pauses fail the timing assertions of sound code, but a test that fails anyway may stop short of the race.
	for range enoughRuns {
		got, err := s.attempt(ctx, nil)
		if err != nil || got.outcome == clean {
			return a, err
		}
		if p.sift(s, got.result.Conflicts, &a) {
			a.Hits.Hits, a.Runs = 1, a.Runs+1
			return a, nil
		}
	}
	return triage.Attempts{Other: a.Other, Problem: failure}, nil
}

// decisiveHits end the runs of a plan on the later code. So many are no luck, whichever way they are read.
const decisiveHits = 10

// withoutPlaces drops the pauses at the given places. One that only waited for them runs its full length.
func withoutPlaces(plan triage.Plan, places []triage.Place) triage.Plan {
	gone := func(at triage.Point) bool { return slices.Contains(places, at.Place) }
	var kept []triage.Pause
	for _, pause := range plan.Pauses {
		pause.Until = slices.DeleteFunc(slices.Clone(pause.Until), func(at triage.Point) bool { return gone(at) || slices.Contains(places, at.Under) })
		if slices.Contains(places, pause.At.Under) {
			pause.At.Under = triage.Place{}
		}
		if !gone(pause.At) {
			kept = append(kept, pause)
		}
	}
	plan.Pauses = kept
	return plan
}

// watched is a program that tells of each run.
type watched struct {
	schedule.Program
	seen func(triage.Plan, schedule.Result)
}

func (w watched) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (schedule.Result, error) {
	result, err := w.Program.Run(ctx, plan, limit)
	if err == nil && ctx.Err() == nil {
		w.seen(plan, result)
	}
	return result, err
}

// searchFor aims a fresh search at code that is said to be repaired. One hit is enough to end it.
func (p *prover) searchFor(ctx context.Context, s *subject, name string, a *triage.Attempts) error {
	if s.program == nil {
		a.Problem = cmp.Or(a.Problem, s.revision.unbuilt, "the command starts no test program that can be paused")
		return nil
	}
	searching, stop := context.WithCancel(ctx)
	defer stop()
	var breaking *triage.Plan
	var changed []*schedule.Site
	crashesAnyway := false
	aimed := *s
	aimed.program = watched{s.program, func(plan triage.Plan, result schedule.Result) {
		if result.Hooked {
			a.Search.Runs++
		}
		if p.sift(s, result.Conflicts, a) {
			conflict := s.find(result.Conflicts).conflict
			a.Search.Hits, breaking = 1, &plan
			plan.Fingerprint, plan.Title, plan.Pauses = triage.Fingerprint(conflict), triage.Title(conflict), append([]triage.Pause{}, plan.Pauses...)
		}
		crashesAnyway = crashesAnyway || result.Crashed && len(plan.Pauses) == 0
		if result.Crashed && !crashesAnyway && name == evidence.AfterDir {
			a.Other = cmp.Or(a.Other, s.crashInChange(result.Output))
		}
		for _, event := range result.Trace {
			if at := event.Site; event.Kind == schedule.Visited && !slices.Contains(changed, at) && !syntax.IsTestPath(at.File) && s.trail.Adds(at.File, at.Line) {
				changed = append(changed, at)
			}
		}
		if a.Fired() || a.Other != "" || a.Search.Runs >= min(max(2*p.Runs, leastSearchRuns), mostSearchRuns) {
			stop()
		}
	}}
	// Its first runs have no pause, so a budget that slow tests use up at once would try nothing.
	budget := max(p.Budget, schedule.LeastRuns*p.slowest)
	found, err := aimed.search(searching, budget, p.searching(name))
	if name == evidence.AfterDir {
		for _, plan := range schedule.Gaps(s.program, s.conflict, changed, found.Tests) {
			if err == nil && ctx.Err() == nil && !a.Fired() && a.Other == "" {
				_, err = aimed.program.Run(ctx, plan, schedule.Limit(plan, p.slowest))
			}
		}
		if err == nil && !a.Fired() && a.Other == "" {
			a.Other, err = p.failsInGap(ctx, s, changed)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil && !errors.Is(err, context.Canceled) {
		a.Problem = cmp.Or(a.Problem, err.Error())
	}
	if a.Search.Runs == 0 {
		a.Problem = cmp.Or(a.Problem, "none of its code can be paused in the program that the command starts")
	}
	if breaking == nil || name != evidence.AfterDir {
		return nil
	}
	p.say("%s: it still fires, under %s in the proof's folder", name, breaking.FileName())
	return p.savePlan(*breaking)
}

var goTraceback = lazyregexp.New(`(?m)^\t(.+\.go):(\d+)`)

// crashInChange words a panic in a function that the change edits, outside tests. A repair that makes
// a check and a use atomic one by one leaves no report, and this.
func (s *subject) crashInChange(output string) string {
	_, traceback, _ := strings.Cut("\n"+output, "\npanic: ")
	for _, match := range goTraceback.FindAllStringSubmatch(traceback, -1) {
		line, _ := strconv.Atoi(match[2])
		switch name := s.revision.record.Checkout.RepositoryPath(parsers.Frame{File: match[1], Line: line}); {
		case !s.revision.has(name):
		case syntax.IsTestPath(name) || !s.isInChange(name, line):
			return ""
		default:
			return "a panic at " + name + ":" + match[2]
		}
	}
	return ""
}

// isInChange reports whether the change adds a line to the function that holds the given one.
func (s *subject) isInChange(name string, line int) bool {
	file, first, last := s.revision.parse(name), line, line
	if f, found := file.FunctionAt(file.On(line, line).First); found {
		first, last = file.Tokens[f.First].Line, file.Tokens[f.Last].Line
	}
	for ; first <= last; first++ {
		if s.trail.Adds(name, first) {
			return true
		}
	}
	return false
}

// searching tells now and then how far a search has come.
func (p *prover) searching(name string) func(schedule.Search) {
	told := time.Now()
	return func(search schedule.Search) {
		if time.Since(told) > progressEvery {
			told = time.Now()
			p.say("%s: the search has made %d runs", name, search.AllRuns)
		}
	}
}
