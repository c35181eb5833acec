package views

import (
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// ClusterDetail is a cluster with one of its reports, and one page of the runs that reported it.
type ClusterDetail struct {
	Cluster     triage.Cluster
	Sample      triage.Sample
	Rules       []suppressions.Item
	Occurrences []RunOccurrence
	Paging      Paging
}

// RunOccurrence is an occurrence with its run.
type RunOccurrence struct {
	triage.Occurrence
	In triage.Run
}
