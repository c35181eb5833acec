package views

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// explainedVerdict has the explanation in its record alone, as a server gets it.
func explainedVerdict(name string) triage.Verdict {
	access := func(op parsers.Op, function string, line int) parsers.Access {
		return parsers.Access{Op: op, Thread: "7", Stack: []parsers.Frame{{Function: "shop." + function, File: "/work/shop/stock.go", Line: line}}}
	}
	logged := parsers.Conflict{
		Detector: parsers.GoRace, Kind: parsers.DataRace, Complete: true, Test: "TestSell",
		Accesses: []parsers.Access{access(parsers.Write, "Sell", 21), access(parsers.Read, "Left", 30)},
	}
	return triage.Conclude(triage.Evidence{
		Logs: []triage.Log{{Reports: []triage.Report{{Fingerprint: "v1-a", Conflict: logged}}}},
		Record: &triage.Record{
			Format: 1, Checkout: triage.Checkout{Root: "/work/shop"}, Command: []string{"make", "test"}, Marker: "ALL DONE",
			Narrowed: []triage.Narrowed{{Fingerprint: "v1-a", Command: []string{"make", "test"}, Env: map[string]string{"GOFLAGS": "-run=^TestSell$"}}},
			Change:   &triage.ChangeMap{Gaps: []triage.Gap{{Path: "close.go", Line: 9, Touches: "a channel send"}}},
			Explained: []triage.Explained{{
				Stacks: triage.StacksKey(logged), Variable: name,
				Accesses: []triage.ExplainedAccess{{Locks: []string{}, Code: "s.left-- // " + name}, {Locks: []string{"s.mu"}, Code: "return s.left"}},
				Explanation: &parsers.Explanation{
					Shape: parsers.MissingLock, Guard: &parsers.Guard{Lock: "s.mu", Held: 7, Total: 8, Without: []int{0}},
					Edits: []parsers.Edit{{Kind: parsers.RemovedSync, File: "stock.go", Line: 20, Code: "s.mu.Lock"}},
				},
			}},
		},
	})
}

func TestTheExplanationComesBeforeTheStacksEverywhere(t *testing.T) {
	verdict := explainedVerdict("Stock.left")
	var console strings.Builder
	if err := Summary(&console, verdict, ""); err != nil {
		t.Fatal(err)
	}
	check := Check(reportOf(reportedRun("race", verdict)))
	unfolded, _, _ := strings.Cut(check.Summary, "<details>")
	packet, _, _ := strings.Cut(renderedPacket(t, verdict), "```text")
	for name, text := range map[string]string{"console": console.String(), "comment": unfolded, "packet": packet, "annotation": check.Annotations[0].Message} {
		wanted := []string{
			"`Stock.left` is written with no lock, and read under `s.mu`.", "This change removed the `s.mu.Lock` that was at `stock.go:20`.",
			"7 of the 8 accesses to `Stock.left` hold `s.mu`; this write in `shop.Sell` does not.", "A missing lock: ",
		}
		if name != "annotation" {
			wanted = append(wanted, "s.left--", "return s.left")
		}
		for _, want := range wanted {
			if !strings.Contains(text, want) || strings.Contains(text, "``") {
				t.Errorf("the %s lacks %q, or garbles it:\n%s", name, want, text)
			}
		}
	}
	if want := "\nGOFLAGS='-run=^TestSell$' racedesk run -- make test\n"; !strings.Contains(check.Summary, want) {
		t.Errorf("the comment lacks %q:\n%s", want, check.Summary)
	}
}

func TestNamesFromTheSourceStayText(t *testing.T) {
	html := commentHTML(t, Comment(reportOf(reportedRun("race", explainedVerdict("x` <img src=x> ` @acme/all `[a](b)")))))
	if strings.Contains(html, "<img") || strings.Contains(html, `href="b"`) || !strings.Contains(html, "&lt;img") {
		t.Error(html)
	}
}

func TestAGapIsListedAndAnnotatedOnceAfterTheRaces(t *testing.T) {
	verdict := explainedVerdict("Stock.left")
	report := reportOf(reportedRun("race", verdict))
	check := Check(report)
	for name, text := range map[string]string{"comment": check.Summary, "packet": renderedPacket(t, verdict)} {
		if strings.Count(text, "close.go:9") != 1 || strings.Count(text, "Add a test that reaches it") != 1 {
			t.Errorf("the %s does not have the gap and its remedy once:\n%s", name, text)
		}
	}
	var gaps []int
	for i, annotation := range append(check.Annotations, ReasonAnnotations(report)...) {
		if strings.Contains(annotation.Message, "a channel send") {
			gaps = append(gaps, i)
		}
	}
	if len(gaps) != 1 || gaps[0] != 2 {
		t.Errorf("the gap is annotation %v, want the one after the race's two", gaps)
	}
}
