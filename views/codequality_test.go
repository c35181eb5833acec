package views

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// quality gives each issue as "PATH:LINE CHECK SEVERITY", and its fingerprint.
func quality(t *testing.T, verdict triage.Verdict) (places, fingerprints []string) {
	t.Helper()
	verdict.Record, verdict.Checkout = &triage.Record{}, triage.Checkout{Root: "/work"}
	var out bytes.Buffer
	var issues []map[string]any
	if err := CodeQuality(&out, verdict, "output.log"); err != nil || json.Unmarshal(out.Bytes(), &issues) != nil || issues == nil {
		t.Fatalf("%v: %s", err, &out)
	}
	for _, issue := range issues {
		place := issue["location"].(map[string]any)
		places = append(places, fmt.Sprintf("%s:%v %s %s", place["path"], place["lines"].(map[string]any)["begin"], issue["check_name"], issue["severity"]))
		fingerprints = append(fingerprints, issue["fingerprint"].(string))
		if text := issue["description"].(string); len(text) < 10 || strings.Contains(text, "\n") {
			t.Errorf("the description is %q", text)
		}
	}
	return places, fingerprints
}

func TestCodeQualityPutsEachRaceOnItsLines(t *testing.T) {
	race := func(fingerprint string, frames ...parsers.Frame) triage.Finding {
		finding := triage.Finding{Fingerprint: fingerprint, Conflict: parsers.Conflict{Kind: parsers.DataRace}}
		for _, frame := range frames {
			finding.Conflict.Accesses = append(finding.Conflict.Accesses, parsers.Access{Op: parsers.Write, Stack: []parsers.Frame{frame}})
		}
		return finding
	}
	at := func(file string, line int) parsers.Frame {
		return parsers.Frame{Function: "shop.F", File: file, Line: line}
	}
	excused := race("v1-d", at("/work/d.go", 1))
	excused.Suppression = &suppressions.Judgement{Excused: true}
	places, before := quality(t, triage.Verdict{Result: triage.Failed, Findings: []triage.Finding{
		race("v1-a", at("/work/q/b.go", 9), at("/work/q/a.go", 4)), race("v1-b", at("/work/q/a.go", 4), at("/work/q/a.go", 4)), race("v1-c", at("", 0)), excused,
	}})
	const kind = " racedesk/data-race critical"
	if want := []string{"q/a.go:4" + kind, "q/b.go:9" + kind, "q/a.go:4" + kind, "output.log:1" + kind}; !slices.Equal(places, want) ||
		len(slices.Compact(slices.Sorted(slices.Values(before)))) != len(want) {
		t.Fatalf("got %q with %q", places, before)
	}
	_, moved := quality(t, triage.Verdict{Findings: []triage.Finding{race("v1-a", at("/work/q/a.go", 14), at("/work/q/b.go", 19))}})
	if !slices.Equal(moved, before[:2]) {
		t.Errorf("lines that moved changed %q to %q", before[:2], moved)
	}
}

func TestCodeQualityIsEmptyOnlyForAPass(t *testing.T) {
	if places, _ := quality(t, triage.Verdict{Result: triage.Passed}); places != nil {
		t.Errorf("a pass gives %q", places)
	}
	hung := triage.Verdict{Result: triage.Incomplete, Reasons: []triage.Reason{{Code: triage.CodeTimeout, Message: "it hung"}}}
	if places, _ := quality(t, hung); !slices.Equal(places, []string{"output.log:1 racedesk/timeout major"}) {
		t.Errorf("a timeout gives %q", places)
	}
}
