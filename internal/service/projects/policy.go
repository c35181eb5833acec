package projects

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// Policy returns the policy that the default branch last set. The value is shared, and must not be changed.
func Policy(tx *store.Tx, project triage.Project) (*policy.File, error) {
	kept, err := tx.Policy(project)
	if err != nil {
		return nil, err
	}
	parsed, err := policy.ParseKept(kept.Text)
	if err != nil {
		return nil, fmt.Errorf("the policy kept for %s: %w", project.Name, err)
	}
	return parsed, nil
}

// SetPolicy keeps the policy that came with a run, if that is the default branch's latest. So no rerun
// of an old commit brings an old policy back.
func SetPolicy(tx *store.Tx, project triage.Project, run triage.Run, text string) error {
	if !run.OnDefaultBranch(project) {
		return nil
	}
	kept, err := tx.Policy(project)
	if err != nil {
		return err
	}
	if older, err := baselines.IsOlder(tx, project, run, kept.Run, kept.Commit); err != nil || older {
		return err
	}
	if kept.Text != text {
		err = outbox.PolicyChanged(tx, project)
	}
	return errors.Join(err, tx.SavePolicy(project, store.BranchFile{Text: text, Run: run.ID, Commit: run.Commit}))
}

// Redactor redacts by a project's settings, its policy, and more patterns.
func Redactor(tx *store.Tx, project triage.Project, more ...string) (*redact.Redactor, error) {
	kept, err := Policy(tx, project)
	if err != nil {
		return nil, err
	}
	patterns := slices.Concat(project.Redact, kept.Redact, more)
	slices.Sort(patterns)
	return redact.New(slices.Compact(patterns), nil)
}
