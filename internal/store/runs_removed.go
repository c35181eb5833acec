package store

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// What retention leaves tells a link why its run is gone, and keeps a commit's place in the order of a branch.
var (
	removedRuns    = newDense("removed-runs")             // run -> project, second of its arrival
	removedCommits = newScatteredDense("removed-commits") // project, start of the commit, first run on a branch -> commit, branch
)

// removedCommitLength is as much of a hash as tells the commits of a project apart.
const removedCommitLength = 16

// RemovedRun is what is left of a run that retention removed.
type RemovedRun struct {
	Project    string
	ReceivedAt time.Time
}

// RemoveRun removes a clean run. Its logs go with a later SweepLogs.
func (tx *Tx) RemoveRun(project triage.Project, run triage.Run) error {
	if !run.Clean() {
		return fmt.Errorf("run %s is not clean, and is never removed", run.ID)
	}
	left := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(project.ID)), uint64(run.ReceivedAt.Unix()))
	err := errors.Join(tx.DeleteRun(project, run.ID), removedRuns.put(tx, idKey(run.ID), left), tx.noteRemovedCommit(project, run))
	for _, log := range run.Logs {
		sum, failure := hex.DecodeString(log.SHA256)
		err = errors.Join(err, failure, releasedLogs.mark(tx, sum))
	}
	return err
}

// noteRemovedCommit keeps one entry for each branch of the project's own that the commit ran on, and one for all else.
func (tx *Tx) noteRemovedCommit(project triage.Project, run triage.Run) error {
	commit, branch := run.Commit, run.Branch
	if commit == "" {
		return nil
	}
	if triage.IsCommitHash(commit) {
		commit = commit[:min(len(commit), removedCommitLength)]
	}
	if run.PR != 0 || run.Trust != triage.Own {
		branch = ""
	}
	prefix, value, first := commitPrefix(project, commit), commit+"\x00"+branch, run.ID
	var noted triage.ID
	for k, other := range removedCommits.forwards(tx, prefix) {
		if string(other) == value {
			noted, first = lastID(k), min(first, lastID(k))
		}
	}
	if noted != 0 {
		if err := removedCommits.remove(tx, prefix.id(noted)); err != nil {
			return err
		}
	}
	return removedCommits.put(tx, prefix.id(first), []byte(value))
}

// RemovedCommit reports whether retention removed runs of a commit, and gives the first of them that ran on the default branch, or 0.
func (tx *Tx) RemovedCommit(project triage.Project, commit string) (arrival triage.ID, removed bool) {
	for k, value := range removedCommits.forwards(tx, commitPrefix(project, commit)) {
		if other, branch, _ := strings.Cut(string(value), "\x00"); triage.SameCommit(other, commit) {
			if removed = true; slices.Contains(project.DefaultBranches(), branch) {
				return lastID(k), true
			}
		}
	}
	return 0, removed
}

// RemovedRun returns what is left of a run, if retention removed it.
func (tx *Tx) RemovedRun(id triage.ID) (run RemovedRun, removed bool, err error) {
	left := removedRuns.get(tx, idKey(id))
	if left == nil {
		return run, false, nil
	}
	owner, at := decodeRemovedRun(left)
	all, err := tx.Projects()
	for _, project := range all {
		if project.ID == owner {
			return RemovedRun{project.Name, at}, true, nil
		}
	}
	return run, false, err
}

func decodeRemovedRun(left []byte) (project triage.ID, receivedAt time.Time) {
	id, size := binary.Uvarint(left)
	second, _ := binary.Uvarint(left[max(size, 0):])
	return triage.ID(id), time.Unix(int64(second), 0).UTC()
}
