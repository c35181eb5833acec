package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	// firstLooks is how often the base is run before the change is built again. Most old races show by then.
	firstLooks = 5
	// comparedRuns is how often each side is run before a race is called new.
	comparedRuns = 20
	// minBaselineBudget is for a job that is quick itself.
	minBaselineBudget = 3 * time.Minute
	// minSearch and searchedRuns bound the search for a plan on either side, by time and by plain runs' worth.
	minSearch    = 5 * time.Second
	searchedRuns = 40
)

func (r *run) baselineBudget() time.Duration {
	return cmp.Or(r.Timeout, max(minBaselineBudget, 2*time.Duration(r.record.DurationMS)*time.Millisecond))
}

// comparer repeats the tests of a run's races on both sides of its change.
type comparer struct {
	*run
	options revisionOptions
	// head is a copy of the working tree, so that the two sides differ in the change alone. retested is the base
	// with the tests of the change. Both are built at first use.
	base, head, retested *revision
}

// repeatOnBase shares the budget among the races. Those that are quickly settled leave theirs to the rest.
func (r *run) repeatOnBase(ctx context.Context, races []race) *triage.Baseline {
	ctx, cancel := context.WithTimeout(ctx, r.baselineBudget())
	defer cancel()
	baseline := &triage.Baseline{Commit: r.baseCommit}
	c := &comparer{run: r, options: revisionOptions{repo: r.repo, job: r.Options, races: races, onlyRacing: true}}
	r.say("building the tests of the base commit %.*s", triage.ShortCommit, r.baseCommit)
	var err error
	if c.base, err = openRevision(ctx, c.options, r.baseCommit); err != nil {
		baseline.Detail = "the base commit could not be run: " + whyStopped(err)
		return baseline
	}
	defer c.discard()
	var pairs []*pair
	for i, each := range races {
		end, _ := ctx.Deadline()
		p := &pair{comparer: c, race: each, end: time.Now().Add(time.Until(end) / time.Duration(len(races)-i))}
		p.Fingerprint = triage.Fingerprint(each.conflict)
		if err := p.compare(ctx); err != nil {
			p.Detail = "the comparison stopped early: " + whyStopped(err)
		}
		pairs = append(pairs, p)
	}
	missing := lacking(context.WithoutCancel(ctx), r.repo, r.Out, nil)
	for _, p := range pairs {
		// The runs for a later race may have shown it.
		if p.found = p.onBase != nil && p.onBase.hasShown(); p.found {
			baseline.Fingerprints = append(baseline.Fingerprints, p.Fingerprint)
		} else if p.onRetested != nil && p.onRetested.hasShown() {
			p.Detail = "once that had the tests of the change: they show an old race, or misuse the code"
			if p.Base.Hits == 0 {
				p.Base.Hits, p.Base.Runs = 1, p.Base.Runs+1
			}
		} else if missing != "" && (p.Base.Runs == 0 || p.onHead != nil && !p.onHead.hasShown()) {
			p.Detail = cmp.Or(p.Detail, "which tells nothing") + ". The copies that were run lack " + missing +
				": if the tests need one, have the command make it, or git add it"
		}
		baseline.Comparable = baseline.Comparable || p.found || p.Base.Runs > 0
		baseline.Comparisons = append(baseline.Comparisons, p.Comparison)
	}
	if !baseline.Comparable {
		baseline.Detail = baseline.Comparisons[0].Detail
	}
	return baseline
}

func whyStopped(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "its time was up, which --timeout sets"
	}
	return err.Error()
}

func (c *comparer) discard() {
	for _, each := range []*revision{c.base, c.head, c.retested} {
		if each != nil {
			each.discard()
		}
	}
}

// pair is one race on both sides.
type pair struct {
	*comparer
	triage.Comparison
	race race
	// No run starts that would not be over by end, but a side's first.
	end                        time.Time
	onBase, onHead, onRetested *subject
	// found is true once the base has shown the race.
	found bool
}

