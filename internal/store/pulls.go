package store

import "github.com/racedesk/racedesk/triage"

// pullCommits has no value for as long as that run is stored.
var pullCommits = newDense("pull-commits") // project, pull request, first run of the commit -> commit

// pullListsCommit reports whether a run's commit is listed for its pull request.
func (tx *Tx) pullListsCommit(project triage.Project, run triage.Run) (bool, error) {
	for other, err := range tx.DistinctCommitRuns(project, run.Commit) {
		if err != nil || (other.PR == run.PR && pullCommits.has(tx, pullKey(project, run.PR).id(other.ID))) {
			return err == nil, err
		}
	}
	for _, commit := range pullCommits.forwards(tx, pullKey(project, run.PR)) {
		if triage.SameCommit(string(commit), run.Commit) {
			return true, nil
		}
	}
	return false, nil
}

// listPullCommit goes by a commit's first run, so that rerunning an old commit does not make it the head.
func (tx *Tx) listPullCommit(project triage.Project, run triage.Run) error {
	if run.PR == 0 || run.Commit == "" {
		return nil
	}
	if listed, err := tx.pullListsCommit(project, run); err != nil || listed {
		return err
	}
	return pullCommits.mark(tx, pullKey(project, run.PR).id(run.ID))
}

// keepPullCommit keeps a commit in its place when its first run is deleted.
func (tx *Tx) keepPullCommit(project triage.Project, run triage.Run) error {
	if k := pullKey(project, run.PR).id(run.ID); pullCommits.has(tx, k) {
		return pullCommits.put(tx, k, []byte(run.Commit))
	}
	return nil
}

// PullCommits lists the commits of a pull request that have had runs, newest first.
func (tx *Tx) PullCommits(project triage.Project, number int, page Page) (List[string], error) {
	prefix := pullKey(project, number)
	return listing[string]{
		index: pullCommits, prefix: prefix, total: len(pullCommits.ids(tx, prefix)),
		load: func(k, commit []byte) (string, error) {
			if len(commit) > 0 {
				return string(commit), nil
			}
			run, err := tx.Run(lastID(k))
			return run.Commit, err
		},
	}.page(tx, page)
}
