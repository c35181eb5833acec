package views

import (
	"cmp"
	"slices"
	"strings"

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
		triage.Regress: "reopened it as regressed: it came back after the fix, in commit",
		triage.Refute:  "did not count the fix, as a proof shows the race still there",
		triage.Outdate: "did not count the fix, as its proof is from an earlier racedesk: prove it again, or mark it fixed",
		triage.Doubt:   "got a report whose ancestry was unknown",
		triage.Merge:   "merged cluster PART into cluster WHOLE", triage.Unmerge: "took cluster PART out of cluster WHOLE again",
		triage.Split: "split cluster PART off cluster WHOLE: DETAIL", triage.Unsplit: "put cluster PART back into cluster WHOLE",
		triage.Reindexed: "moved reports from cluster PART to cluster WHOLE in a reindex",
	}[event.Action]
	return strings.NewReplacer("DETAIL", detail, "PART", event.Part.String(), "WHOLE", event.Whole.String()).Replace(cmp.Or(text, string(event.Action)))
}
