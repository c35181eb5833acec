package schedule

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	// confirmRuns is how many fresh runs give a plan's rate, and trialRuns how many rank it before that.
	confirmRuns = 20
	trialRuns   = 10
	// LeastRuns is how many runs a rate needs to be relied on.
	LeastRuns = trialRuns
	// goal is the share of fresh runs at which the search ends.
	goal = 0.9
	// firstLimit bounds a run before the length of a plain one is known.
	firstLimit = 10 * time.Minute
)

// Why a search could not start.
var (
	ErrNoHooks    = errors.New("the hooks did not run")
	ErrNotReached = errors.New("no test comes near the report's code")
	ErrNoSites    = errors.New("no frame of the report is in code that can be paused: check the commit, and build C and C++ with -g")
)

// Target is a race to reproduce.
type Target struct {
	Conflict parsers.Conflict
	// Tests are those that the report names.
	Tests []string
	// OnlyIfReached gives up at once on a program whose tests run none of the report's frames.
	OnlyIfReached bool
	// Budget is spent by the runs' own time. When it ends, the best plan so far is confirmed.
	Budget time.Duration
	// Progress, if set, is called after each run.
	Progress func(Search)
}

// Search is how far a search has come.
type Search struct {
	// Plan is set when the search has ended, if the race has fired.
	Plan *triage.Plan
	// Runs counts those that tried a new plan, and AllRuns also those that measured one.
	Runs, AllRuns int
	Spent         time.Duration
	// Best is the rate of the plan that leads.
	Best triage.Hits
	// Tests are the last that were searched, and empty for all of the program's.
	Tests                   []string
	SitesReached, SitesHeld int
	// Unreached are the accesses that no run came to.
	Unreached []triage.Place
	// Others are the other races that fired, and Sensitive the tests that failed or hung under pauses.
	Others    []parsers.Conflict
	Sensitive []string
	// Broken are the tests that fail with no pause.
	Broken []string
}

// tried is a plan, and how it did.
type tried struct {
	plan     triage.Plan
	rate     triage.Hits
	progress int
	// fired is a run in which the race did.
	fired Result
}

type search struct {
	Search
	target      Target
	program     Program
	fingerprint string
	sides       []side
	known       knowledge
	// usual are the sites that plain runs reach, and plainProgress how near those come.
	usual         map[*Site]bool
	plainProgress int
	held          map[triage.Place]bool
	tried         map[string]*tried
	// leads are the plans that came nearer than a plain run, the best first.
	leads  []*tried
	random *rand.Rand
}

// Reproduce searches for a plan under which the target's race fires. When ctx ends it returns what it has.
func Reproduce(ctx context.Context, program Program, target Target) (Search, error) {
	s := &search{
		target: target, program: program, fingerprint: triage.Fingerprint(target.Conflict), sides: sidesOf(program, target.Conflict),
		usual: map[*Site]bool{}, held: map[triage.Place]bool{}, tried: map[string]*tried{}, random: rand.New(rand.NewPCG(1, 2)),
	}
	if len(s.sides) == 0 {
		return s.Search, ErrNoSites
	}
	err := s.search(ctx)
	if ctx.Err() != nil {
		err = nil
		// What has been measured so far is worth keeping.
		if len(s.leads) > 0 && s.leads[0].rate.Hits > 0 {
			lead := s.leads[0]
			s.Plan = finished(program, lead.plan, lead.fired, s.fingerprint)
			s.Plan.Rate, s.Tests = lead.rate, lead.plan.Tests
		}
	}
	for _, each := range s.sides {
		if !s.known.reached(each.stack[0]) {
			s.Unreached = lists.Add(s.Unreached, each.stack[0].Place)
		}
	}
	return s.Search, err
}

