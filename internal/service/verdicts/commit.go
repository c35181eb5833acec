package verdicts

import (
	"slices"

	"github.com/racedesk/racedesk/internal/service/projects"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// OfCommit returns the verdict over all runs of a commit, under the default branch's policy.
func OfCommit(tx *store.Tx, project triage.Project, commit string) (triage.CommitVerdict, error) {
	runs, err := tx.CommitRuns(project, commit)
	if err != nil {
		return triage.CommitVerdict{}, err
	}
	kept, err := projects.Policy(tx, project)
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
