package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/triage"
)

// flakyFactor is how many times the runs of a side may go into finding a rare failure on the earlier commit.
const flakyFactor = 4

// keepFailure keeps a later run in which tests failed with no finding. It takes the place of one that
// passed only if it counts against the change, since it cannot show which tests still run.
func (p *prover) keepFailure(trial triage.ProofRun, verdict triage.Verdict, out string) error {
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
	p.say("after: a test failed with no race, so the earlier commit is run until it does the same, at most %d more times", flakyFactor*p.Runs)
	tree, remove, err := p.repo.Worktree(ctx, before.Commit)
	if err != nil {
		return err
	}
	defer remove()
	options, err := p.setUp(ctx, before, tree)
	// Only the command's own run can show it.
	options.Plans, options.Timeout = nil, p.timeout()
	for n := 0; err == nil && n < flakyFactor*p.Runs && p.proof.MayBeFlaky(); n++ {
		var verdict triage.Verdict
		if verdict, err = Run(ctx, options); err != nil || ctx.Err() != nil || hasReason(verdict, triage.CodeTimeout) {
			break
		}
		// Its findings name the paths of another worktree, and the race's rate is known by now.
		trial := (&triage.Proof{}).Note(verdict)
		if trial.Extra = true; len(trial.Fingerprints) == 0 {
			before.Trials = append(before.Trials, trial)
		}
	}
	return err
}
