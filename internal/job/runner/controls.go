package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// enoughRuns is how many runs a control gets even where fewer would decide, if the proof has as many.
const enoughRuns = 20

// claim is a finding that the change is said to fix. What its experiments show is written through to the proof.
type claim struct {
	*triage.ProofFinding
	race
	// runs is how often its plan, if it has one, is run on each version of the code.
	runs int
}

// control is a version of the code on which each claim is tried.
type control struct {
	name string
	variant
	of func(*triage.Experiments) *triage.Attempts
	// settled is true once a claim needs no more plain runs.
	settled func(*claim, triage.Attempts) bool
	// search asks for a fresh search too.
	search bool
	// onlyAgainst keeps no outcome but that the race fired.
	onlyAgainst bool
}

// runExperiments tries to break a change whose plain runs were clean, and to tell which part of it made them so.
// It ends at the first step that shows a race to be still there.
func (p *prover) runExperiments(ctx context.Context) error {
	for i := range p.proof.Findings {
		if f := &p.proof.Findings[i]; f.Targeted {
			p.claims = append(p.claims, &claim{ProofFinding: f, race: race{conflict: p.conflicts[f.Fingerprint], commit: p.proof.Before.Commit}})
		}
	}
	if err := p.findPlans(ctx); err != nil {
		return err
	}
	var later *revision
	if p.proof.Change.Tests > 0 || slices.ContainsFunc(p.claims, func(c *claim) bool { return c.CanBePaused() }) {
		var err error
		if later, err = p.open(ctx, p.proof.After.Commit, nil); err != nil {
			return err
		}
		defer later.discard()
		itself := control{name: "after", search: true, of: func(e *triage.Experiments) *triage.Attempts { return &e.After }}
		if err := p.try(ctx, later, itself); err != nil {
			return err
		}
	}
	for _, each := range p.controls() {
		if p.isBroken() {
			return nil
		}
		if err := p.runControl(ctx, each); err != nil {
			return err
		}
	}
	for _, c := range p.claims {
		if p.isBroken() || !p.proof.RestsOnLaterTests(*c.ProofFinding) {
			continue
		}
		var err error
		if c.Experiments.Exercised, err = p.isExercised(ctx, later, c); err != nil {
			return err
		}
	}
	return nil
}

func (p *prover) isBroken() bool {
	return slices.ContainsFunc(p.claims, func(c *claim) bool { return c.Remains() || c.Experiments.After.Other != "" })
}

func (p *prover) controls() (controls []control) {
	// Going on to a tenth of the luck that is allowed leaves room for the several controls.
	decided := func(c *claim, a triage.Attempts) bool {
		return a.Fired() || a.Runs >= enoughRuns && p.proof.LuckOfControl(*c.ProofFinding, a) <= triage.MaxLuck/10
	}
	if len(p.withoutSleeps.written) > 0 {
		controls = append(controls, control{
			name: "without the new sleeps", variant: p.withoutSleeps, settled: decided, search: true,
			of: func(e *triage.Experiments) *triage.Attempts { return &e.WithoutSleeps },
		})
	} else if len(p.proof.Change.Sleeps) > 0 {
		// A yield has no length to cut. The search has held threads for longer than any does.
		for _, c := range p.claims {
			c.Experiments.WithoutSleeps = triage.Attempts{Search: c.Experiments.After.Search, Problem: "they have no length that can be cut"}
		}
	}
	if p.proof.Change.Code == 0 {
		return controls
	}
	if len(p.replaced) > 0 {
		// These may never have shown the race, so their being clean is no grounds.
		all := variant{undone: slices.Concat(p.earlierTests.undone, p.replaced), written: p.earlierTests.written}
		controls = append(controls, control{
			name: "the tests that --with replaces, on the later code", variant: all, settled: decided, search: true, onlyAgainst: true,
			of: func(e *triage.Experiments) *triage.Attempts { return &e.EarlierTests },
		})
	}
	if p.proof.Change.Tests == 0 {
		return controls
	}
	return append(controls, control{
		name: "the earlier tests on the later code", variant: p.earlierTests, settled: decided, search: true,
		of: func(e *triage.Experiments) *triage.Attempts { return &e.EarlierTests },
	}, control{
		name: "the later tests on the earlier code", variant: p.laterTests,
		of: func(e *triage.Experiments) *triage.Attempts { return &e.LaterTests },
		settled: func(c *claim, a triage.Attempts) bool {
			// Only where the earlier tests could not decide does the rate matter.
			return p.proof.LuckOfControl(*c.ProofFinding, c.Experiments.EarlierTests) <= triage.MaxLuck && decided(c, a)
		},
	})
}

