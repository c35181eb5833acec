package views

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func TestRunPageShowsScopeRecordAndSuppression(t *testing.T) {
	rule := suppressions.Rule{Pattern: "race:cart.Add", Owner: "@acme/payments", Reason: "a counter for logs"}
	detail := RunDetail{
		Run:      triage.Run{ID: 3, Result: triage.Passed, RaceCount: 1, Skipped: []triage.SkippedFile{{Name: "core", Reason: "binary"}}},
		Clusters: map[string]triage.ID{"v1-01": 9},
		Verdict: triage.Verdict{
			Result: triage.Passed, Scope: "12 tests of ./cart", Warnings: []string{"a library is not instrumented"},
			Record: &triage.Record{Command: []string{"go", "test", "-race"}, DurationMS: 5120, DetectorOptions: map[string]string{"GORACE": "history_size=4"}},
			Findings: []triage.Finding{{
				Conflict:    parsers.Conflict{Kind: parsers.DataRace, Complete: true, Lines: parsers.LineRange{Start: 4, End: 30}},
				Fingerprint: "v1-01", Log: 1, Baseline: triage.NewInChange, Suppression: &suppressions.Judgement{Rule: rule, Excused: true},
			}},
		},
	}
	html := renderHTML(t, RunPage(Page{Project: "acme/shop"}, detail, detail.Verdict.Findings, Paging{Total: 1}))
	for _, want := range []string{
		"No race observed in this recorded workload, other than those suppressed", "Scope: 12 tests of ./cart",
		"a library is not instrumented", "go test -race", "GORACE=history_size=4", "5.1s", "not read: binary",
		"new in this change", "@acme/payments owns it", `href="/clusters/9"`, `href="/runs/3/log?file=1&amp;from=4&amp;to=30#L4"`,
	} {
		if !strings.Contains(html, want) {
			t.Errorf("%q is missing from\n%s", want, html)
		}
	}
}

func TestAReasonShowsNamesAsCode(t *testing.T) {
	html := renderHTML(t, reasonItems([]triage.Reason{
		{Code: triage.CodeFinding, Message: "data race at list.go:10: `List<T>.public` is read with no lock"},
		{Code: triage.CodeTestFailed, Message: "no file `a'"},
	}))
	for _, want := range []string{"list.go:10: <code>List&lt;T&gt;.public</code> is read", "No file `a"} {
		if !strings.Contains(html, want) {
			t.Errorf("%q is missing from\n%s", want, html)
		}
	}
}

func TestAReasonKeepsBackticksThatMarkNoName(t *testing.T) {
	for _, message := range []string{"TestQuote/`a` failed", "TestQuote/`` failed", "In function `main: undefined reference to `run"} {
		if html := renderHTML(t, reasonText(message)); html != message {
			t.Errorf("%q is shown as %q", message, html)
		}
	}
}
