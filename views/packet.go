// Package views renders what it is handed: the dashboard's pages, and a run's packet in Markdown.
//
// It is part of the racedesk program and not a library: its API may change in any release.
package views

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// Packet writes a run's evidence as a reviewer reads it, in Markdown.
func Packet(w io.Writer, verdict triage.Verdict) error {
	var m markdown
	m.verdict(verdict)
	m.section("Why, and what to do next", mdEach(withGapsCounted(verdict.Reasons, verdict.Record), packetReason))
	m.section("Warnings", mdEach(verdict.Warnings, mdText))
	record := verdict.Record
	if record != nil {
		m.section("What this change excuses by itself", packetAdditions(record))
	}
	m.section("Proofs of a fix", mdEach(verdict.Proofs, packetProof))
	m.findings(verdict)
	m.section("Suppressions", packetSuppressions(verdict))
	if record != nil {
		m.changeMap(record.Change)
		m.schedules(record.Schedules)
		m.section("Packages that did not run again", mdEach(record.Reused, packetReused))
		m.section("Exclusions", mdEach(record.Exclusions, packetExclusion))
		m.models(record.Models)
		m.section("Instrumentation", packetInstrumentation(record))
		m.section("The run", packetFacts(record))
		m.rerun(record)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

func (m *markdown) verdict(verdict triage.Verdict) {
	m.paragraph("# %s: %s", capitalised(string(verdict.Result)), verdict.Statement())
	if verdict.Scope != "" {
		m.paragraph("**Scope:** %s.", mdText(verdict.Scope))
	}
	if verdict.Record.WithoutDetector() {
		m.paragraph("**No race detector was involved.** This stress test checks the invariants that it names, " +
			"and cannot see a data race that breaks none of them.")
	}
	if verdict.Attested {
		m.paragraph("**Instrumentation is attested, not proven.** Another script wrote the record, " +
			"and this project takes its word. racedesk did not see the binaries.")
	}
}

func packetReason(reason triage.Reason) string {
	return strings.TrimSpace(fmt.Sprintf("**%s:** %s %s", mdText(string(reason.Code)), packetSentence(reason.Message), mdText(reason.Remedy)))
}

func packetSentence(text string) string { return mdText(strings.TrimSuffix(text, ".")) + "." }

func packetAdditions(record *triage.Record) []string {
	return mdEach(additions(record), func(added addition) string {
		if added.reason == "" {
			return added.what + " " + mdCode(added.subject) + "."
		}
		return added.what + " " + mdCode(added.subject) + ": " + packetSentence(added.reason)
	})
}

func packetReused(reused triage.Reused) string {
	return fmt.Sprintf("%s ran clean at %s, in the run %s of commit %s.", mdCode(reused.Package), reused.At.UTC().Format(time.RFC3339),
		mdCode(reused.RunID), mdCode(abbreviatedCommit(reused.Commit)))
}

func packetPlace(path string, line int) string { return mdCode(placeAt(path, line)) }

func packetFacts(record *triage.Record) []string {
	var facts []string
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, name+": "+value)
		}
	}
	fact("Run", mdCode(record.RunID))
	fact("Job", mdCode(record.Job))
	fact("Commit", mdCode(record.Commit))
	fact("Base commit", mdCode(record.BaseCommit))
	fact("Started", fmt.Sprintf("%s, and took %s", record.StartedAt.UTC().Format(time.RFC3339), time.Duration(record.DurationMS)*time.Millisecond))
	fact("Exit status", fmt.Sprint(record.ExitCode))
	fact("Completion marker", mdCode(record.Marker))
	fact("Log", mdCode(record.ArtifactPath))
	fact("SHA-256 of the log", mdCode(record.LogSHA256))
	return facts
}

func (m *markdown) rerun(record *triage.Record) {
	if len(record.Command) == 0 {
		return
	}
	m.paragraph("## To run it again")
	m.paragraph("From the repository root:")
	m.fence("sh", JobCommand(record))
}
