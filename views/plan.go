package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

const (
	// usualFolder is where run writes unless it is told otherwise.
	usualFolder = "racedesk-out"
	// replayFolder keeps a replay from replacing the evidence, and the other plans, that it came with.
	replayFolder = "racedesk-replay"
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

// replayCommand gives the job under one plan, as a line for a POSIX shell.
func replayCommand(record triage.Record, file string) string {
	flags := []string{"--plan", file, "--out", replayFolder}
	for pair := range slices.Chunk(record.Flags, 2) {
		if pair[0] != "--plan" && pair[0] != "--lcov" {
			flags = append(flags, pair...)
		}
	}
	record.Flags, record.Schedules, record.Change = flags, nil, nil
	return packetCommand(&record)
}
