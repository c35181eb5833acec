package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func init() {
	openTo(triagers, "POST /api/v1/clusters/:id/plan")
	openTo(ciAndAdmins, "POST /api/v1/plans")
	walkFixtures = append(walkFixtures, func(a *apiServer) {
		a.must(http.StatusCreated, "POST /api/v1/plans"+inShop, a.planText(a.planOf("1", 20)))
	})
}

func (a *apiServer) planOf(cluster string, hits int) triage.Plan {
	return servicetest.Plan(a.must(http.StatusOK, "GET /api/v1/clusters/"+cluster, "")["fingerprints"].([]any)[0].(string), 41, hits)
}

func (a *apiServer) planText(plan triage.Plan) string { return string(evidence.PlanText(plan)) }

func TestAPlanIsStoredOnItsClusterAndComesBackAsItsFile(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push", "Pop"))
	a.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"redact": ["tenant-[0-9]+", "[0-9a-f]{12,}"]}`)
	a.must(http.StatusNotFound, "GET /api/v1/clusters/2/plan", "")
	good := a.planOf("2", 19)
	changed := func(change func(*triage.Plan)) string {
		plan := a.planOf("2", 20)
		change(&plan)
		return a.planText(plan)
	}
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"plans" + inShop, a.planText(a.planOf("2", 5)), http.StatusCreated},
		{"clusters/2/plan", a.planText(good), http.StatusCreated},
		{"plans" + inShop, a.planText(a.planOf("2", 9)), http.StatusOK},
		{"plans" + inShop + "&trust=fork", a.planText(a.planOf("2", 20)), http.StatusForbidden},
		{"clusters/2/plan", a.planText(a.planOf("1", 20)), http.StatusUnprocessableEntity},
		{"plans" + inShop, changed(func(p *triage.Plan) { p.Fingerprint = "v1-0" }), http.StatusNotFound},
		{"plans" + inShop, changed(func(p *triage.Plan) { p.Fingerprint = "" }), http.StatusUnprocessableEntity},
		{"plans" + inShop, changed(func(p *triage.Plan) { p.Pauses[0].HoldMS = triage.MaxHoldMS + 1 }), http.StatusUnprocessableEntity},
		{"plans" + inShop, `{"pause": []}`, http.StatusBadRequest},
	} {
		if got := a.must(c.status, "POST /api/v1/"+c.path, c.body); c.status < 300 && (got["cluster"] != "2" || got["kept"] != (c.status == http.StatusCreated)) {
			t.Errorf("%s answered %v", c.path, got)
		}
	}
	file := a.call(apiAdmin, "GET /api/v1/clusters/2/plan", "")
	if file.body != a.planText(good) || !strings.HasSuffix(file.header.Get("Content-Disposition"), good.FileName()) {
		t.Errorf("got %+v", file)
	}

	a.must(http.StatusCreated, "POST /api/v1/plans"+inShop, changed(func(p *triage.Plan) { p.Steps[0].Text = "runs `<script>tenant-42</script>`" }))
	page := a.call(apiAdmin, "GET /clusters/2", "").body
	for _, part := range []string{"<code>&lt;script&gt;", "Thread B", "20 of 20 runs", `href="/api/v1/clusters/2/plan"`, "racedesk run --plan " + good.FileName()} {
		if !strings.Contains(page, part) || strings.Contains(page, "tenant-42") {
			t.Fatalf("%q is missing, or the plan was not redacted:\n%s", part, page)
		}
	}
}

func TestAHuntsFolderBringsItsPlan(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push"))
	plan := a.planOf("1", 20)
	record := testenv.ScriptRecord(map[string]any{
		"format": 1, "result": "failed", "race_count": 1, "directory": "svc/api", "command": []string{"make", "race"},
		"schedules": triage.Schedules{Runs: 9, Plans: []triage.Plan{plan}, Forced: []string{plan.Fingerprint}},
	})
	run := a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.Zip(t, map[string]string{
		"out/record.json": record, "out/output.log": testenv.RaceLog("Push"), "out/" + plan.FileName(): a.planText(plan), "out/notes.txt": "x",
	}))
	skipped, err := json.Marshal(run["skipped"])
	if err != nil || strings.Contains(string(skipped), "plan-") || !strings.Contains(string(skipped), "notes.txt") || !strings.Contains(fmt.Sprint(run["findings"]), "forced:true") {
		t.Errorf("got %v", run)
	}
	want := "cd ./svc/api &amp;&amp; racedesk run --plan ../../" + plan.FileName() + " --out racedesk-replay -- make race"
	if page := a.call(apiAdmin, "GET /clusters/1", "").body; !strings.Contains(page, want) {
		t.Errorf("%q is not in\n%s", want, page)
	}
}
