package triage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

var verdictNow = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

const queuePackage = "example.com/shop/queue"

// cleanEvidence passes. Each case changes one thing about it.
func cleanEvidence() Evidence {
	return Evidence{
		Now: verdictNow,
		Record: &Record{
			Format: RecordFormat, Commit: "3f9d0b2", Toolchain: "go-1.26", Detector: "go-race", TestTarget: "./queue",
			StartedAt: verdictNow.Add(-time.Minute), RedactionStatus: RedactionComplete, LogSHA256: "abc", Ending: Exited,
			Command: []string{"go", "test", "-race", "./queue"}, Checkout: Checkout{Root: "/work/shop"},
			Tests:           &TestCounts{Run: 3},
			Instrumentation: &Instrumentation{Binaries: []Binary{{Name: "queue.test", Detector: "go-race", Instrumented: true}}},
		},
		Logs: []Log{{Name: "output.log", SHA256: "abc", Summary: parsers.Summary{Tests: parsers.Tests{Passed: 1}}}},
	}
}

func queueReport(detector parsers.Detector, writer string) Report {
	access := func(op parsers.Op, function string, line int) parsers.Access {
		frame := parsers.Frame{Function: queuePackage + "." + function, File: "/work/shop/queue/ring.go", Line: line}
		return parsers.Access{Op: op, Stack: []parsers.Frame{frame}}
	}
	conflict := parsers.Conflict{
		Detector: detector, Kind: parsers.DataRace, Complete: true, First: true, Lines: parsers.LineRange{Start: 20, End: 40},
		Accesses: []parsers.Access{access(parsers.Write, writer, 41), access(parsers.Read, "Drain", 60)},
	}
	return Report{Conflict: conflict, Fingerprint: Fingerprint(conflict)}
}

func unreportedIn(pkg string) Report {
	return Report{Conflict: parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Unreported: true, Package: pkg, Test: "TestDrain"}}
}

func drainRule() suppressions.Rule {
	return suppressions.Rule{
		Target: suppressions.ByPattern, Pattern: "race:queue.Drain", Owner: "@acme/payments", Reason: "known",
		Removal: suppressions.ParseCondition("the ring has a lock"), ExpiresAt: verdictNow.AddDate(0, 0, 30),
	}
}

// withRace is a Go race that fails its test, which then passes with reports off.
func withRace(e *Evidence) {
	e.Logs[0].Reports = []Report{queueReport(parsers.GoRace, "Push")}
	e.Logs[0].Summary.Tests.Failed = []parsers.FailedTest{{Package: queuePackage, Name: "TestDrain/full", Explained: true}}
	e.Record.ExitCode, e.Record.Reruns = 1, []Rerun{{Package: queuePackage, Test: "TestDrain", Passed: true}}
}

func withSuppressedRace(e *Evidence) {
	withRace(e)
	e.Rules = []suppressions.Rule{drainRule()}
}

func withSuppressedTSanRace(e *Evidence) {
	e.Logs[0].Reports, e.Rules = []Report{queueReport(parsers.TSan, "Push")}, []suppressions.Rule{drainRule()}
	e.Record.ExitCode, e.Record.Command = 66, []string{"./queue.test"}
}

func attested(e *Evidence) {
	e.Record.Format, e.Record.LogSHA256, e.Record.Tests, e.Record.Instrumentation = 0, "", nil, nil
}

type verdictCase struct {
	name string
	// given changes the evidence before the record is concluded, and then afterwards.
	given, change, then func(*Evidence)
	codes               string
	says                string
}

func runVerdictCases(t *testing.T, cases []verdictCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			e := cleanEvidence()
			for _, change := range []func(*Evidence){c.given, c.change} {
				if change != nil {
					change(&e)
				}
			}
			if e.Record != nil {
				Conclude(e)
			}
			if c.then != nil {
				c.then(&e)
			}
			c.check(t, Decide(e))
		})
	}
}

func (c verdictCase) check(t *testing.T, verdict Verdict) {
	t.Helper()
	var codes []string
	text := strings.Join(verdict.Warnings, "\n")
	for _, reason := range verdict.Reasons {
		codes = append(codes, string(reason.Code))
		text += "\n" + reason.Message + " " + reason.Remedy
		if reason.Remedy == "" {
			t.Errorf("%s has no remedy", reason.Code)
		}
	}
	want := Incomplete
	if c.codes == "" {
		want = Passed
	} else if strings.Contains(c.codes, "finding") || strings.Contains(c.codes, "test-failed") {
		want = Failed
	}
	if got := strings.Join(slices.Compact(codes), " "); got != c.codes || verdict.Result != want || !strings.Contains(text, c.says) {
		t.Errorf("got %s [%s], want %s [%s] saying %q:%s", verdict.Result, got, want, c.codes, c.says, text)
	}
}
