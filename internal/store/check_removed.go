package store

import (
	"crypto/sha256"
	"errors"

	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkRemoved() {
	c.eachEntry(removedRuns, func(k key, left []byte) error {
		project, at := decodeRemovedRun(left)
		// The overview goes on counting the run.
		for _, t := range runTallies(triage.Run{Result: triage.Passed, ReceivedAt: at}) {
			c.recount(tallyCounts, tallyKey(triage.Project{ID: project}, t), 1)
		}
		if runs.has(c.tx, k) {
			return errors.New("the run is stored")
		}
		return errors.Join(c.hasProject(project), c.issued(runs.blocks, lastID(k), k))
	})
	c.eachEntry(removedCommits, func(k key, _ []byte) error {
		if !removedRuns.has(c.tx, idKey(lastID(k))) {
			return errors.New("its run was not removed")
		}
		return c.hasProject(firstID(k))
	})
	c.each(releasedLogs, func(k key, _ []byte) error {
		if len(k) != sha256.Size {
			return errors.New("it is not the hash of a log")
		}
		return nil
	})
}
