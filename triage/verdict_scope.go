package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
)

// scope says what was run, which is all that a clean result speaks for.
func (c *judge) scope() string {
	record := c.Record
	parts := []string{joinKnown(" ", record.Detector, parenthesised(joinKnown(", ", record.Toolchain, record.Platform)),
		prefixed("on ", record.TestTarget), prefixed("at commit ", record.Commit[:min(len(record.Commit), 12)]))}
	if counts := c.testsRun(); counts != (TestCounts{}) {
		tests := counts.describeRun() + " run"
		if record.Tests == nil {
			tests = "at least " + tests
		}
		if counts.Skipped > 0 {
			tests += fmt.Sprintf(", %d skipped", counts.Skipped)
		}
		parts = append(parts, tests)
	}
	parts = append(parts, reusedScope(record.Reused), record.Schedules.scope())
	workload := cmp.Or(record.Workload, &Workload{})
	parts = append(parts, joinKnown(" ", prefixed("workload ", cmp.Or(workload.Name, record.WorkloadProfile)), parenthesised(workload.details())))
	if models := record.Models; models != nil {
		parts = append(parts, joinKnown(", ", plural.Count(models.Count, "Loom model"), "exploration "+strings.ReplaceAll(string(models.Exploration), "-", " "),
			prefixed("bounded to ", cmp.Or(models.Bounds.String(), workload.Bounds.String()))))
	}
	if n := len(record.Exclusions); n > 0 {
		parts = append(parts, plural.Count(n, "exclusion"))
	}
	if record.WithoutDetector() {
		parts = append(parts, "no race detector was involved")
	}
	if c.verdict.Attested {
		parts = append(parts, "instrumentation attested, not proven")
	}
	return joinKnown("; ", parts...)
}

// describeRun keeps tests apart from processes, of which each may hold any number of tests.
func (t TestCounts) describeRun() string {
	tests, processes := plural.Count(t.Run-t.Processes, "test"), fmt.Sprintf("%d processes", t.Processes)
	if t.Processes == 1 {
		processes = "1 process"
	}
	switch t.Processes {
	case 0:
		return tests
	case t.Run:
		return processes
	default:
		return tests + " and " + processes
	}
}

func (w Workload) details() string {
	parts := []string{prefixed("sharing ", w.SharedResource), prefixed("overlapping ", strings.Join(w.Operations, " and "))}
	if w.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("concurrency %d", w.Concurrency))
	}
	if w.Iterations > 0 {
		parts = append(parts, plural.Count(w.Iterations, "iteration"))
	}
	return joinKnown(", ", append(parts, prefixed("cancellation: ", w.Cancellation), prefixed("declared bounds: ", w.Bounds.String()))...)
}

// String lists the limits that are set, such as "preemptions 2, branches 1000".
func (b Bounds) String() string {
	var parts []string
	for key, limit := range b.All() {
		parts = append(parts, fmt.Sprintf("%s %d", key, limit))
	}
	return strings.Join(parts, ", ")
}

func joinKnown(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func prefixed(prefix, value string) string {
	if value == "" {
		return ""
	}
	return prefix + value
}

func parenthesised(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}
