package diagnoses_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

func TestABriefIsRedactedByThePolicy(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	commit := servicetest.Hash(1)
	d.Run(servicetest.Job{Origin: servicetest.OnMain(commit, 1), Races: []string{"Push"}, Policy: "redact: ['cust-[0-9]{8}']"})
	text := diagnosis.Excerpt{File: "ring.go", First: 7, Lines: []string{`r.push("cust-20394857")`}}.Markdown("")
	brief, _, err := d.Diagnoses.AddBrief(d.Project, d.AllClusters()[0].ID, commit, text)
	d.Must(err)
	if !strings.Contains(brief.Text, `r.push("[REDACTED]")`) {
		t.Errorf("the stored brief is\n%s", brief.Text)
	}
}