func (s *search) search(ctx context.Context) error {
	if err := s.narrow(ctx); err != nil {
		return err
	}
	var best *tried
	for turn := 0; s.Spent < s.target.Budget && (best == nil || best.rate.Hits < best.rate.Runs && (best.rate.Share() < goal || turn%polishRuns != 0)); turn++ {
		t, err := s.try(ctx, s.next(turn))
		if err != nil {
			return err
		}
		if t.rate.Hits < trialRuns-1 {
			continue
		}
		if t, err = s.confirm(ctx, t); err != nil {
			return err
		}
		if best == nil || t.rate.Share() > best.rate.Share() {
			best = t
		}
	}
	if len(s.leads) > 0 && s.leads[0].rate.Hits > 0 && (best == nil || best.rate.Share() < goal) {
		t, err := s.measure(ctx, s.leads[0].plan, confirmRuns, confirmRuns)
		if err != nil {
			return err
		}
		if best == nil || t.rate.Share() > best.rate.Share() {
			best = t
		}
	}
	return s.finish(ctx, best)
}

// polishRuns is at most how many more plans are tried once one meets the goal, for one that never misses.
const polishRuns = 12

// narrow finds the tests that reach the race, and learns what they do with no pause.
func (s *search) narrow(ctx context.Context) error {
	s.Tests = s.target.Tests
	for i := range 2 {
		result, err := s.run(ctx, s.plan(nil))
		if s.Runs++; err == nil && !result.Hooked && len(s.Tests) > 0 {
			// The test may have been renamed.
			s.Tests = nil
			result, err = s.run(ctx, s.plan(nil))
		}
		near := slices.ContainsFunc(s.sides, func(of side) bool { return slices.ContainsFunc(s.program.Neighbours(of.stack[0]), s.known.reached) })
		switch {
		case err != nil:
			return err
		case !result.Hooked:
			return ErrNoHooks
		case !near && s.target.OnlyIfReached:
			return ErrNotReached
		}
		s.Broken = slices.DeleteFunc(slices.Clone(result.Failed), func(test string) bool { return i > 0 && !slices.Contains(s.Broken, test) })
		for _, site := range s.known.sites {
			s.usual[site] = true
		}
		s.known.plain, s.plainProgress = max(s.known.plain, result.Duration), max(s.plainProgress, s.progress(triage.Plan{}, result)|1)
		if len(s.Tests) == 0 {
			s.Tests = s.testsAtBothSides()
		}
	}
	return nil
}

func (s *search) testsAtBothSides() []string {
	var tests []string
	for i, each := range s.sides {
		// The innermost frame that ran speaks for an access that did not.
		frames := slices.Concat(each.stack, s.program.Neighbours(each.stack[0]), each.created)
		if at := slices.IndexFunc(frames, s.known.reached); at < 0 {
			return nil
		} else if own := s.known.of(frames[at]).tests; i == 0 {
			tests = slices.Clone(own)
		} else {
			tests = slices.DeleteFunc(tests, func(test string) bool { return !slices.Contains(own, test) })
		}
	}
	return tests
}

func (s *search) plan(pauses []triage.Pause) triage.Plan {
	return triage.Plan{Format: triage.PlanFormat, Program: s.program.Name(), Tests: s.Tests, Pauses: pauses}
}

// next takes turns between the report's own suggestions, the sweep, and variations of what came nearest.
func (s *search) next(turn int) triage.Plan {
	bothRan := !slices.ContainsFunc(s.sides, func(of side) bool { return !s.usual[of.stack[0]] })
	sources := []func() [][]triage.Pause{s.aimed, s.aimed, s.sweptWithMeeting, s.followed}
	if !bothRan {
		sources = []func() [][]triage.Pause{s.aimed, s.swept, s.followed, s.swept, s.followed, s.sweptWithMeeting}
	}
	if len(s.leads) > 0 && s.leads[0].rate.Hits > 0 {
		sources = append(sources, s.followed, s.followed)
	}
	// A report with one test in it may still need what an earlier test left running.
	wide := len(s.Tests) > 0 && (turn == 6 && !bothRan || turn%16 == 15)
	if wide {
		sources = sources[:1]
	}
	for offset := range sources {
		for _, pauses := range sources[(turn+offset)%len(sources)]() {
			plan := s.plan(pauses)
			if wide {
				plan.Tests = nil
			} else if len(s.leads) > 0 {
				plan.Tests, plan.Processors = s.leads[0].plan.Tests, s.leads[0].plan.Processors
			}
			if s.tried[keyOf(plan)] == nil && (turn < 24 || turn%3 != 0) {
				return plan
			}
		}
	}
	return s.atRandom()
}

