package store

import "github.com/racedesk/racedesk/triage"

// awaitingBase lists only runs that reported a race, and those are never deleted.
var awaitingBase = newBucket("awaiting-base") // project, base commit, run

// AwaitBase notes that further runs of a base commit may tell whether a run's races are new.
func (tx *Tx) AwaitBase(project triage.Project, base string, run triage.ID) error {
	return awaitingBase.mark(tx, commitPrefix(project, base).id(run))
}

// AwaitingBase returns the latest runs that wait for a commit, or for one that starts like it.
func (tx *Tx) AwaitingBase(project triage.Project, base string, limit int) (ids []triage.ID) {
	for k := range awaitingBase.backwards(tx, commitPrefix(project, base), nil) {
		if ids = append(ids, lastID(k)); len(ids) == limit {
			break
		}
	}
	return ids
}

// LatestCommitRuns is CommitRuns for no more than the latest few.
func (tx *Tx) LatestCommitRuns(project triage.Project, commit string, limit int) (found []triage.Run, err error) {
	for k := range runsByCommit.backwards(tx, commitPrefix(project, commit), nil) {
		run, err := tx.Run(lastID(k))
		if err != nil || len(found) == limit {
			return found, err
		}
		if triage.SameCommit(run.Commit, commit) {
			found = append(found, run)
		}
	}
	return found, nil
}

func (c *checker) checkAwaitingBase() {
	c.each(awaitingBase, func(k key, _ []byte) error { return c.hasRuns(lastID(k)) })
}
