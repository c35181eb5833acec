package ingest

import (
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// CommitVerdict returns the verdict over all runs of a commit, under the default branch's policy.
func CommitVerdict(tx *store.Tx, project triage.Project, commit string) (triage.CommitVerdict, error) {
	runs, err := tx.CommitRuns(project, commit)
	if err != nil {
		return triage.CommitVerdict{}, err
	}
	kept, err := keptPolicy(tx, project)
	if err != nil {
		return triage.CommitVerdict{}, err
	}
	changed, err := changedPaths(tx, project, commit, runs)
	if err != nil {
		return triage.CommitVerdict{}, err
	}
	known := triage.CommitEvidence{Commit: commit, Runs: runs, Required: triage.RequiredJobs(kept.RequiredJobs, changed)}
	_, known.Removed = tx.RemovedCommit(project, commit)
	if known.Unmapped, err = unmappedRuns(tx, runs); err != nil {
		return triage.CommitVerdict{}, err
	}
	if known.Awaited, err = tx.AwaitedWorkflows(project, commit); err != nil {
		return triage.CommitVerdict{}, err
	}
	return triage.DecideCommit(known), nil
}

// unmappedRuns reads no record of a commit whose runs all passed, since none of them needs replacing.
func unmappedRuns(tx *store.Tx, runs []triage.Run) (map[triage.ID]bool, error) {
	unmapped := map[triage.ID]bool{}
	if !slices.ContainsFunc(runs, func(run triage.Run) bool { return run.Result != triage.Passed }) {
		return unmapped, nil
	}
	for _, run := range runs {
		record, err := tx.Record(run.ID)
		if err != nil {
			return nil, err
		}
		unmapped[run.ID] = record == nil || record.Change == nil
	}
	return unmapped, nil
}

// changedPaths is GitHub's list, or else joins what the records say, leaving out a fork's. It is nil,
// and so unknown, when none of them names a path.
func changedPaths(tx *store.Tx, project triage.Project, commit string, runs []triage.Run) ([]string, error) {
	changed, err := tx.ChangedPaths(project, commit)
	if err != nil || changed != nil {
		return changed, err
	}
	for _, run := range runs {
		record, err := tx.Record(run.ID)
		if err != nil {
			return nil, err
		}
		if record != nil && !run.Trust.Untrusted() {
			changed = append(changed, record.ChangedPaths...)
		}
	}
	return changed, nil
}

// keptPolicy gives a value that is shared, and must not be changed.
func keptPolicy(tx *store.Tx, project triage.Project) (*policy.File, error) {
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