// sweptWithMeeting has the accesses outwait the hold.
func (s *search) sweptWithMeeting() [][]triage.Pause {
	meeting := each(s.meeting(), func(p *triage.Pause) { p.HoldMS = 2 * usualMS })
	var plans [][]triage.Pause
	for i, pauses := range s.swept() {
		if plans = append(plans, pauses); i < 60 {
			plans = append(plans, join(meeting, pauses))
		}
	}
	return plans
}

// followed adds to the plan that came nearest.
func (s *search) followed() [][]triage.Pause {
	if len(s.leads) == 0 {
		return nil
	}
	lead := s.leads[0].plan.Pauses
	longer := func(p *triage.Pause) { p.HoldMS = min(3*p.HoldMS, longMS) }
	var plans [][]triage.Pause
	for i, pauses := range s.aimed() {
		if plans = append(plans, join(lead, each(pauses, longer))); i == 1 {
			plans = append(plans, times(6, lead...), each(lead, longer))
		}
	}
	// Another hold may be needed as soon as the report's own suggestions are.
	for i, pauses := range s.swept() {
		plans = slices.Insert(plans, min(2*i+2, len(plans)), join(lead, pauses))
	}
	return plans
}

func (s *search) atRandom() triage.Plan {
	plan, swept := s.plan(nil), s.swept()
	if len(s.leads) > 0 && s.random.IntN(4) > 0 {
		plan = s.leads[favoured(s.random, len(s.leads))].plan
	} else if s.random.IntN(3) > 0 {
		aimed := s.aimed()
		plan.Pauses = aimed[favoured(s.random, len(aimed))]
	}
	for range s.random.IntN(3) + max(1-len(plan.Pauses), 0) {
		if len(swept) > 0 && len(plan.Pauses) < 8 {
			plan.Pauses = join(plan.Pauses, swept[favoured(s.random, len(swept))])
		}
	}
	for range 1 + s.random.IntN(2) {
		plan.Pauses = vary(plan.Pauses, s.visits, s.random)
	}
	if s.random.IntN(8) == 0 {
		plan.Processors = pick(s.random, 0, 1, 8)
	}
	return plan
}

func (s *search) visits(place triage.Place) int {
	if i := slices.IndexFunc(s.known.sites, func(site *Site) bool { return site.Place == place }); i >= 0 {
		return s.known.of(s.known.sites[i]).visits
	}
	return 0
}

// try runs a plan once, and again for as long as it fires nearly always.
func (s *search) try(ctx context.Context, plan triage.Plan) (*tried, error) {
	s.Runs++
	t, err := s.measure(ctx, plan, 1, 1)
	if err == nil && t.rate.Hits > 0 {
		err = s.repeat(ctx, t, trialRuns, 2)
	}
	s.tried[keyOf(plan)] = t
	if t.rate.Hits > 0 || t.progress > s.plainProgress {
		s.leads = append(s.leads, t)
		slices.SortStableFunc(s.leads, func(a, b *tried) int {
			return cmp.Or(cmp.Compare(b.estimate(), a.estimate()), b.progress-a.progress, len(a.plan.Pauses)-len(b.plan.Pauses))
		})
		s.Best = s.leads[0].rate
	}
	return t, err
}

// estimate ranks by counts, and trusts few runs less.
func (t *tried) estimate() float64 { return float64(t.rate.Hits) / float64(t.rate.Runs+2) }

func (s *search) measure(ctx context.Context, plan triage.Plan, runs, misses int) (*tried, error) {
	t := &tried{plan: plan}
	return t, s.repeat(ctx, t, runs, misses)
}

