package views

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// Summary writes a verdict in a few lines for a terminal. It needs only the result and the reasons.
// folder is where the run's plans are, and is empty if that is unknown.
func Summary(w io.Writer, verdict triage.Verdict, folder string) error {
	var out strings.Builder
	line := func(indent, format string, args ...any) {
		out.WriteString(indent + mdLine(fmt.Sprintf(format, args...)) + "\n")
	}
	line("", "%s: %s", verdict.Result, verdict.Statement())
	if verdict.Scope != "" {
		line("  ", "scope: %s", verdict.Scope)
	}
	for i, reason := range verdict.Reasons {
		line("  ", "%s: %s", reason.Code, reason.Message)
		// Reasons that share a remedy are followed by it once.
		if last := i+1 == len(verdict.Reasons); reason.Remedy != "" && (last || verdict.Reasons[i+1].Remedy != reason.Remedy) {
			line("    ", "%s", withFolder(reason.Remedy, folder))
		}
	}
	if baseline := packetNoveltyCounts(verdict.Findings); baseline != "" {
		line("  ", "baseline: %s", baseline)
	}
	for _, finding := range ByUrgency(verdict.Findings)[:min(len(verdict.Findings), summaryMaxGrounds)] {
		if finding.Grounds != "" && !finding.Excused() {
			line("  ", "%s: %s", cmp.Or(finding.Place, triage.Title(finding.Conflict)), noveltySentence(finding))
		}
	}
	if verdict.SuppressedCount > 0 {
		line("  ", "suppressed: %s", counted(verdict.SuppressedCount, "conflict"))
	}
	for _, warning := range verdict.Warnings {
		line("  ", "warning: %s", warning)
	}
	if record := verdict.Record; record != nil && record.Schedules != nil {
		if _, alone := sharedLines(record.Schedules); len(alone) > 0 {
			line("  ", "not seen with a second thread, which proves little: %s of %s with shared state, the first at %s:%d",
				grouped(len(alone)), counted(len(record.Schedules.Shared), "changed line"), alone[0].Path, alone[0].Line)
		}
	}
	_, err := io.WriteString(w, summaryAccounts(verdict)+out.String()+summaryPlans(verdict, cmp.Or(folder, usualFolder)))
	return err
}

// withFolder points a remedy at a run that is not where init looks by itself.
func withFolder(remedy, folder string) string {
	if folder == "" || filepath.Clean(folder) == usualFolder {
		return remedy
	}
	return strings.ReplaceAll(remedy, triage.InitCommand, "`racedesk init "+printable.ShellWord(folder)+"`")
}

// These keep the verdict on the screen.
const (
	summaryMaxPlans   = 3
	summaryMaxGrounds = 5
)

func summaryPlans(verdict triage.Verdict, folder string) string {
	var out strings.Builder
	plans := 0
	for _, finding := range ByUrgency(verdict.Findings) {
		plan, has := verdict.Record.PlanFor(finding.Fingerprint)
		if !has {
			continue
		}
		if plans++; plans > summaryMaxPlans {
			continue
		}
		fmt.Fprintf(&out, "\n  %s\n", mdLine("plan: "+triage.Title(finding.Conflict)))
		for i, step := range plan.Steps {
			fmt.Fprintf(&out, "    %s\n", mdLine(fmt.Sprintf("%d. %s", i+1, stepSentence(step))))
		}
		// The reader is in the job's directory already.
		here := *verdict.Record
		here.Directory = ""
		command := replayCommand(here, plan, filepath.Join(folder, plan.FileName()))
		fmt.Fprintf(&out, "    %s\n    To replay it: %s\n", planFacts(plan), printable.Line(command))
	}
	if more := plans - summaryMaxPlans; more > 0 {
		fmt.Fprintf(&out, "\n  The packet has %s.\n", counted(more, "more plan"))
	}
	return out.String()
}

func packetNoveltyCounts(findings []triage.Finding) string {
	counts := map[triage.Novelty]int{}
	for _, finding := range findings {
		counts[finding.Baseline]++
	}
	var parts []string
	for _, novelty := range []triage.Novelty{triage.NewInChange, triage.PreExisting} {
		if counts[novelty] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[novelty], packetNovelty[novelty]))
		}
	}
	return strings.Join(parts, ", ")
}
