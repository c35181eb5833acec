package views

import (
	"fmt"
	"io"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// Summary writes a verdict in a few lines for a terminal. It needs only the result and the reasons.
func Summary(w io.Writer, verdict triage.Verdict, _ string) error {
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
			line("    ", "%s", reason.Remedy)
		}
	}
	if baseline := packetNoveltyCounts(verdict.Findings); baseline != "" {
		line("  ", "baseline: %s", baseline)
	}
	if verdict.SuppressedCount > 0 {
		line("  ", "suppressed: %s", counted(verdict.SuppressedCount, "conflict"))
	}
	for _, warning := range verdict.Warnings {
		line("  ", "warning: %s", warning)
	}
	_, err := io.WriteString(w, out.String())
	return err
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
