package store

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

// DeleteRun removes all that is stored for one run alone, but for its logs. The run must have reported
// nothing, since clusters count the others. The overview's tallies keep it.
func (tx *Tx) DeleteRun(project triage.Project, id triage.ID) error {
	run, err := tx.storedRun(id)
	if err != nil {
		return err
	}
	err = errors.Join(tx.indexRun(runEntries(project, run), nil), tx.keepPullCommit(project, run.Run), tx.countRun(project, run.Result, -1))
	for _, values := range packedBuckets {
		err = errors.Join(err, values.drop(tx, id))
	}
	return err
}