// repeat stops at the given number of runs, or of misses.
func (s *search) repeat(ctx context.Context, t *tried, runs, misses int) error {
	for t.rate.Runs < runs && t.rate.Runs-t.rate.Hits < misses {
		result, err := s.run(ctx, t.plan)
		if err != nil {
			return err
		}
		t.rate.Runs, t.progress = t.rate.Runs+1, max(t.progress, s.progress(t.plan, result))
		if _, fired := result.Fired(s.fingerprint); fired {
			t.rate.Hits, t.fired = t.rate.Hits+1, result
		}
	}
	return nil
}

// confirm drops the pauses that are not needed, widens narrow gaps if it can, and measures the rest on fresh runs.
func (s *search) confirm(ctx context.Context, t *tried) (*tried, error) {
	better := t.plan
	takeIfSure := func(pauses []triage.Pause) error {
		changed := better
		if changed.Pauses = pauses; keyOf(changed) == keyOf(better) || s.Spent >= s.target.Budget {
			return nil
		}
		trial, err := s.measure(ctx, changed, trialRuns, 1)
		if trial.rate.Hits == trialRuns {
			better = changed
		}
		return err
	}
	for i := len(better.Pauses) - 1; i >= 0; i-- {
		if err := takeIfSure(slices.Delete(slices.Clone(better.Pauses), i, i+1)); err != nil {
			return nil, err
		}
	}
	if err := takeIfSure(widened(better.Pauses)); err != nil {
		return nil, err
	}
	if keyOf(better) != keyOf(t.plan) {
		if trial, err := s.measure(ctx, better, confirmRuns, 1); err != nil || trial.rate.Hits == confirmRuns {
			return trial, err
		}
	}
	confirmed, err := s.measure(ctx, t.plan, confirmRuns, confirmRuns)
	t.rate = triage.Hits{Hits: t.rate.Hits + confirmed.rate.Hits, Runs: t.rate.Runs + confirmed.rate.Runs}
	return confirmed, err
}

// finish keeps the best plan if it beats plain runs, or they are certain enough themselves.
func (s *search) finish(ctx context.Context, best *tried) error {
	if best == nil || best.rate.Hits == 0 {
		return nil
	}
	plain := best
	if len(best.plan.Pauses) > 0 || best.plan.Processors > 0 {
		plan := s.plan(nil)
		plan.Tests = best.plan.Tests
		var err error
		if plain, err = s.measure(ctx, plan, confirmRuns, confirmRuns); err != nil {
			return err
		}
	}
	if plain.rate.Hits >= best.rate.Hits {
		best = plain
	}
	s.Plan = finished(s.program, best.plan, best.fired, s.fingerprint)
	s.Plan.Rate, s.Plan.PlainRate, s.Tests = best.rate, plain.rate, best.plan.Tests
	return nil
}

func (s *search) run(ctx context.Context, plan triage.Plan) (Result, error) {
	limit := firstLimit
	if s.known.plain > 0 && (len(plan.Tests) > 0 || len(s.Tests) == 0) {
		limit = Limit(plan, s.known.plain)
	} else if s.known.plain > 0 {
		limit = max(s.target.Budget/4, Limit(plan, s.known.plain))
	}
	result, err := s.program.Run(ctx, plan, limit)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return result, err
	}
	s.known.learn(result)
	for i, pause := range plan.Pauses {
		if result.Applied(i) {
			s.held[pause.At.Place] = true
		}
	}
	for _, conflict := range result.Conflicts {
		fingerprint := triage.Fingerprint(conflict)
		if _, listed := (Result{Conflicts: s.Others}).Fired(fingerprint); !listed && fingerprint != s.fingerprint {
			s.Others = append(s.Others, conflict)
		}
	}
	if len(plan.Pauses) > 0 {
		s.Sensitive = lists.Add(lists.Add(s.Sensitive, result.Failed...), result.Hung...)
		s.Sensitive = slices.DeleteFunc(s.Sensitive, func(test string) bool { return slices.Contains(s.Broken, test) })
	}
	s.AllRuns, s.Spent, s.SitesReached, s.SitesHeld = s.AllRuns+1, s.Spent+result.Duration, len(s.known.sites), len(s.held)
	if s.target.Progress != nil {
		s.target.Progress(s.Search)
	}
	return result, nil
}
