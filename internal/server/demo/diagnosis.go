package demo

import (
	"strings"

	"github.com/racedesk/racedesk/internal/service/diagnoses"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// answer was written for the demo. It is checked against the recorded source like any other.
var answer = `## Finding: A cancellation misses a payment that is being captured
Hazard: check-then-act
Severity: critical

Path A: the payment is captured
S1. Mark the order as paid (order.go:10)
S2. Charge the card (order.go:11)

Path B: the shopper cancels
S1. Find that the order is not paid (order.go:15)
S2. Return with nothing refunded (order.go:18)

Schedule: B:S1 -> A:S1 -> A:S2 -> B:S2
Bad state: The cancelled order is charged, and nothing is refunded.
Verdict: POSSIBLE
Rule: No lock or channel orders the check of the status before or after the capture.
Quote: if o.status == "paid" {

Test:
` + diagnosis.Fenced(`func TestCancelDuringCapture(t *testing.T) {
	var order Order
	schedule.Together(
		func() { order.Capture(4200) },
		func() { t.Log(order.Cancel()) },
	)
}`)

func (s *shop) diagnose(project triage.Project, cluster triage.Cluster) error {
	sample, err := store.Read(s.Store, func(tx *store.Tx) (triage.Sample, error) { return tx.Sample(cluster) })
	if err != nil {
		return err
	}
	text := "# " + cluster.Title + "\n"
	for _, excerpt := range sample.Source {
		text += "\n" + diagnosis.Excerpt{File: excerpt.File, First: excerpt.Start, Lines: strings.Split(excerpt.Text, "\n")}.Markdown("")
	}
	brief, _, err := s.Diagnoses.AddBrief(project, cluster.ID, s.head, text)
	if err != nil {
		return err
	}
	checked, _, err := s.Diagnoses.Add(project, cluster.ID, diagnoses.Answer{Brief: brief.ID, Analyst: "demo", Answer: answer}, payments)
	if err != nil {
		return err
	}
	_, err = s.Diagnoses.LinkReproduction(project, cluster.ID, diagnoses.Reproduction{Diagnosis: checked.ID, Run: cluster.LastSeen.Run}, payments)
	return err
}
