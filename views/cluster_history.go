package views

import (
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// otherHalf gives the cluster that a split or an undone merge parted from this one, and 0 for any other event.
func otherHalf(event triage.Event, cluster triage.Cluster) triage.ID {
	switch {
	case event.Action != triage.Split && event.Action != triage.Unmerge, slices.Contains(cluster.Parts(), event.Part):
		return 0
	case event.Part == cluster.ID:
		return event.Whole
	}
	return event.Part
}
