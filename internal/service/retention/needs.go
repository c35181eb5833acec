package retention

import (
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// needs says which of a project's runs something rests on, as of one transaction. Clusters, proofs and
// diagnoses refer only to runs with reports, and quiet runs are counted as they arrive.
type needs struct {
	tx        *store.Tx
	project   triage.Project
	cutoff    time.Time
	active    activePulls
	baselines map[job][]triage.Run
}

type job struct{ name, detector string }

// removableWith returns the runs of a run's commit if all of them can go, and else none.
func (n *needs) removableWith(run triage.Run) (runs []triage.Run, err error) {
	if runs = []triage.Run{run}; run.Commit != "" {
		if runs, err = n.tx.CommitRuns(n.project, run.Commit); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(runs, func(run triage.Run) bool { return !run.Clean() || !run.ReceivedAt.Before(n.cutoff) }) {
		return nil, nil
	}
	for _, run := range runs {
		for _, needed := range []func(triage.Run) (bool, error){n.byPull, n.byBaseline, n.byPolicy, n.byProof} {
			if yes, err := needed(run); yes || err != nil {
				return nil, err
			}
		}
	}
	return runs, nil
}

func (n *needs) byPull(run triage.Run) (bool, error) {
	if n.active.commits[triage.Abbreviate(run.Commit)] || n.active.numbers[run.PR] {
		return true, nil
	}
	// It may have been opened again since the pass began.
	_, open, err := n.tx.OpenPull(n.project, run.PR)
	return open, err
}

func (n *needs) byBaseline(run triage.Run) (_ bool, err error) {
	if !run.OnDefaultBranch(n.project) {
		return false, nil
	}
	its := job{run.Job, run.Detector}
	if _, known := n.baselines[its]; !known {
		n.baselines[its], err = baselines.InUse(n.tx, n.project, run.Job, run.Detector)
	}
	return slices.ContainsFunc(n.baselines[its], func(baseline triage.Run) bool { return baseline.ID == run.ID }), err
}

// byPolicy keeps the runs that brought the policy and CODEOWNERS. The former's rules are those that forks may use.
func (n *needs) byPolicy(run triage.Run) (bool, error) {
	policy, err := n.tx.Policy(n.project)
	owners, failure := n.tx.Codeowners(n.project)
	return policy.Run == run.ID || owners.Run == run.ID, errors.Join(err, failure)
}

// byProof keeps the runs whose packets show a proof. The proof itself has records and logs of its own.
func (n *needs) byProof(run triage.Run) (bool, error) {
	proofs, err := n.tx.RunProofs(run)
	return len(proofs) > 0, err
}

// activePulls are the pull requests that GitHub says are open, or that have a recent run.
type activePulls struct {
	numbers map[int]bool
	// commits are their heads and their bases.
	commits map[string]bool
}

func newActivePulls() activePulls { return activePulls{map[int]bool{}, map[string]bool{}} }

func (a activePulls) addCommit(commit string) {
	if commit != "" {
		a.commits[triage.Abbreviate(commit)] = true
	}
}

func (a activePulls) addOpen(tx *store.Tx, project triage.Project) error {
	pulls, err := tx.OpenPulls(project)
	for _, pull := range pulls {
		a.addCommit(pull.Head)
		latest, failure := tx.PullRuns(project, pull.Number, 1)
		for _, run := range latest {
			err = errors.Join(err, a.add(tx, run))
		}
		err = errors.Join(err, failure)
	}
	return err
}

// add takes a run that is recent, or the latest of an open pull request.
func (a activePulls) add(tx *store.Tx, run triage.Run) error {
	if run.PR == 0 {
		return nil
	}
	a.numbers[run.PR] = true
	record, err := tx.Record(run.ID)
	if record != nil {
		a.addCommit(record.BaseCommit)
	}
	return err
}
