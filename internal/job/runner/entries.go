package runner

import (
	"strings"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Entries returns what to paste into a suppression file for each finding that no rule matches.
func Entries(verdict triage.Verdict) string {
	var entries []string
	for _, finding := range verdict.Findings {
		if finding.Suppression != nil {
			continue
		}
		subject := suppressions.Finding{Conflict: finding.Conflict, Fingerprint: finding.Fingerprint, Job: verdict.Record.Job}
		if entry := suppressions.Snippet(subject, termsOf(verdict.Record)); entry != "" {
			entries = append(entries, entry)
		}
	}
	return strings.Join(entries, "\n")
}
