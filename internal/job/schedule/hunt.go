package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// Hunt says how far to look for races that no report names yet.
type Hunt struct {
	// Runs is the most for each program. Budget is for all together, and is spent by the runs' own time.
	Runs   int
	Budget time.Duration
	// Shard, from 1 to Shards, takes its own part of the schedules. Both are 0 for the whole.
	Shard, Shards int
	// Changed is true for a line of the change, and nil with no change to aim at.
	Changed func(triage.Place) bool
	// Seen is given each run as it ends.
	Seen func(Program, triage.Plan, Result)
}

const (
	// plainEvery leaves some runs without a pause, since delays hide races too.
	plainEvery = 10
	// rateRuns is how many further runs measure the plan of a race that was found.
	rateRuns = 3
	// maxAtOnce bounds the ideas in one run. More of them disturb each other.
	maxAtOnce = 6
)

// ErrNothingHeld ends a hunt in which no thread was ever paused.
var ErrNothingHeld = errors.New("no thread was held")

// idea is a set of pauses that is worth a run.
type idea struct {
	pauses []triage.Pause
	// at is the site whose tests reach it, and cost ranks it.
	at   *Site
	cost int
	// alone keeps it from sharing a run, as it repeats a run that reached new code.
	alone bool
}

type hunter struct {
	Hunt
	program Program
	known   knowledge
	random  *rand.Rand
	runs    int
	spent   time.Duration
	err     error
	// broken is true if the first run, which has no pause, came to a bad end.
	broken bool
	// done holds the ideas that have had their run, and leads those that a run gave.
	done  map[string]bool
	leads []idea
	held  map[triage.Place]bool
	met   map[triage.Place]bool
	// byState indexes the sites that are listed, which are those of the first so many known ones and their functions.
	byState map[string][]*Site
	listed  map[*Site]bool
	indexed int
	// found are the races in order, and plain counts the runs with no pause.
	found []*tried
	plain []Result
}