// open builds a commit's tests with hooks. undone are the files that edit makes what they were before the change.
func (p *prover) open(ctx context.Context, commit string, edit func(*git.Repo) error, undone ...string) (*revision, error) {
	// What was carried back had the later commit's lines all along.
	options := revisionOptions{repo: p.repo, job: p.job, build: p.Build, edit: edit, ignored: p.ignored, same: slices.Concat(undone, p.proof.With)}
	options.job.Timeout = p.timeout()
	for _, c := range p.claims {
		options.races = append(options.races, c.race)
	}
	return openRevision(ctx, options, commit)
}

func (p *prover) runControl(ctx context.Context, each control) error {
	p.say("control: %s", each.name)
	v, err := p.open(ctx, p.proof.After.Commit, func(tree *git.Repo) error { return each.apply(ctx, tree, p.proof.Before.Commit) }, each.undone...)
	if err != nil {
		return err
	}
	defer v.discard()
	if v.unbuilt == "" {
		err = p.try(ctx, v, each)
	} else {
		p.say("control: %s", v.unbuilt)
	}
	for _, c := range p.claims {
		a := each.of(&c.Experiments)
		if a.Problem = cmp.Or(v.unbuilt, a.Problem); each.onlyAgainst && (!a.Fired() || c.InTests) {
			*a = triage.Attempts{}
		}
	}
	return err
}

// aim finds a claim's code in a variant of the later commit.
func (p *prover) aim(ctx context.Context, v *revision, c *claim) (*subject, error) {
	s, err := v.aim(ctx, c.race)
	if err == nil {
		s.usual = p.slowest
	}
	return s, err
}

// try runs each claim under its plan, and those with none in plain runs that they share. Then it searches.
func (p *prover) try(ctx context.Context, v *revision, each control) (err error) {
	subjects := map[*claim]*subject{}
	for _, c := range p.claims {
		if subjects[c], err = p.aim(ctx, v, c); err == nil && c.plan != nil {
			*each.of(&c.Experiments), err = p.underPlan(ctx, subjects[c], c)
		}
		if err != nil {
			return err
		}
	}
	if each.settled != nil {
		err = p.runPlainly(ctx, v, each, subjects)
	}
	for _, c := range p.claims {
		if a := each.of(&c.Experiments); err == nil && each.search && c.CanBePaused() && !a.Fired() {
			p.say("%s: trying to make %s fire", each.name, c.Title)
			err = p.searchFor(ctx, subjects[c], each.name, a)
		}
	}
	// The pauses for one race may be what another needs.
	for _, c := range p.claims {
		if each.search {
			subjects[c].creditSighting(each.of(&c.Experiments))
		}
	}
	return err
}

// runPlainly runs the whole command, as the trials did, so that their rate holds for it.
func (p *prover) runPlainly(ctx context.Context, v *revision, each control, subjects map[*claim]*subject) error {
	open, told := slices.DeleteFunc(slices.Clone(p.claims), func(c *claim) bool { return c.plan != nil }), time.Now()
	for n := 1; n <= p.Runs && len(open) > 0; n++ {
		verdict, err := Run(ctx, v.Options)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		problem := ""
		if i := slices.IndexFunc(verdict.Reasons, func(r triage.Reason) bool {
			_, spoils := commandOutcomes[r.Code]
			return spoils
		}); i >= 0 {
			problem = printable.Line(verdict.Reasons[i].Message)
		}
		var conflicts []parsers.Conflict
		for _, finding := range verdict.Findings {
			conflicts = append(conflicts, finding.Conflict)
		}
		open = slices.DeleteFunc(open, func(c *claim) bool {
			a := each.of(&c.Experiments)
			if p.sift(subjects[c], conflicts, a) {
				a.Hits.Hits, a.Runs = a.Hits.Hits+1, a.Runs+1
			} else if a.Problem = cmp.Or(a.Problem, problem); problem == "" {
				a.Runs++
			}
			return each.settled(c, *a) || a.Runs == 0 && (n >= maxHangs || hasReason(verdict, triage.CodeBuildFailed))
		})
		if time.Since(told) > progressEvery {
			told = time.Now()
			p.say("%s: %d runs done", each.name, n)
		}
	}
	return nil
}
