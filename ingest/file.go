package ingest

import (
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// filingSteps run in order in the upload's one transaction. Whatever must be stored with a run, or
// not at all, belongs here. They may be undone and run again, on a fresh copy of the intake.
var filingSteps = []func(*intake, *store.Tx) error{
	(*intake).ensureProject,
	// A retry may have overtaken the upload since it was first looked for.
	(*intake).findRepeat,
	(*intake).addRun,
	(*intake).saveEquivalenceHash,
	(*intake).learnHistory,
	(*intake).keepCodeowners,
	(*intake).joinClusters,
	(*intake).applyProofs,
	(*intake).keepPolicy,
	(*intake).followRules,
	(*intake).countHits,
}

// keepLogs comes before the transaction, so a stored run never lacks a log. A crash between the two
// leaves a file that nothing refers to, which the retry takes over or the sweep removes.
func (in *intake) keepLogs() error {
	var keeping errgroup.Group
	keeping.SetLimit(syncsAtOnce)
	for _, writer := range in.writers {
		keeping.Go(writer.Keep)
	}
	return in.withdrawLogs(keeping.Wait())
}

// withdrawLogs passes on how storing the upload went. After damage nobody knows what was committed.
func (in *intake) withdrawLogs(failure error) error {
	if failure != nil && store.Damaged(failure) == "" {
		for _, writer := range in.writers {
			writer.Withdraw()
		}
	}
	return failure
}

// syncsAtOnce lets the file system join the syncs of an upload with many logs.
const syncsAtOnce = 8

func (in *intake) file() error {
	var filed intake
	var outcome error
	err := in.filing.update(func(tx *store.Tx) error {
		filed = *in
		// A repeat is found before anything is written, so it need not undo the rest of its group.
		if outcome = filed.fileIn(tx); errors.Is(outcome, errRepeat) {
			return nil
		}
		return outcome
	})
	if err != nil {
		return in.withdrawLogs(err)
	}
	in.run = filed.run
	return outcome
}

func (in *intake) fileIn(tx *store.Tx) error {
	for _, step := range filingSteps {
		if err := step(in, tx); err != nil {
			return err
		}
	}
	return nil
}

// noteFiled follows the transaction that refers to the logs.
func (in *intake) noteFiled() error {
	for _, writer := range in.writers {
		writer.Filed()
	}
	return nil
}

func (in *intake) ensureProject(tx *store.Tx) (err error) {
	in.project, err = tx.EnsureProject(in.project.Name, in.run.ReceivedAt)
	return err
}

func (in *intake) addRun(tx *store.Tx) error {
	if err := tx.AddRun(in.project, &in.run, in.digest); err != nil {
		return err
	}
	if in.record != nil {
		// The repository's facts have places of their own, and would otherwise be stored again with every run.
		record := *in.record
		record.Repository = nil
		if err := tx.SaveRecord(in.run.ID, record); err != nil {
			return err
		}
	}
	return tx.SaveVerdictInputs(in.run.ID, in.grounds)
}

// keepPolicy lets no rerun of an old commit bring an old policy back. A run with no policy leaves the
// kept one alone, since a job that merely failed to send it must not switch it off.
func (in *intake) keepPolicy(tx *store.Tx) error {
	if in.policy == nil || !in.run.OnDefaultBranch(in.project) {
		return nil
	}
	kept, err := tx.Policy(in.project)
	if err != nil {
		return err
	}
	if older, err := in.isOlderThan(tx, kept.Run, kept.Commit); err != nil || older {
		return err
	}
	return tx.SavePolicy(in.project, store.Policy{Text: in.bundle.PolicyText, Run: in.run.ID, Commit: in.run.Commit})
}

// isOlderThan reports whether the run's commit came to the default branch before that of another run.
func (in *intake) isOlderThan(tx *store.Tx, run triage.ID, commit string) (bool, error) {
	other, err := arrivalOf(tx, in.project, triage.Run{ID: run, Origin: triage.Origin{Commit: commit}})
	if err != nil {
		return false, err
	}
	arrival, err := arrivalOf(tx, in.project, in.run)
	return arrival < other, err
}
