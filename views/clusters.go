package views

import (
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// ClusterList is one page of a project's clusters.
type ClusterList struct {
	Clusters []triage.Cluster
	Paging   Paging
	// Runs counts the project's runs, which tells a new project from one with no race.
	Runs int
}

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
