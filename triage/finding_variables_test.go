package triage_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func TestARerunDoesNotUndoARaceOnASecondVariable(t *testing.T) {
	now := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	first := triage.Decide(triage.Evidence{Logs: racingOn("hits", "items", "hits")})
	known := first.KnownClusters()
	if len(known) != 1 || !slices.Equal(known[0].Variables, []string{"hits", "items"}) {
		t.Fatalf("got %+v", known)
	}
	rule := known.Adopt(nil, suppressions.Rule{Owner: "@acme/b"}, func(string) string { return "" }, suppressions.Terms{Now: now})[0].Rule
	rerun := triage.Evidence{Logs: racingOn("hits"), Earlier: first.Findings, Rules: []suppressions.Rule{rule}, Now: now}
	blocks := func(f triage.Finding) bool { return !f.Excused() }
	if got := triage.Decide(rerun).Findings; slices.ContainsFunc(got, blocks) {
		t.Errorf("a rule for both: %+v", got)
	}
	rerun.Rules[0].Variables = []string{"hits"}
	if got := triage.Decide(rerun).Findings; !slices.ContainsFunc(got, blocks) {
		t.Errorf("a rule for one: %+v", got)
	}
}

func racingOn(variables ...string) []triage.Log {
	var log triage.Log
	for _, variable := range variables {
		conflict := conflictOf(parsers.GoRace, parsers.DataRace, "a.dev/b.Get@b.go", "a.dev/b.Put@b.go")
		conflict.Variable = variable
		log.Reports = append(log.Reports, triage.Report{Conflict: conflict, Fingerprint: triage.Fingerprint(conflict)})
	}
	return []triage.Log{log}
}

func TestASecondVariableIsNamedAndKeepsItsOwnSample(t *testing.T) {
	logs := racingOn("hits", "items", "hits")
	verdict := triage.Decide(triage.Evidence{Logs: logs})
	if got := verdict.Findings[0].Account().String(); !strings.HasPrefix(got, "`hits` is ") || !strings.HasSuffix(got, " also races on `items`.") {
		t.Errorf("got %s", got)
	}
	reports := verdict.Reports(logs, nil)
	if len(reports) != 2 || reports[0].Occurrence.Count != 2 || reports[1].Sample.Conflict.Variable != "items" {
		t.Errorf("got %+v", reports)
	}
}

func TestAMapIsNotToBeMadeAtomic(t *testing.T) {
	for container, want := range map[parsers.Container]string{"": "make the variable atomic.", parsers.Map: "at both accesses."} {
		conflict := parsers.Conflict{Explanation: &parsers.Explanation{Shape: parsers.MissingLock, Container: container}}
		if got := triage.AccountOf(conflict).String(); !strings.HasSuffix(got, want) {
			t.Errorf("%q: got %s", container, got)
		}
	}
}

func TestRacesWithNoNameAreToldApartByTheirLines(t *testing.T) {
	now := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	on := func(lines ...string) []triage.Log {
		logs := racingOn(make([]string, len(lines))...)
		for i, line := range lines {
			accesses := logs[0].Reports[i].Conflict.Accesses
			accesses[0].Code, accesses[1].Code = line, line
		}
		return logs
	}
	adopt := func(logs []triage.Log) []suppressions.Rule {
		known := triage.Decide(triage.Evidence{Logs: logs}).KnownClusters()
		return []suppressions.Rule{known.Adopt(nil, suppressions.Rule{Owner: "@acme/b"}, func(string) string { return "" }, suppressions.Terms{Now: now})[0].Rule}
	}
	blocks := func(f triage.Finding) bool { return !f.Excused() }
	both, one := on("*low++", "*high++"), on("*low++")
	if got := triage.Decide(triage.Evidence{Logs: both, Rules: adopt(both), Now: now}).Findings; slices.ContainsFunc(got, blocks) {
		t.Errorf("adopting left %+v", got[0].Suppression.Problem)
	}
	earlier := triage.Decide(triage.Evidence{Logs: on("*high++")}).Findings
	if got := triage.Decide(triage.Evidence{Logs: one, Earlier: earlier, Rules: adopt(one), Now: now}).Findings; !slices.ContainsFunc(got, blocks) {
		t.Error("a rerun undid the race on other lines")
	}
}
