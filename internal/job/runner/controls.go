package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/triage"
)

// runControls asks of a change that looks like a fix whether its sleeps or its tests made the runs clean.
func (p *prover) runControls(ctx context.Context) (err error) {
	change := &p.proof.Change
	if len(p.withoutSleeps) > 0 {
		p.say("the change adds sleeps, so the fix is tried without them")
		change.WithoutSleeps, err = p.control(ctx, p.proof.After.Commit, func(tree *git.Repo) error {
			for name, text := range p.withoutSleeps {
				if err := os.WriteFile(filepath.Join(tree.Root, name), text, 0o644); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if _, outside := p.proof.OutsideTests(); err == nil && outside && len(p.changedTests) > 0 {
		p.say("the change alters tests, so they are tried on the earlier code")
		change.LaterTests, err = p.control(ctx, p.proof.Before.Commit, func(tree *git.Repo) error {
			for _, name := range p.changedTests {
				if err := tree.RestorePath(ctx, p.proof.After.Commit, name); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return err
}

// control runs the command on an edited commit, up to the first run that does not pass.
func (p *prover) control(ctx context.Context, commit string, edit func(*git.Repo) error) (triage.Control, error) {
	tree, remove, err := p.repo.Worktree(ctx, commit)
	if err != nil {
		return triage.Undecided, err
	}
	defer remove()
	if err := edit(tree); err != nil {
		return triage.Undecided, err
	}
	options, err := p.setUp(ctx, &side{name: "control", ProofSide: &triage.ProofSide{Commit: commit}}, tree)
	if err != nil {
		// Nobody wrote this mix of two commits, so it need not build.
		p.say("control: it does not build, which is not held against the change")
		return triage.Undecided, ctx.Err()
	}
	for range p.Runs {
		options.Timeout = p.timeout()
		verdict, err := Run(ctx, options)
		if err != nil || ctx.Err() != nil {
			return triage.Undecided, err
		}
		if seen := (triage.Proof{Target: p.Target}); seen.Hits(seen.Note(verdict)) > 0 {
			return triage.Reproduced, nil
		}
		if verdict.Result != triage.Passed {
			return triage.Undecided, nil
		}
	}
	return triage.Clean, nil
}
