package ingest

import (
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// StandingBaselines returns the runs of the default branch that the job's next upload may be held against,
// or take its accepted rules from, whatever its base commit is.
func StandingBaselines(tx *store.Tx, project triage.Project, job, detector string) (runs []triage.Run, err error) {
	for _, query := range []BaselineQuery{{Job: job, Detector: detector}, {Job: job}} {
		for _, onlyComplete := range []bool{false, true} {
			latest, err := query.latest(tx, project, onlyComplete)
			if err != nil {
				return nil, err
			}
			// A rerun of the latest commit is held against the one before.
			rerun := query
			rerun.head = latest.Commit
			previous, err := rerun.latest(tx, project, onlyComplete)
			if err != nil {
				return nil, err
			}
			runs = append(runs, latest, previous)
		}
	}
	return runs, nil
}
