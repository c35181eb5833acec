package triage

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
)

// Log is what one of a run's logs shows.
type Log struct {
	Name string
	// SHA256 is that of the bytes received, before they were decoded or redacted.
	SHA256 string
	// Reports are the conflicts that were kept in full, in the log's order.
	Reports []Report
	// Overflow counts conflicts that were not kept, and whose fingerprint no Report has.
	Overflow  int
	Summary   parsers.Summary
	HasMarker bool
	// Leaks are what redaction still found in the log as it was received.
	Leaks []Leak
}

// Report is a conflict that was kept in full.
type Report struct {
	Conflict    parsers.Conflict
	Fingerprint string
	// Repeats counts later conflicts of the run with this fingerprint that were not kept.
	Repeats int
}

// Leak is the first text of one kind that should have been redacted.
type Leak struct {
	// What is worded to follow "the log holds".
	What string `json:"what"`
	Line int    `json:"line"`
	// Blocks is false for what the log's writer could not know, or that gives no access to anything.
	Blocks bool `json:"blocks,omitempty"`
}

func (l Log) conflictCount() int {
	count := l.Overflow
	for _, report := range l.Reports {
		count += 1 + report.Repeats
	}
	return count
}

// withoutAnswered drops each sign of a Go race whose report is elsewhere in the run. Under log_path
// the console keeps only "race detected", and the report is in a file that names no package.
func withoutAnswered(logs []Log) []Log {
	kept := slices.Clone(logs)
	for i, log := range logs {
		if slices.ContainsFunc(log.Reports, func(r Report) bool { return r.Conflict.Unreported }) {
			kept[i].Reports = slices.DeleteFunc(slices.Clone(log.Reports), func(r Report) bool {
				return isAnswered(r.Conflict, i, logs)
			})
		}
	}
	return kept
}

func isAnswered(sign parsers.Conflict, own int, logs []Log) bool {
	if !sign.Unreported || sign.Detector != parsers.GoRace {
		return false
	}
	for i, log := range logs {
		for _, report := range log.Reports {
			c := report.Conflict
			// racedesk run appends the files to the console's log.
			elsewhere := i != own || c.Package == "" && c.Lines.Start > sign.Lines.End
			if elsewhere && c.Detector == parsers.GoRace && !c.Unreported && answers(c, sign) {
				return true
			}
		}
	}
	return false
}

func answers(report, sign parsers.Conflict) bool {
	if report.Package != "" && sign.Package != "" {
		return report.Package == sign.Package
	}
	test := topLevelTest(sign.Test)
	for frame := range accessFrames(report) {
		function := strings.ReplaceAll(frame.Function, "%2e", ".")
		if sign.Package != "" && (strings.HasPrefix(function, sign.Package+".") || strings.HasPrefix(function, sign.Package+"_test.")) {
			return true
		}
		if sign.Package == "" && test != "" && strings.Contains(function+".", "."+test+".") {
			return true
		}
	}
	return sign.Package == "" && test != "" && topLevelTest(report.Test) == test
}

func topLevelTest(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}
