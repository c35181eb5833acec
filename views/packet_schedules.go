package views

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// plan tells the schedule under which a race fires, in about that many bytes, and how to replay it.
func (m *markdown) plan(record *triage.Record, plan triage.Plan, budget int) {
	m.paragraph("**It has a plan that makes it fire.** %s", planFacts(plan))
	for i, step := range plan.Steps {
		item := fmt.Sprintf("%d. %s\n", i+1, mdStep(step))
		if budget -= len(item); budget < 0 {
			fmt.Fprintf(&m.Builder, "%d. The plan's file has the rest.\n", i+1)
			break
		}
		m.WriteString(item)
	}
	if len(plan.Steps) > 0 {
		m.WriteString("\n")
	}
	file := "The plan is " + mdCode(plan.FileName()) + " in the run's folder."
	command := replayCommand(*record, plan, path.Join(usualFolder, plan.FileName()))
	if len(record.Command) == 0 || len(command) > commandBytes {
		m.paragraph("%s Give it to `racedesk run --plan` to replay it.", file)
		return
	}
	m.paragraph("%s To replay it, with that folder at %s:", file, mdCode(path.Join(record.Directory, usualFolder)))
	m.fence("sh", command)
}

func mdStep(step triage.PlanStep) string {
	before, statement, after := cutStatement(mdLine(stepSentence(step)))
	// Without the spaces, the backticks of two spans would run together.
	return strings.TrimSpace(mdText(before) + " " + mdCode(statement) + " " + mdText(after))
}

func (m *markdown) schedules(schedules *triage.Schedules) {
	if schedules == nil {
		return
	}
	m.section("Plans replayed", mdEach(schedules.Replayed, mdCode))
	if len(schedules.Sensitive) > 0 {
		m.paragraph("## Tests that are sensitive to timing")
		m.paragraph("These failed or hung only under another schedule. That does not fail the run.")
		m.list(mdEach(schedules.Sensitive, mdText))
	}
	if len(schedules.Shared) == 0 {
		return
	}
	m.paragraph("## Changed lines that touch shared state")
	met, alone := sharedLines(schedules)
	summary := fmt.Sprintf("At %s of %s, a second thread was at the same state while the first was held.", grouped(len(met)), counted(len(schedules.Shared), "line"))
	if len(alone) > 0 {
		summary += " **A change that the tests reach on one thread only proves little:** a race takes two. " +
			"Add a test that uses that state from two threads at once, or give the hunt more runs."
	}
	m.paragraph("%s", summary)
	m.list(mdEach(slices.Concat(alone, met), sharedLine))
}

func sharedLines(schedules *triage.Schedules) (met, alone []triage.SharedLine) {
	for _, line := range schedules.Shared {
		if line.Met {
			met = append(met, line)
		} else {
			alone = append(alone, line)
		}
	}
	return met, alone
}

func sharedLine(line triage.SharedLine) string {
	item := packetPlace(line.Path, line.Line) + " touches " + mdCode(line.State) + ": "
	switch {
	case line.Met:
		return item + "a second thread was at that state while one was held here."
	case line.Held:
		return item + "**no second thread came** to that state while one was held here."
	}
	return item + "**no thread was held here,** so it is unknown whether a second one comes."
}

// linesWithNoSecondThread gives the changed lines at which a hunt never saw two threads.
func linesWithNoSecondThread(run ReportedRun) []string {
	if record := run.Verdict.Record; record != nil && record.Schedules != nil {
		_, alone := sharedLines(record.Schedules)
		return mdEach(alone, sharedLine)
	}
	return nil
}
