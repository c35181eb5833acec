package views

import (
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// planRates gives a plan's rate, and that of the same tests with no pause.
func planRates(plan triage.Plan) string {
	return fmt.Sprintf("With the plan: %s. Without it: %s.", measured(plan.Rate), measured(plan.PlainRate))
}

func measured(rate triage.Hits) string {
	if rate.Runs <= 0 {
		return "not measured"
	}
	return grouped(rate.Hits) + " of " + counted(rate.Runs, "run")
}

// planSettings says what a plan changes besides its pauses.
func planSettings(plan triage.Plan) string {
	var settings []string
	if plan.Processors > 0 {
		settings = append(settings, fmt.Sprintf("sets GOMAXPROCS to %d", plan.Processors))
	}
	if plan.Shuffle != 0 {
		settings = append(settings, fmt.Sprintf("shuffles the tests with seed %d", plan.Shuffle))
	}
	if len(plan.Pauses) == 0 {
		settings = append(settings, "needs no pause")
	}
	if len(settings) == 0 {
		return ""
	}
	return "The plan " + strings.Join(settings, ", and ") + "."
}

func planFacts(plan triage.Plan) string {
	return strings.TrimSpace(planRates(plan) + " " + planSettings(plan))
}

func stepSentence(step triage.PlanStep) string { return step.Thread + " " + step.Text + "." }

// cutStatement finds the statement that a step quotes, which may hold backticks itself.
func cutStatement(text string) (before, statement, after string) {
	first, last := strings.Index(text, "`"), strings.LastIndex(text, "`")
	if first == last {
		return text, "", ""
	}
	return text[:first], text[first+1 : last], text[last+1:]
}
