package store

import (
	"iter"

	"github.com/racedesk/racedesk/triage"
)

const likenessLength = 8

// SaveLikeness notes a digest of all that a later upload asks of a run of its commit. A run with none
// is like no other, and a run loses its own when it becomes complete or ceases to be.
func (tx *Tx) SaveLikeness(project triage.Project, run triage.Run, digest []byte) error {
	if run.Commit == "" {
		return nil
	}
	prefix := commitPrefix(project, run.Commit)
	for first := range runsByCommit.forwards(tx, prefix) {
		if lastID(first) == run.ID {
			// It may stay the only run of its commit, and to read one run more is cheap.
			digest = nil
		}
		break
	}
	return runsByCommit.put(tx, prefix.id(run.ID), digest[:min(len(digest), likenessLength)])
}

// DistinctCommitRuns yields the runs of a commit, oldest first, but for each that is like an earlier
// one. So a job that is run a thousand times on one commit does not slow down the next upload.
func (tx *Tx) DistinctCommitRuns(project triage.Project, commit string) iter.Seq2[triage.Run, error] {
	return func(yield func(triage.Run, error) bool) {
		seen := map[string]bool{}
		for k, likeness := range runsByCommit.forwards(tx, commitPrefix(project, commit)) {
			if len(likeness) > 0 && seen[string(likeness)] {
				continue
			}
			seen[string(likeness)] = true
			if run, err := tx.Run(lastID(k)); (err != nil || triage.SameCommit(run.Commit, commit)) && !yield(run, err) {
				return
			}
		}
	}
}
