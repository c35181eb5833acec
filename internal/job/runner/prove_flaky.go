package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// flakyFactor is how many times the runs of a side may go into finding a rare failure on the earlier commit.
const flakyFactor = 4

// keepFailure keeps a later run in which tests failed with no finding. It takes the place of one that
// passed only if it counts against the change, since it cannot show which tests still run.
func (p *prover) keepFailure(trial triage.ProofRun, verdict triage.Verdict, out string) error {
	p.failedTests = lists.Add(p.failedTests, trial.FailedTests()...)
	if p.failure.Record != nil && p.proof.FailsAsBefore(trial) {
		return nil
	}
	p.failure = verdict
	if err := os.RemoveAll(p.failureDir()); err != nil {
		return err
	}
	return os.Rename(out, p.failureDir())
}

func (p *prover) failureDir() string { return filepath.Join(p.scratch, "failure") }

// weighFailures finds out whether the tests that failed after the change are flaky without it too.
func (p *prover) weighFailures(ctx context.Context, before, after *side) (err error) {
	if p.failure.Record == nil || after.kept.Record != nil && after.kept.Result != triage.Passed {
		return nil
	}
	if p.proof.Judge(before.kept, after.kept); ctx.Err() == nil && p.proof.MayBeFlaky() {
		err = p.lookForFailures(ctx, before)
	}
	if p.proof.Judge(before.kept, after.kept); err != nil || p.proof.After.Failures == 0 {
		return err
	}
	return p.keepRun(after, p.failure, p.failureDir())
}

func (p *prover) lookForFailures(ctx context.Context, before *side) error {
	// A race that always fires leaves no run without it. On one processor it is still there, but seldom has an effect.
	serial := p.proof.SeldomRaceFree() && before.kept.Record.Detector == string(parsers.GoRace) && !p.setsProcessors(ctx)
	if !serial && !p.proof.EverRaceFree() {
		return nil
	}
	p.say("after: a test failed with no race, so the earlier commit is run until it does the same, at most %d more times", flakyFactor*p.Runs)
	tree, remove, err := p.repo.Worktree(ctx, before.Commit)
	if err != nil {
		return err
	}
	defer remove()
	options, err := p.setUp(ctx, before, tree)
	// Only the command's own run can show it.
	options.Plans, options.Timeout = nil, p.timeout()
	if env := probe.Env(options.Env); serial {
		options.Env, p.doubted = env.With("GOMAXPROCS", "1").With("GORACE", probe.AppendOption(env.Get("GORACE"), "report_bugs", "0")), p.failedTests
	}
	for n := 0; err == nil && n < flakyFactor*p.Runs && p.proof.MayBeFlaky(); n++ {
		var verdict triage.Verdict
		if verdict, err = Run(ctx, options); err != nil || ctx.Err() != nil || hasReason(verdict, triage.CodeTimeout) {
			break
		}
		// Its findings name the paths of another worktree, and the race's rate is known by now.
		trial := (&triage.Proof{}).Note(verdict)
		if serial {
			trial = triage.SerialRun(verdict)
		}
		if trial.Extra = true; len(trial.Fingerprints) == 0 {
			before.Trials = append(before.Trials, trial)
		}
	}
	return err
}

var processorSetting = lazyregexp.New(`(?:^|[\s"'=])--?(?:test\.)?cpu\b|GOMAXPROCS\s*[(:?=]+\s*([-\w]*)`)

// setsProcessors reports whether the tests may choose their own number of processors. A run that is meant
// for one would then still have the race's effects, and make a lost update look like a flake.
func (p *prover) setsProcessors(ctx context.Context) bool {
	sets := func(text string) bool {
		return slices.ContainsFunc(processorSetting.FindAllStringSubmatch(text, -1), func(match []string) bool {
			return !slices.Contains([]string{"-1", "0", "1"}, match[1])
		})
	}
	tree, remove, err := p.repo.Worktree(ctx, p.proof.Before.Commit)
	if err != nil {
		return true
	}
	defer remove()
	if p.carryBack(ctx, tree) != nil || slices.ContainsFunc(p.Each.Command, sets) || sets(probe.Env(p.Each.Env).Get("GOFLAGS")) {
		return true
	}
	names, err := tree.Files(ctx)
	return err != nil || slices.ContainsFunc(names, func(name string) bool {
		if !p.startsTests(name) && (syntax.LanguageOf(name) != syntax.Go || strings.Contains("/"+name, "/vendor/")) {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(tree.Root, name))
		return sets(string(text))
	})
}

// sureFailures before enoughPasses, under one plan, are no luck for a test that passes four runs in five.
const sureFailures, enoughPasses = 8, 3

// failsInGap words a doubted test that nearly always fails when a thread is held before one of the changed statements.
// Its failure is then no flake, but the race's effect, which has outlived a repair that is half done.
func (p *prover) failsInGap(ctx context.Context, s *subject, changed []*schedule.Site) (string, error) {
	for _, test := range p.doubted {
		for _, plan := range schedule.Gaps(s.program, s.conflict, changed, []string{test}) {
			failed, passed := 0, 0
			for failed < sureFailures && passed < enoughPasses {
				result, err := s.program.Run(ctx, plan, schedule.Limit(plan, p.slowest))
				if err != nil {
					return "", err
				}
				if slices.Contains(result.Failed, test) {
					failed++
				} else {
					passed++
				}
			}
			if at := plan.Pauses[0].At; failed == sureFailures {
				return fmt.Sprintf("%s fails when a thread is held at %s:%d", test, at.File, at.Line), nil
			}
		}
	}
	return "", nil
}
