package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// A hunt gets as many runs as a side does, within these bounds.
const leastHuntRuns, mostHuntRuns = 40, 100

// hunt looks on the earlier commit for a race that no plain run has shown, first in the code that the change edits.
func (p *prover) hunt(ctx context.Context, s *side, options Options) error {
	_, hopeless := p.proof.Change.Objection()
	if s.failed > 0 || hopeless || p.Runs < triage.FewestRuns || len(s.Trials) < p.Runs || len(options.Plans) > 0 ||
		!slices.Contains([]string{string(parsers.GoRace), string(parsers.TSan)}, s.kept.Record.Detector) {
		return nil
	}
	p.say("%s: no plain run showed a race to fix, so the changed code is hunted", s.name)
	options.Timeout, options.Progress = p.timeout(), p.Each.Progress
	options.Hunt = &HuntOptions{
		Runs: min(max(p.Runs, leastHuntRuns), mostHuntRuns), Budget: p.Budget,
		aim: func(place triage.Place) bool { return place.Package == "" && p.edits(place.File, place.Line) },
	}
	verdict, err := Run(ctx, options)
	if err != nil || ctx.Err() != nil || len(verdict.Findings) == 0 || verdict.Record.Schedules == nil {
		return err
	}
	trial := p.note(verdict)
	trial.Hunt = true
	s.Trials = append(s.Trials, trial)
	// A hunt also finds races that the change was never meant to mend.
	near := slices.DeleteFunc(slices.Clone(verdict.Findings), func(finding triage.Finding) bool {
		return p.Target == "" && !slices.ContainsFunc(finding.Conflict.Accesses, func(access parsers.Access) bool {
			return slices.ContainsFunc(access.Stack, func(f parsers.Frame) bool { return p.edits(verdict.Checkout.RepositoryPath(f), f.Line) })
		})
	})
	for i, f := range p.proof.Findings {
		aimed := len(near) == 0 || slices.ContainsFunc(near, func(finding triage.Finding) bool { return finding.Fingerprint == f.Fingerprint })
		p.proof.Findings[i].Hunted = aimed && slices.Contains(trial.Fingerprints, f.Fingerprint)
	}
	p.hunted = verdict.Record.Schedules.Plans
	return p.keepRun(s, verdict, options.Out)
}

// findPlans gives a plan to each finding that has one already or is too rare without, and measures it on fresh runs.
func (p *prover) findPlans(ctx context.Context) error {
	var given []triage.Plan
	for _, path := range p.Each.Plans {
		plan, err := ReadPlan(path)
		if err != nil {
			return err
		}
		given = append(given, plan)
	}
	var wanting []*claim
	for _, c := range p.claims {
		if i := slices.IndexFunc(given, func(plan triage.Plan) bool { return cmp.Or(plan.Fingerprint, c.Fingerprint) == c.Fingerprint }); i >= 0 {
			c.plan = &given[i]
		}
		if c.CanBePaused() && (c.plan != nil || p.proof.LuckOf(*c.ProofFinding) > triage.MaxLuck) {
			wanting = append(wanting, c)
		}
	}
	if len(wanting) == 0 {
		return nil
	}
	v, err := p.open(ctx, p.proof.Before.Commit, func(tree *git.Repo) error { return p.carryBack(ctx, tree) })
	if err != nil {
		return err
	}
	defer v.discard()
	for _, c := range wanting {
		if err := p.findPlan(ctx, v, c); err != nil {
			return err
		}
	}
	return nil
}

func (p *prover) findPlan(ctx context.Context, v *revision, c *claim) error {
	s, err := v.aim(ctx, c.race)
	if err != nil {
		return err
	}
	if c.plan == nil {
		p.say("before: %s is too rare for plain runs, so a plan is searched for", c.Title)
		found, err := s.search(ctx, p.Budget, p.searching("before"))
		if c.plan = found.Plan; err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(p.hunted, func(plan triage.Plan) bool { return plan.Fingerprint == c.Fingerprint }); c.plan == nil && i >= 0 {
		c.plan = &p.hunted[i]
	}
	if c.plan == nil {
		return nil
	}
	c.runs = p.plannedRuns(c.plan.Rate)
	rate, err := p.underPlan(ctx, s, c)
	if err != nil || rate.Hits.Hits == 0 {
		c.plan = nil
		return err
	}
	p.say("before: under a plan it fired in %s", rate.Hits)
	c.Experiments.Before = rate.Hits
	return p.savePlan(*c.plan)
}

// plannedRuns is how often a plan that fires at the given rate is run on each version of the code.
func (p *prover) plannedRuns(rate triage.Hits) int {
	runs := min(max(p.Runs, schedule.LeastRuns), enoughRuns)
	if rate.Hits > 0 {
		runs = max(runs, min(2*triage.RunsNeeded(rate.Hits, rate.Runs), max(p.Runs, enoughRuns)))
	}
	return runs
}

// savePlan puts a plan into the proof's folder, unless the user's own lies there.
func (p *prover) savePlan(plan triage.Plan) error {
	path := filepath.Join(p.Each.Out, plan.FileName())
	if slices.Contains(p.Each.Plans, path) || plan.Fingerprint == "" {
		return nil
	}
	return atomicfile.Write(path, evidence.PlanText(plan))
}
