package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

func init() {
	openTo(triagers, "POST /api/v1/clusters/:id/briefs", "POST /api/v1/clusters/:id/diagnoses", "POST /api/v1/clusters/:id/reproductions",
		"POST /clusters/:id/diagnoses", "POST /clusters/:id/reproductions")
}

// The answer is scripted: no model takes part in any test.
const scriptedAnswer = "Finding: lost update\nHazard: writer ordering\nSeverity: high\nPath A:\nS1. reads\nS2. writes\nPath B:\nS1. writes\n" +
	"Schedule: A:S1 -> B:S1 -> A:S2\nBad state: one short\nVerdict: POSSIBLE\nRule: no lock\nQuote: r.count++\nTest:\n```\n<-read\n```\n"

func TestADiagnosisIsCheckedAndStaysAHypothesisUntilReproduced(t *testing.T) {
	a := newAPIServer(t, Config{})
	for _, run := range []struct{ id, log string }{
		{"1", testenv.RaceLog("Push")}, {"2", testenv.RaceLog("Push")}, {"3", testenv.RaceLog("Drain")},
	} {
		a.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&run_id="+run.id, run.log)
	}
	post := func(status int, path string, body map[string]string) map[string]any {
		t.Helper()
		text, err := json.Marshal(body)
		a.check(err)
		return a.must(status, "POST /api/v1/clusters/"+path, string(text))
	}
	brief := map[string]string{"text": diagnosis.Excerpt{File: "ring.go", First: 7, Lines: []string{"r.count++"}}.Markdown("")}
	post(http.StatusUnprocessableEntity, "1/briefs", map[string]string{"text": "no source"})
	post(http.StatusCreated, "1/briefs", brief)
	post(http.StatusOK, "1/briefs", brief)

	invented := map[string]string{"brief": "1", "answer": strings.Replace(scriptedAnswer, "r.count++", "r.total++", 1)}
	if got := post(http.StatusUnprocessableEntity, "1/diagnoses", invented)["message"].(string); !strings.Contains(got, "line 13: the quote") {
		t.Errorf("an invented quote gave %q", got)
	}
	answer := map[string]string{"brief": "1", "answer": scriptedAnswer}
	post(http.StatusNotFound, "2/diagnoses", answer)
	if got := post(http.StatusCreated, "1/diagnoses", answer)["status"]; got != "hypothesis" {
		t.Errorf("a new diagnosis is %v", got)
	}
	post(http.StatusOK, "1/diagnoses", answer)

	for _, run := range []string{"1", "3", "99"} {
		post(http.StatusUnprocessableEntity, "1/reproductions", map[string]string{"diagnosis": "1", "run": run})
	}
	post(http.StatusNotFound, "2/reproductions", map[string]string{"diagnosis": "1", "run": "3"})
	post(http.StatusOK, "1/reproductions", map[string]string{"diagnosis": "1", "run": "2"})
	items := a.must(http.StatusOK, "GET /api/v1/clusters/1/diagnoses", "")["items"].([]any)
	if len(items) != 1 || items[0].(map[string]any)["status"] != "reproduced" {
		t.Errorf("diagnoses = %v, want one that is reproduced", items)
	}
}
