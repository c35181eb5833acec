package views

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func TestCommentShowsAProofOnceAndAsText(t *testing.T) {
	run := ReportedRun{Verdict: triage.Verdict{Proofs: []triage.StoredProof{{Proof: triage.Proof{
		Verified: true, Luck: 0.004, Before: triage.ProofSide{Runs: 5, Failures: 5}, After: triage.ProofSide{Runs: 5},
		Findings: []triage.ProofFinding{{Title: "broken invariant: @acme/all", Before: 5, Fixed: true}},
	}}}}}
	comment := Comment(Report{Runs: []ReportedRun{run, run}})
	for _, want := range []string{"**Verified**", "5 of 5 runs (100%) failed before", "luck is 0.4%", "Fixed: broken invariant: `@acme/all`"} {
		if strings.Count(comment, want) != 1 {
			t.Errorf("want %q once in\n%s", want, comment)
		}
	}
}