func (p *pair) compare(ctx context.Context) (err error) {
	if p.onBase, err = p.base.aim(ctx, p.race); err != nil {
		return err
	}
	if p.found = p.onBase.hasShown(); p.found {
		return nil
	}
	p.say("looking on the base for: %s", triage.Title(p.race.conflict))
	// The first two need no runs of the change: they have their grounds already.
	switch {
	case p.record.OnlyProse(), len(p.changedPaths) == 0:
		return p.repeat(ctx, p.onBase, nil, &p.Base, firstLooks)
	case p.record.AddedAccess(p.race.conflict) != "":
		return p.repeat(ctx, p.onBase, nil, &p.Base, 1)
	case p.race.conflict.Detector == parsers.Loom:
		return p.compareModels(ctx)
	}
	if err := p.repeat(ctx, p.onBase, nil, &p.Base, firstLooks); err != nil || p.found || p.Base.Runs == 0 {
		return err
	}
	plan, err := p.prepareHead(ctx)
	if err != nil {
		return err
	}
	// The search of the base and its runs with the change's tests need time too.
	if err := p.count(ctx, plan, time.Now().Add(time.Until(p.end)/2)); err != nil || p.found {
		return err
	}
	// The plan of the change may only miss, where another would fire.
	again, err := p.search(ctx, p.onBase)
	if p.found = p.onBase.hasShown(); again != nil {
		p.Head, p.Base, p.Planned, p.Detail = triage.Hits{}, again.Rate, len(again.Pauses) > 0, ""
	}
	if !p.Planned {
		plan = nil
	}
	if err != nil || p.Head.Hits == 0 {
		return err
	}
	return p.retest(ctx, plan)
}

// aimAtHead builds the copy of the change at first use.
func (p *pair) aimAtHead(ctx context.Context) (err error) {
	if p.head == nil {
		if p.head, err = openRevision(ctx, p.options, ""); err != nil {
			return err
		}
	}
	p.onHead, err = p.head.aim(ctx, p.race)
	return err
}

// compareModels needs one run a side, as Loom tries every schedule. The base's pass counts only if the change fails in a worktree too.
func (p *pair) compareModels(ctx context.Context) error {
	if err := p.repeat(ctx, p.onBase, nil, &p.Base, 1); err != nil || p.found || p.Base.Runs == 0 {
		return err
	}
	if err := p.aimAtHead(ctx); err != nil {
		return err
	}
	if !p.onHead.hasShown() {
		p.Head.Runs, p.Detail = 1, "so the base's pass shows nothing"
		return nil
	}
	return p.retest(ctx, nil)
}

// prepareHead gives the plan to compare under, or nil if plain runs do as well.
func (p *pair) prepareHead(ctx context.Context) (plan *triage.Plan, err error) {
	if err := p.aimAtHead(ctx); err != nil || p.race.plan != nil {
		return p.race.plan, err
	}
	if err := p.repeat(ctx, p.onHead, nil, &p.Head, firstLooks); err != nil || p.Head.Hits == p.Head.Runs {
		return nil, err
	}
	return p.search(ctx, p.onHead)
}

func (p *pair) search(ctx context.Context, on *subject) (*triage.Plan, error) {
	// A search goes on past its budget to confirm what it found, and must leave time for the counts.
	limited, cancel := context.WithTimeout(ctx, time.Until(p.end)/2)
	defer cancel()
	found, err := on.search(limited, max(minSearch, searchedRuns*on.usual), nil)
	return found.Plan, cmp.Or(ctx.Err(), err)
}

// count takes the sides in turn, so that both have had as many runs whenever the time is up.
func (p *pair) count(ctx context.Context, plan *triage.Plan, end time.Time) error {
	plainHead, plainBase := p.Head, p.Base
	if p.Planned = plan != nil && len(plan.Pauses) > 0; p.Planned {
		p.Head, p.Base = triage.Hits{}, triage.Hits{}
	}
	for n := 1; n <= comparedRuns && !p.found && p.Detail == "" && (n == 1 || time.Now().Before(end)); n++ {
		if err := p.repeat(ctx, p.onBase, plan, &p.Base, n); err != nil || p.found {
			return err
		}
		if err := p.repeat(ctx, p.onHead, plan, &p.Head, n); err != nil {
			return err
		}
	}
	if p.Planned && p.Detail != "" {
		// The plan names code that the base lacks, or hangs it.
		p.Head, p.Base, p.Detail = plainHead, plainBase, ""
		return p.count(ctx, nil, end)
	}
	return nil
}

func (p *pair) hasTimeFor(on *subject) bool { return time.Until(p.end) > 2*on.usual }

// maxAborted is how many runs in a row may crash or hang.
const maxAborted = 2

// repeat brings a side's runs up to a number. It stops when the base shows the race, or cannot.
func (p *pair) repeat(ctx context.Context, on *subject, plan *triage.Plan, rate *triage.Hits, runs int) error {
	for lost := 0; rate.Runs < runs && !p.found && (rate.Runs == 0 || p.hasTimeFor(on)); {
		a, err := on.attempt(ctx, plan)
		if err != nil {
			return err
		}
		side := "in a copy of the change, "
		if on == p.onBase {
			p.found, side = a.outcome == fired, "on the base commit, "
		}
		switch {
		case a.outcome == fired:
			rate.Hits, rate.Runs = rate.Hits+1, rate.Runs+1
		case a.missed() || a.unreached():
			rate.Runs++
		case a.outcome == aborted && lost < maxAborted:
			lost++
		default:
			p.Detail = side + a.detail
			return nil
		}
	}
	return nil
}
