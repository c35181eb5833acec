package views

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// maxGroupsShown bounds each of the lists of line pairs and call paths. The API has them all.
const maxGroupsShown = 25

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

	// Form is a decision that was refused, and Refusal says why.
	Form    url.Values
	Refusal string
}

// RunOccurrence is an occurrence with its run.
type RunOccurrence struct {
	triage.Occurrence
	In triage.Run
}

func (d ClusterDetail) refused(action triage.Action) bool {
	return d.Form.Get("action") == string(action)
}

// typed gives what was in a field of a refused form, and otherwise its usual value.
func (d ClusterDetail) typed(action triage.Action, field, usual string) string {
	if d.refused(action) {
		return d.Form.Get(field)
	}
	return usual
}

func clusterPath(id triage.ID) string { return triage.Cluster{ID: id}.Path() }

func stateTone(state triage.ClusterState) tone {
	return cmp.Or(map[triage.ClusterState]tone{
		triage.ClusterConfirmed: warn, triage.ClusterSuppressed: plain, triage.ClusterFixed: good, triage.ClusterRegressed: bad,
	}[state], info)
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
	return conflict.Kind == parsers.DataRace && !conflict.Detector.Info().ReportsLocks
}

func latestFirst[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// eventText completes a sentence that starts with who did it. The page adds the commit, run and proof.
func eventText(event triage.Event) string {
	detail := visible(event.Detail)
	switch {
	case event.Action == triage.Assign && detail == "":
		return "handed it back to CODEOWNERS"
	case event.Action == triage.SetSeverity && detail == "":
		return "cleared the severity"
	}
	text := map[triage.Action]string{
		triage.Confirm: "confirmed it", triage.Assign: "assigned it to DETAIL", triage.SetSeverity: "set the severity to DETAIL",
		triage.Note: "added a note", triage.Link: "linked DETAIL", triage.Unlink: "removed the link DETAIL",
		triage.ProposeFix: "proposed a fix DETAIL", triage.MarkFixed: "marked it fixed", triage.Reopen: "reopened it",
		triage.Verify: "proved a fix", triage.Land: "found the proven fix on the default branch",
		triage.Regress: "reopened it as regressed, on a report from a commit that contains the fix",
		triage.Refute:  "did not count the fix, as a proof shows the race still there",
		triage.Outdate: "did not count the fix, as its proof is from an earlier racedesk: prove it again, or mark it fixed",
		triage.Doubt:   "got a report whose ancestry was unknown",
		triage.Merge:   "merged cluster PART into cluster WHOLE", triage.Unmerge: "took cluster PART out of cluster WHOLE again",
		triage.Split: "split cluster PART off cluster WHOLE: DETAIL", triage.Unsplit: "put cluster PART back into cluster WHOLE",
		triage.Reindexed: "moved reports from cluster PART to cluster WHOLE in a reindex",
	}[event.Action]
	return strings.NewReplacer("DETAIL", detail, "PART", event.Part.String(), "WHOLE", event.Whole.String()).Replace(cmp.Or(text, string(event.Action)))
}
