package views

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// Diagnoses is what a cluster's page shows of its briefs and their answers.
type Diagnoses struct {
	Cluster triage.Cluster
	// Briefs are newest first, and Items oldest first.
	Briefs    []diagnosis.Brief
	Items     []diagnosis.Diagnosis
	Total     int
	MayTriage bool
	// Form is an answer that was refused for Problems.
	Form     url.Values
	Problems diagnosis.Problems
}

var ownStepNumber = lazyregexp.New(`^(?:[Ss]?\d+[.):]|[Ss]\d+)\s+`)

// AnswerOf gives the answer that a submitted form holds, pasted whole or field by field.
func AnswerOf(form url.Values) string {
	if form.Has("answer") {
		return form.Get("answer")
	}
	var out strings.Builder
	field := func(label, name string) {
		if value := strings.Join(strings.Fields(form.Get(name)), " "); value != "" {
			fmt.Fprintf(&out, "%s: %s\n", label, value)
		}
	}
	field("## Finding", "title")
	field("Hazard", "hazard")
	field("Severity", "severity")
	for _, path := range []string{"A", "B"} {
		fmt.Fprintf(&out, "Path %s:\n", path)
		number := 0
		for step := range strings.Lines(form.Get("path" + path)) {
			if step = strings.TrimSpace(step); step != "" {
				number++
				fmt.Fprintf(&out, "S%d. %s\n", number, ownStepNumber.ReplaceAllString(step, ""))
			}
		}
	}
	field("Schedule", "schedule")
	field("Bad state", "bad_state")
	field("Verdict", "verdict")
	field("Rule", "rule")
	field("Earlier", "earlier")
	fmt.Fprintf(&out, "Quote:\n%sTest:\n%s", diagnosis.Fenced(form.Get("quote")), diagnosis.Fenced(form.Get("test")))
	field("Opened another", "opened")
	return out.String()
}

func verdictTone(possible bool) string {
	if possible {
		return "bad"
	}
	return "good"
}

func diagnosisLanes(finding diagnosis.Finding, schedule diagnosis.Schedule) (lanes []lane, steps []laneStep) {
	for _, path := range finding.Paths {
		lanes = append(lanes, lane{name: path.Name, heading: "Path " + path.Name, detail: path.Title})
	}
	for _, move := range schedule.Moves {
		step, _ := finding.Step(move)
		steps = append(steps, laneStep{lane: move.Path, label: fmt.Sprint("S", move.Step), text: withCodeSpans(step.Text)})
	}
	return lanes, steps
}
