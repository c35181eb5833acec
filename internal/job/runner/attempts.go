package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// race is a conflict to be tried on other commits.
type race struct {
	conflict parsers.Conflict
	// plan may be nil.
	plan *triage.Plan
	// tests are those that the job's own run showed it in, beside any that its stacks name.
	tests []string
	// commit is the one whose lines both name, or "" for the working tree.
	commit string
}

// outcome is how one run of a race's tests ended.
type outcome int

const (
	fired outcome = iota
	clean
	// testFailed ran to its end without the race. Pauses fail the timing assertions of sound code too.
	testFailed
	// aborted crashed or hung.
	aborted
	// notApplied ran none of the race's tests, or could not place or did not reach a pause.
	notApplied
	unbuilt
)

// attempt is one run of a race's tests, in a fresh process.
type attempt struct {
	outcome outcome
	// detail words any outcome but fired and clean.
	detail string
	// conflict is the report, if the race fired.
	conflict parsers.Conflict
	result   schedule.Result
}

// missed is true for a run that had its chance to show the race, and did not.
func (a attempt) missed() bool { return a.outcome == clean || a.outcome == testFailed }

// unreached is true for a run whose tests ended without coming to a pause.
func (a attempt) unreached() bool { return a.outcome == notApplied && a.result.Hooked }

// subject is one race at one revision.
type subject struct {
	revision *revision
	trail    *diff.Trail
	// conflict has its lines as they are here.
	conflict parsers.Conflict
	// program is nil if none can be run by itself. Each attempt then runs the whole command.
	program schedule.Program
	// tests are those of a plain attempt. renamed is true once the named ones are known not to be here.
	tests   []string
	renamed bool
	// usual is the longest that a plain run has taken. Set from another revision, it bounds the first run too.
	usual time.Duration
	// loosely has a pause whose statement was reworded go to the one that stands in its place.
	loosely bool
	// found is the plan of a search here, which needs no carrying.
	found *triage.Plan
}

// aim finds a race's code and its test program in the revision.
func (v *revision) aim(ctx context.Context, of race) (*subject, error) {
	trail, err := diff.Follow(ctx, v.origin, of.commit, v.commit)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	trail.Keep(v.same)
	s := &subject{revision: v, trail: trail, tests: append(testsOf(of.conflict), of.tests...)}
	s.conflict = triage.MapFrames(of.conflict, s.carryFrame)
	name := of.conflict.Package
	if of.plan != nil {
		name, s.tests = of.plan.Program, of.plan.Tests
	}
	if of.conflict.Detector != parsers.Loom && of.conflict.Detector != parsers.Stress {
		s.program = s.programNamed(name)
	}
	return s, nil
}

// attempt runs the race's tests once, under a plan or, with nil, plainly.
func (s *subject) attempt(ctx context.Context, plan *triage.Plan) (attempt, error) {
	switch v := s.revision; {
	case s.program == nil && v.unbuilt != "":
		return attempt{outcome: unbuilt, detail: v.unbuilt}, nil
	case s.program == nil && len(v.programs) > 0 && v.endedBefore(s.conflict):
		return attempt{outcome: unbuilt, detail: fmt.Sprintf("the command exited with status %d before it started the race's program", v.record.ExitCode)}, nil
	case s.program == nil && len(v.programs) > 0 && s.conflict.Detector != parsers.Loom && s.conflict.Detector != parsers.Stress:
		return attempt{outcome: notApplied, detail: "the command runs no test of the race's code"}, nil
	case s.program == nil && plan != nil && len(plan.Pauses) > 0:
		return attempt{outcome: notApplied, detail: "the command starts no test program that can be paused"}, nil
	case s.program == nil:
		return s.attemptCommand(ctx)
	}
	carried := s.carryPlan(cmp.Or(plan, &triage.Plan{Tests: s.tests}))
	limit := cmp.Or(s.revision.Timeout, firstTimeout)
	if s.usual > 0 && !s.renamed {
		limit = schedule.Limit(carried, 2*s.usual)
	}
	result, err := s.program.Run(ctx, carried, limit)
	if ctx.Err() != nil {
		return attempt{}, ctx.Err()
	} else if err != nil {
		return attempt{outcome: notApplied, detail: err.Error()}, nil //nolint:nilerr // a commit on which the plan cannot run is an outcome
	}
	s.revision.seen = append(s.revision.seen, result.Conflicts...)
	a := s.judge(carried, result)
	if a.outcome == notApplied && len(result.Unplaced) == 0 && len(carried.Tests) > 0 && !s.ranTests(carried, result) {
		s.renamed = true
		return s.attempt(ctx, plan)
	}
	if a.outcome == fired || a.missed() {
		s.usual = max(s.usual, result.Duration)
	}
	return a, nil
}

