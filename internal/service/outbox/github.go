package outbox

import (
	"errors"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// RunAdded has GitHub told of a run, in the run's own transaction.
func RunAdded(tx *store.Tx, project triage.Project, run triage.Run) error {
	switch {
	case !tx.OnGitHub(project):
		return nil
	case run.PR != 0:
		return tx.EnqueuePull(project, run.PR)
	case triage.IsCommitHash(run.Commit):
		return tx.Enqueue(project, store.DeliverCommit, strings.ToLower(run.Commit), nil)
	}
	return nil
}

// VerdictChanged is RunAdded for a run that was judged again. It leaves alone what can no longer be merged, or
// one new suppression would use up the rate limit on old commits.
func VerdictChanged(tx *store.Tx, project triage.Project, run triage.Run) error {
	err := updateOpenPulls(tx, project, func(pull store.OpenPull) bool {
		return pull.Number == run.PR || triage.SameCommit(pull.Head, run.Commit)
	})
	if run.Trust == triage.Queued && time.Since(run.ReceivedAt) < 24*time.Hour {
		err = errors.Join(err, RunAdded(tx, project, run))
	}
	return err
}

func updateOpenPulls(tx *store.Tx, project triage.Project, affected func(store.OpenPull) bool) error {
	pulls, err := tx.OpenPulls(project)
	for _, pull := range pulls {
		if affected(pull) {
			err = errors.Join(err, tx.EnqueuePull(project, pull.Number))
		}
	}
	return err
}

// ProofAdded has the open pull requests show a proof of their head, or of themselves.
func ProofAdded(tx *store.Tx, project triage.Project, proof triage.StoredProof) error {
	return VerdictChanged(tx, project, triage.Run{Origin: triage.Origin{Commit: proof.Commit, PR: proof.PR}})
}

// PolicyChanged updates the open pull requests, of which another policy may require other jobs.
func PolicyChanged(tx *store.Tx, project triage.Project) error {
	return updateOpenPulls(tx, project, func(pull store.OpenPull) bool { return pull.Comment != 0 })
}
