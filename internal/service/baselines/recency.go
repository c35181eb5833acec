package baselines

import (
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// RecencyOf places a run among those of the default branch.
func RecencyOf(tx *store.Tx, project triage.Project, run triage.Run) (triage.Recency, error) {
	if !run.OnDefaultBranch(project) {
		return triage.Recency{}, nil
	}
	arrival, err := arrivalOf(tx, project, run)
	return triage.Recency{Arrival: arrival, Run: run.ID}, err
}
