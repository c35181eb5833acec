package triage_test

import (
	"slices"
	"testing"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func TestARerunDoesNotUndoARaceOnASecondVariable(t *testing.T) {
	racingOn := func(variables ...string) []triage.Log {
		var log triage.Log
		for _, variable := range variables {
			conflict := conflictOf(parsers.GoRace, parsers.DataRace, "a.dev/b.Get@b.go", "a.dev/b.Put@b.go")
			conflict.Variable = variable
			log.Reports = append(log.Reports, triage.Report{Conflict: conflict, Fingerprint: triage.Fingerprint(conflict)})
		}
		return []triage.Log{log}
	}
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
