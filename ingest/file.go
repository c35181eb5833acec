package ingest

import (
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
)

// filingSteps run in order in the upload's one transaction. Whatever must be stored with a run, or
// not at all, belongs here. They may be undone and run again, on a fresh copy of the intake.
var filingSteps = []func(*intake, *store.Tx) error{
	(*intake).ensureProject,
	// A retry may have overtaken the upload since it was first looked for.
	(*intake).findRepeat,
	(*intake).addRun,
	(*intake).learnHistory,
	(*intake).keepCodeowners,
	(*intake).joinClusters,
	(*intake).noteNames,
	(*intake).applyProofs,
	(*intake).followBaselines,
	(*intake).keepPolicy,
	(*intake).WatchRules,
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
	in.Run = filed.Run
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
	in.Project, err = tx.EnsureProject(in.Project.Name, in.Run.ReceivedAt)
	return err
}

func (in *intake) addRun(tx *store.Tx) error { return in.Save(tx, in.digest) }

func (in *intake) followBaselines(tx *store.Tx) error {
	return baselines.Follow(tx, in.Project, in.Run, in.Record)
}

// keepPolicy leaves the kept policy alone for a run with none, since a job that merely failed to send
// it must not switch it off.
func (in *intake) keepPolicy(tx *store.Tx) error {
	if in.policy == nil {
		return nil
	}
	return projects.SetPolicy(tx, in.Project, in.Run, in.bundle.PolicyText)
}

// countHits tells the registry what the run showed of its rules.
func (in *intake) countHits(tx *store.Tx) error {
	if in.Run.Trust.Untrusted() {
		return nil
	}
	seen := registry.Observation{Run: in.Run, Record: in.Record, Rules: in.Inputs.Rules[len(in.Inputs.Rules)-in.Inputs.Registered:]}
	for _, log := range in.Record.Explain(in.Logs) {
		seen.NativeHits = append(seen.NativeHits, log.Summary.SuppressionHits...)
		for _, report := range log.Reports {
			seen.Findings = append(seen.Findings, report.Subject(in.Run.Job))
		}
	}
	rules, err := registry.Open(tx, in.Project, in.Run.ReceivedAt)
	if err != nil {
		return err
	}
	return rules.Observe(seen)
}