// Run hunts in each program in turn, always in the one that has had the least time. When ctx ends it returns what it has.
func (h Hunt) Run(ctx context.Context, programs []Program) (triage.Schedules, error) {
	var hunters []*hunter
	for _, program := range programs {
		hunters = append(hunters, &hunter{
			Hunt: h, program: program, random: rand.New(rand.NewPCG(1, uint64(h.Shard))),
			done: map[string]bool{}, held: map[triage.Place]bool{}, met: map[triage.Place]bool{},
			byState: map[string][]*Site{}, listed: map[*Site]bool{},
		})
	}
	open := slices.Clone(hunters)
	for spent := time.Duration(0); spent < h.Budget && ctx.Err() == nil; {
		if open = slices.DeleteFunc(open, func(each *hunter) bool { return each.runs >= h.Runs || each.err != nil || each.pointless() }); len(open) == 0 {
			break
		}
		next := slices.MinFunc(open, func(a, b *hunter) int { return cmp.Compare(a.share(), b.share()) })
		before := next.spent
		next.err = next.step(ctx, h.Budget-spent)
		spent += next.spent - before
	}
	var err error
	for _, each := range hunters {
		err = cmp.Or(err, each.err)
	}
	if !slices.ContainsFunc(hunters, func(each *hunter) bool { return each.runs == 0 || len(each.known.sites) > 0 }) {
		err = cmp.Or(err, ErrNoHooks)
	}
	sum := h.summarise(hunters)
	if len(sum.Unpaused) > 0 && !slices.ContainsFunc(hunters, func(each *hunter) bool { return len(each.held) > 0 }) {
		err = cmp.Or(err, ErrNothingHeld)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return sum, err
}

// pointless is true for a program that has shown no second thread.
func (h *hunter) pointless() bool {
	return h.runs > 0 && !slices.ContainsFunc(h.known.sites, func(site *Site) bool { return h.known.of(site).concurrent })
}

// share gives a program that reaches the change four times the time of one that does not.
func (h *hunter) share() time.Duration {
	if h.Changed != nil && !slices.ContainsFunc(h.known.sites, h.changed) {
		return 4 * h.spent
	}
	return h.spent
}

func (h *hunter) changed(site *Site) bool { return h.Changed != nil && h.Changed(site.Place) }

func (h *hunter) step(ctx context.Context, left time.Duration) error {
	plan := h.next()
	limit := max(left, time.Minute)
	if h.runs > 0 {
		limit = Limit(plan, h.known.plain)
	}
	result, err := h.program.Run(ctx, plan, limit)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	h.broken = h.broken || h.runs == 0 && (result.Broken || result.Crashed || len(result.Failed)+len(result.Hung) > 0)
	h.runs, h.spent = h.runs+1+result.Controls, h.spent+result.Duration
	if len(plan.Pauses) == 0 {
		h.known.plain, h.plain = max(h.known.plain, result.Duration), append(h.plain, Result{Conflicts: result.Conflicts})
	}
	h.note(plan, result)
	if h.Seen != nil {
		h.Seen(h.program, plan, result)
	}
	return nil
}

func (h *hunter) note(plan triage.Plan, result Result) {
	for _, event := range result.Trace {
		if event.Kind != Visited {
			place := plan.Pauses[event.Pause].At.Place
			h.held[place], h.met[place] = true, h.met[place] || event.Kind == Met
		}
	}
	var applied []triage.Pause
	for i, pause := range plan.Pauses {
		if result.Applied(i) {
			applied = append(applied, pause)
		}
	}
	if fresh := h.known.learn(result); len(fresh) > 0 && len(applied) > 0 && len(applied) < 2*maxAtOnce {
		h.follow(applied, fresh)
	}
	for _, t := range h.found {
		if keyOf(t.plan) == keyOf(plan) {
			_, fired := result.Fired(t.plan.Fingerprint)
			if t.rate.Runs++; fired {
				t.rate.Hits++
			}
		}
	}
	for _, conflict := range result.Conflicts {
		fingerprint := triage.Fingerprint(conflict)
		if !slices.ContainsFunc(h.found, func(t *tried) bool { return t.plan.Fingerprint == fingerprint }) {
			// The run that found it was chosen for that, so it is no part of the rate.
			found := plan
			found.Pauses = applied
			named := finished(h.program, plan, result, fingerprint)
			found.Fingerprint, found.Title, found.Steps = fingerprint, named.Title, named.Steps
			h.found = append(h.found, &tried{plan: found})
		}
	}
}

// follow tries code that only some pauses reach under those pauses. If that code leads on to a branch
// with shared state that has still not run, a second thread may have to be late as well.
func (h *hunter) follow(opener []triage.Pause, fresh []*Site) {
	lead := func(each idea, cost int) {
		h.leads = append(h.leads, idea{pauses: join(opener, each.patient()), at: fresh[0], cost: cost, alone: true})
	}
	for _, each := range h.ideasAt(fresh) {
		if each.cost < 0 {
			lead(each, each.cost-1)
		}
	}
	closed := func(site *Site) bool { return !h.known.reached(site) && len(h.rivals(site)) > 0 }
	if !slices.ContainsFunc(fresh, func(site *Site) bool { return slices.ContainsFunc(h.program.Neighbours(site), closed) }) {
		return
	}
	delays := slices.DeleteFunc(h.ideasAt(h.known.sites), func(each idea) bool { return len(each.pauses[0].Until) > 0 })
	slices.SortStableFunc(delays, func(a, b idea) int { return a.cost - b.cost })
	for i, each := range delays[:min(len(delays), maxAtOnce)] {
		lead(each, 4+i)
	}
}

func (i idea) patient() []triage.Pause {
	return each(i.pauses, func(p *triage.Pause) {
		if len(p.Until) > 0 {
			p.HoldMS = 2 * usualMS
		}
	})
}

func (h *hunter) next() triage.Plan {
	plan := triage.Plan{Format: triage.PlanFormat, Program: h.program.Name()}
	if h.runs == 0 {
		return plan
	}
	// Up to a third of the runs measure what was found.
	measured := 0
	for _, t := range h.found {
		if measured += t.rate.Runs; t.rate.Runs < rateRuns && measured < h.Runs/3 {
			return t.plan
		}
	}
	if h.runs%plainEvery == plainEvery-1 {
		plan.Processors, plan.Shuffle = pick(h.random, 1, 4, 16), 1+h.random.Int64N(1<<30)
		return plan
	}
	ideas := h.open()
	if len(ideas) == 0 {
		return h.atRandom(plan)
	}
	// Where state is much shared, the traps would take every run.
	if holds := slices.DeleteFunc(slices.Clone(ideas), func(each idea) bool { return !each.at.Sync || len(each.pauses[0].Until) > 0 }); h.runs%3 == 2 && len(holds) > 0 && !ideas[0].alone {
		ideas = holds
	}
	// The best ideas get a run to themselves. The others share runs, so that all get one.
	atOnce := min(maxAtOnce, (len(ideas)-1)/max(h.Runs-h.runs-4, 1)+1)
	if ideas[0].alone || h.runs < h.Runs/4 && len(ideas) < 4*h.Runs {
		atOnce = 1
	}
	stride := max(min(len(ideas), atOnce*(h.Runs-h.runs))/atOnce, 1)
	for i := 0; i < atOnce && i*stride < len(ideas); i++ {
		each := ideas[i*stride]
		h.done[keyOf(triage.Plan{Pauses: each.pauses})] = true
		plan.Pauses, plan.Tests = join(plan.Pauses, each.pauses), lists.Add(plan.Tests, h.testsAt(each.at)...)
	}
	// What a test leaves running can only race with a later one.
	if h.runs%3 == 0 || len(plan.Tests) == 0 {
		plan.Tests = nil
	}
	return plan
}

// maxTests is how many of the tests that reach a site are run for it.
const maxTests = 4

func (h *hunter) testsAt(site *Site) []string {
	tests := slices.Clone(h.known.of(site).tests)
	h.random.Shuffle(len(tests), func(i, j int) { tests[i], tests[j] = tests[j], tests[i] })
	return tests[:min(len(tests), maxTests)]
}

// open lists this shard's ideas that have not had their run, the best first.
func (h *hunter) open() []idea {
	ideas := slices.DeleteFunc(h.ideasAt(h.known.sites), func(each idea) bool {
		return h.Shards > 1 && shardOf(each.pauses, h.Shards) != h.Shard
	})
	ideas = slices.DeleteFunc(append(slices.Clone(h.leads), ideas...), func(each idea) bool { return h.done[keyOf(triage.Plan{Pauses: each.pauses})] })
	slices.SortStableFunc(ideas, func(a, b idea) int { return a.cost - b.cost })
	return ideas
}

func (h *hunter) atRandom(plan triage.Plan) triage.Plan {
	ideas := append(h.ideasAt(h.known.sites), h.leads...)
	slices.SortStableFunc(ideas, func(a, b idea) int { return a.cost - b.cost })
	for range min(len(ideas), 2+h.random.IntN(2)) {
		plan.Pauses = join(plan.Pauses, vary(ideas[favoured(h.random, len(ideas))].pauses, func(triage.Place) int { return 3 }, h.random))
	}
	plan.Processors = pick(h.random, 0, 0, 1, 8)
	return plan
}

func (h Hunt) summarise(hunters []*hunter) triage.Schedules {
	var sum triage.Schedules
	if h.Shards > 0 {
		sum.Shard = fmt.Sprintf("%d/%d", h.Shard, h.Shards)
	}
	synchronising, shared := map[triage.Place]bool{}, map[string]triage.SharedLine{}
	for _, each := range hunters {
		sum.Runs, sum.PlainRuns = sum.Runs+each.runs, sum.PlainRuns+len(each.plain)
		// One thread is no sign of a sequential program if the run broke off, or reached no hook.
		if len(each.held) == 0 && (!each.pointless() || each.broken || len(each.known.sites) == 0) {
			sum.Unpaused = lists.Add(sum.Unpaused, each.program.Name())
		}
		for _, site := range each.known.sites {
			if site.Sync {
				synchronising[site.Place] = synchronising[site.Place] || each.held[site.Place]
			}
			if names := each.sharedAt(site); each.changed(site) && len(names) > 0 && !syntax.IsTestPath(site.File) {
				key := fmt.Sprintf("%s\x00%09d", site.File, site.Line)
				was := shared[key]
				shared[key] = triage.SharedLine{
					Path: site.File, Line: site.Line, State: names[0], Held: was.Held || each.held[site.Place], Met: was.Met || each.met[site.Place],
				}
			}
		}
		for _, t := range each.found {
			t.plan.Rate, t.plan.PlainRate.Runs, t.plan.Pauses = t.rate, len(each.plain), append([]triage.Pause{}, t.plan.Pauses...)
			for _, result := range each.plain {
				if _, fired := result.Fired(t.plan.Fingerprint); fired {
					t.plan.PlainRate.Hits++
				}
			}
			sum.Plans = append(sum.Plans, t.plan)
		}
	}
	for _, held := range synchronising {
		if sum.SitesReached++; held {
			sum.SitesHeld++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(shared)) {
		sum.Shared = append(sum.Shared, shared[key])
	}
	return sum
}