func (s *subject) judge(plan triage.Plan, result schedule.Result) attempt {
	a := s.find(result.Conflicts)
	if a.result = result; a.outcome != clean {
		return a
	}
	unreached := -1
	for i := range plan.Pauses {
		if !result.Applied(i) {
			unreached = i
		}
	}
	switch {
	case len(result.Unplaced) > 0:
		a.outcome, a.detail = notApplied, fmt.Sprintf("%s has nothing like `%s`", result.Unplaced[0].Function, result.Unplaced[0].Statement)
	case result.Crashed:
		a.outcome, a.detail = aborted, s.program.Name()+" crashed"
	case len(result.Hung) > 0:
		a.outcome, a.detail = aborted, result.Hung[0]+" hung"
	case !s.ranTests(plan, result):
		a.outcome, a.detail = notApplied, "no test of "+s.program.Name()+" ran"
	case unreached >= 0:
		a.outcome, a.detail = notApplied, fmt.Sprintf("no test reached `%s` in %s", plan.Pauses[unreached].At.Statement, plan.Pauses[unreached].At.Function)
	case len(result.Failed) > 0:
		a.outcome, a.detail = testFailed, result.Failed[0]+" failed"
	}
	return a
}

// ranTests does not take a Go package's init or TestMain for a test.
func (s *subject) ranTests(plan triage.Plan, result schedule.Result) bool {
	named := s.conflict.Detector.Info().Family == parsers.GoRace && len(plan.Tests) > 0 && strings.HasPrefix(plan.Tests[0], "Test")
	return result.Hooked && (!named || slices.ContainsFunc(result.Trace, func(e schedule.Event) bool { return len(e.Tests) > 0 }))
}

// find gives fired or clean, unless the reports show that the command did not test the worktree at all.
func (s *subject) find(conflicts []parsers.Conflict) attempt {
	for _, conflict := range conflicts {
		if !triage.SameRace(s.conflict, conflict) {
			continue
		}
		below := func(root string) bool {
			return slices.ContainsFunc(framesOf(conflict), func(f parsers.Frame) bool {
				return !frames.IsRuntime(f) && !frames.IsDependency(f) && strings.HasPrefix(f.File, frames.ToSlash(root)+"/")
			})
		}
		if below(s.revision.origin.Root) && !below(s.revision.root) {
			return attempt{outcome: unbuilt, detail: "the command ran a program that was built from your checkout, and not from this commit"}
		}
		return attempt{outcome: fired, conflict: conflict}
	}
	return attempt{outcome: clean}
}

// hasShown reports whether any run of the revision has shown the race, for whatever it was made.
func (s *subject) hasShown() bool { return s.find(s.revision.seen).outcome == fired }

// attemptCommand is for Loom's models, stress tests, and programs that racedesk cannot start again.
func (s *subject) attemptCommand(ctx context.Context) (attempt, error) {
	if err := s.revision.claimCargoTarget(); err != nil {
		return attempt{}, err
	}
	verdict, err := Run(ctx, s.revision.Options)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return attempt{}, err
	}
	var result schedule.Result
	for _, finding := range verdict.Findings {
		result.Conflicts = append(result.Conflicts, finding.Conflict)
	}
	result.Duration = time.Duration(verdict.Record.DurationMS) * time.Millisecond
	s.revision.seen = append(s.revision.seen, result.Conflicts...)
	a := s.find(result.Conflicts)
	a.result = result
	for _, reason := range verdict.Reasons {
		if how, decides := commandOutcomes[reason.Code]; decides && a.missed() {
			a.outcome, a.detail = how, printable.Line(reason.Message)
		}
	}
	// Loom leaves a model at its first failure, and cargo a command at the first target that has one.
	if s.conflict.Detector == parsers.Loom && a.missed() && verdict.Result == triage.Failed && !slices.Contains(verdict.Record.TestsPassed, s.conflict.Test) {
		a.outcome, a.detail = aborted, "the command failed in another way, and "+s.conflict.Test+" was not seen to pass"
	}
	return a, nil
}

var commandOutcomes = map[triage.Code]outcome{
	triage.CodeBuildFailed: unbuilt, triage.CodeNotInstrumented: notApplied, triage.CodeNothingRan: notApplied,
	triage.CodeTimeout: aborted, triage.CodeCrashed: aborted, triage.CodeMarkerMissing: aborted, triage.CodeTestFailed: testFailed,
}

// search looks for a plan under which the race fires here. It gives none where nothing can be paused.
func (s *subject) search(ctx context.Context, budget time.Duration, progress func(schedule.Search)) (schedule.Search, error) {
	if s.program == nil {
		return schedule.Search{}, nil
	}
	found, err := schedule.Reproduce(ctx, recognising{s.program, s}, schedule.Target{Conflict: s.conflict, Tests: s.tests, Budget: budget, Progress: progress})
	if errors.Is(err, schedule.ErrNoSites) || errors.Is(err, schedule.ErrNoHooks) {
		err = nil
	}
	s.found = found.Plan
	return found, err
}

// recognising is a program whose reports of the race have its fingerprint, whatever its functions are called here.
type recognising struct {
	schedule.Program
	subject *subject
}

func (p recognising) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (schedule.Result, error) {
	result, err := p.Program.Run(ctx, plan, limit)
	p.subject.revision.seen = append(p.subject.revision.seen, result.Conflicts...)
	for i, conflict := range result.Conflicts {
		if wanted := p.subject.conflict; triage.Fingerprint(conflict) != triage.Fingerprint(wanted) && triage.SameRace(wanted, conflict) {
			result.Conflicts[i] = wanted
		}
	}
	return result, err
}
