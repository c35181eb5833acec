package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/a-h/templ"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// ClusterDetail is all that a cluster's page shows.
type ClusterDetail struct {
	Cluster triage.Cluster
	Sample  triage.Sample
	// Record is that of the latest run that reported it, and nil for a bare log.
	Record *triage.Record
	Rate   triage.Rate
	Rules  []suppressions.Item
	// Plan is nil if there is none, and PlanRecord if no stored run brought it.
	Plan       *triage.StoredPlan
	PlanRecord *triage.Record

	Variants []triage.Variant
	Related  []triage.Related
	// Leader is the cluster that it is folded under, if any.
	Leader            *triage.Cluster
	Followers, Merged []triage.Cluster

	History       []triage.Event
	HistoryPaging Paging
	Occurrences   []RunOccurrence
	Paging        Paging
	// Sections are those of other features.
	Sections []templ.Component
}

// RunOccurrence is an occurrence with its run.
type RunOccurrence struct {
	triage.Occurrence
	In triage.Run
}

func clusterPath(id triage.ID) string { return triage.Cluster{ID: id}.Path() }

func stateTone(state triage.ClusterState) tone {
	return cmp.Or(map[triage.ClusterState]tone{
		triage.ClusterConfirmed: warn, triage.ClusterSuppressed: plain, triage.ClusterFixed: good, triage.ClusterRegressed: bad,
	}[state], info)
}

// ownersBySource parts a cluster's owners, since a merged one can have both kinds.
func ownersBySource(cluster triage.Cluster) (assigned, byFile []string) {
	assigned, _ = cluster.Ownership()
	return assigned, slices.DeleteFunc(slices.Clone(cluster.Owners), func(owner string) bool { return slices.Contains(assigned, owner) })
}

func oddsText(chance float64) string {
	switch {
	case chance < 0.001:
		return "under 0.1%"
	case chance < 0.1:
		return fmt.Sprintf("%.1f%%", 100*chance)
	}
	return fmt.Sprintf("%.0f%%", 100*chance)
}

// cleanRunsWorth says what the runs since the last report show.
func cleanRunsWorth(cluster triage.Cluster, rate triage.Rate) string {
	if rate.Reports == 0 {
		return "Only forced schedules have shown it, and they do not count here. So clean runs show little."
	}
	if rate.CleanSince == 0 {
		return "No clean run since the last report."
	}
	text := counted(rate.CleanSince, "clean run") + " since. If it is still there, the chance of that is " + oddsText(rate.Luck)
	switch {
	case cluster.State == triage.ClusterSuppressed:
		return text + ", unless the detector itself is hiding it."
	case rate.Luck > 0.01:
		return text + ", so that shows little."
	case cluster.Open():
		return text + ". It stays open until a proof or a person names the fix."
	}
	return text + "."
}

// locksUnreported is true where a reader might take the absence of locks from the report for a fact.
func locksUnreported(conflict parsers.Conflict) bool {
	fromSource := slices.ContainsFunc(conflict.Accesses, func(a parsers.Access) bool { return a.Locks != nil })
	return conflict.Kind == parsers.DataRace && !conflict.Detector.Info().ReportsLocks && !fromSource
}

func latestFirst[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}
