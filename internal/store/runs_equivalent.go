package store

import (
	"iter"

	"github.com/racedesk/racedesk/triage"
)

const equivalenceHashLength = 8

// SaveEquivalenceHash stores a hash used to skip equivalent runs of a commit. A run with none is never
// skipped, and a run loses its hash when it becomes complete or ceases to be.
func (tx *Tx) SaveEquivalenceHash(project triage.Project, run triage.Run, digest []byte) error {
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
	return runsByCommit.put(tx, prefix.id(run.ID), digest[:min(len(digest), equivalenceHashLength)])
}

// DistinctCommitRuns yields the runs of a commit, oldest first, but for each that is like an earlier
// one. So a job that is run a thousand times on one commit does not slow down the next upload.
func (tx *Tx) DistinctCommitRuns(project triage.Project, commit string) iter.Seq2[triage.Run, error] {
	return func(yield func(triage.Run, error) bool) {
		seen := map[string]bool{}
		for k, hash := range runsByCommit.forwards(tx, commitPrefix(project, commit)) {
			if len(hash) > 0 && seen[string(hash)] {
				continue
			}
			seen[string(hash)] = true
			if run, err := tx.Run(lastID(k)); (err != nil || triage.SameCommit(run.Commit, commit)) && !yield(run, err) {
				return
			}
		}
	}
}
