package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/suppressions"
)

const (
	postRule = "POST /api/v1/suppressions" + inShop
	aDay     = 24 * time.Hour
)

// rule gives the body for a new rule that expires in 30 days. Of two fields with one name, the given one wins.
func (a *apiServer) rule(fields string) string {
	return fmt.Sprintf(`{"owner": "@acme/queue", "reason": "Only a statistic.", "removal_condition": {"kind": "fix-verified"}, "expires_at": %q, %s}`,
		a.now().Add(30*aDay).Format(time.RFC3339), fields)
}

func (a *apiServer) item(id string) (item suppressions.Item) {
	a.t.Helper()
	a.check(json.Unmarshal([]byte(a.call(apiAdmin, "GET /api/v1/suppressions/"+id, "").body), &item))
	return item
}

func (a *apiServer) change(status int, id, fields string) {
	a.t.Helper()
	a.must(status, "POST /api/v1/suppressions/"+id+"/changes", fmt.Sprintf(`{"revision": %d, "why": "agreed", %s}`, a.item(id).Revision, fields))
}

// attested uploads a complete run that reports a race in each function, and returns its ID.
func (a *apiServer) attested(query string, changes map[string]any, functions ...string) string {
	a.t.Helper()
	a.must(http.StatusOK, "PATCH /api/v1/project"+inShop, `{"allow_attested": true}`)
	record, log := map[string]any{}, testenv.CleanLog
	if len(functions) > 0 {
		log += testenv.RaceLog(functions...)
		maps.Copy(record, map[string]any{"result": "failed", "exit_code": 66, "race_count": len(functions), "first_conflict": "queue/ring.go:41"})
	}
	// Each run is of a commit of its own, which the clock numbers.
	record["commit"] = fmt.Sprintf("%07x", a.ahead.Add(1)&0xfffffff)
	maps.Copy(record, changes)
	if more, ok := record["log"].(string); ok {
		log += more
	}
	archive := testenv.Zip(a.t, map[string]string{"record.json": testenv.ScriptRecord(record), "output.log": log})
	return a.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&"+query, archive)["id"].(string)
}

// expectField checks one field of what a GET answers, as text.
func (a *apiServer) expectField(path, field, want string) {
	a.t.Helper()
	if answer := a.must(http.StatusOK, "GET /api/v1"+path, ""); !strings.Contains(fmt.Sprint(answer[field]), want) {
		a.t.Errorf("%s of %s is not %q: %v", field, path, want, answer)
	}
}

func TestARuleIsRefusedWithItsCause(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.attested("", nil, "Push")
	a.must(http.StatusCreated, "POST /api/v1/runs?project=acme/web", testenv.RaceLog("Pop"))
	const offer = "race:^example.com/shop/queue.Len$"
	for fields, want := range map[string]string{
		`"job": "linux"`: "a pattern or a cluster",
		`"cluster": 1, "owner": "", "reason": " "`:           "no owner, no reason",
		`"cluster": "1", "removal_condition": ""`:            "no removal_condition",
		`"cluster": "1", "removal_condition": {"kind": "x"}`: "kind of removal_condition",
		`"cluster": "1", "expires_at": ""`:                   "no expires_at",
		`"cluster": "1", "expires_at": "soon"`:               "expires_at",
		`"cluster": "1", "expires_at": "2020-01-01"`:         "not in the future",
		`"cluster": "1", "expires_at": "2999-01-01"`:         "180 days",
		`"cluster": "1", "detector": "asan"`:                 "detector",
		`"cluster": "2"`:                                     "no cluster",
		`"pattern": "queue.Push"`:                            "type",
		`"pattern": "race:queue.Push\nrace:*"`:               "one line",
		`"pattern": "race:*"`:                                offer,
		`"pattern": "race:example.com/shop"`:                 offer,
		`"pattern": "race:/build/shop/"`:                     "too broad",
		`"pattern": "race:runtime.", "cluster": "1"`:         offer,
		`"pattern": "race:queue.Pop", "cluster": "1"`:        "does not match cluster 1",
	} {
		if message := a.must(http.StatusUnprocessableEntity, postRule, a.rule(fields))["message"].(string); !strings.Contains(message, want) {
			t.Errorf("%s: %q does not say %q", fields, message, want)
		}
	}
	preview := a.must(http.StatusOK, "POST /api/v1/suppressions/preview"+inShop, a.rule(`"pattern": "race:queue.Push"`))
	if hides := fmt.Sprint(preview["hides"]); !strings.Contains(hides, "queue.Push") || preview["refusal"] != nil {
		t.Errorf("preview: %v", preview)
	}
	a.expectField("/suppressions"+inShop, "total", "0")
	a.must(http.StatusCreated, postRule, a.rule(`"cluster": "1"`))
	a.must(http.StatusUnprocessableEntity, postRule, a.rule(`"cluster": "1"`))
}

func TestStoredVerdictsFollowTheirRule(t *testing.T) {
	a := newAPIServer(t, Config{})
	racy, rerun := a.attested("commit=abcdef0", map[string]any{"commit": "abcdef0"}, "Push"), a.attested("attempt=2", map[string]any{"commit": "abcdef0"})
	expect := func(result, state, passed string) {
		t.Helper()
		a.expectField("/runs/"+racy, "result", result)
		a.expectField("/runs/"+rerun, "result", result)
		a.expectField("/runs/"+racy, "race_count", "1")
		a.expectField("/clusters/1", "state", state)
		a.expectField("/runs"+inShop+"&result=passed", "total", passed)
	}
	expect("failed", "new", "0")
	a.must(http.StatusCreated, postRule, a.rule(`"cluster": "1", "by": "queue team"`))
	expect("passed", "suppressed", "2")
	if packet := a.call(apiAdmin, "GET /api/v1/runs/"+racy+"/packet", "").body; !strings.Contains(packet, "acme/queue") || !strings.Contains(packet, "fix verified") {
		t.Errorf("the packet lacks the owner or the condition:\n%s", packet)
	}
	a.ahead.Add(int64(31 * aDay))
	expect("failed", "new", "0")
	a.expectField("/runs/"+racy, "reasons", "it expired on")
	a.change(http.StatusOK, "1", `"action": "renew"`)
	expect("passed", "suppressed", "2")
	a.change(http.StatusOK, "1", `"action": "reassign", "owner": "@acme/ring"`)
	a.change(http.StatusConflict, "1", `"action": "remove", "revision": 2`)
	a.change(http.StatusUnprocessableEntity, "1", `"action": "remove", "why": " "`)
	a.change(http.StatusOK, "1", `"action": "remove"`)
	expect("failed", "new", "0")

	var trail []string
	for _, event := range a.item("1").History {
		trail = append(trail, fmt.Sprint(event.Action, " by ", event.By, ": ", event.Why, " ", !event.At.IsZero()))
	}
	want := "create by queue team: Only a statistic. true|renew by admin: agreed true|reassign by admin: agreed true|remove by admin: agreed true"
	if got := strings.Join(trail, "|"); got != want {
		t.Errorf("audit trail: %s", got)
	}
	a.expectField("/suppressions"+inShop, "total", "0")
	a.expectField("/suppressions"+inShop+"&removed=true", "total", "1")
}

func TestOlderRunsAreReevaluatedAfterTheAnswer(t *testing.T) {
	a := newAPIServer(t, Config{})
	const runs = service.CatchUpRuns + 15
	for range runs {
		a.attested("", nil, "Push")
	}
	a.must(http.StatusCreated, postRule, a.rule(`"cluster": "1"`))
	a.expectField(fmt.Sprint("/runs/", runs), "result", "passed")
	a.expectField("/runs/1", "result", "failed")
	for a.services.CatchUp(t.Context()) {
		t.Log("more to judge")
	}
	a.expectField("/runs"+inShop+"&result=passed", "total", fmt.Sprint(runs))
}

func TestAnImportedRuleIsApprovedOnTheDefaultBranchAndThenDrifts(t *testing.T) {
	a := newAPIServer(t, Config{})
	const post = "POST /api/v1/suppressions/import" + inShop
	draft := `{"items": [{"target": "pattern", "pattern": "race:queue.Push"}]`
	outcome := func(body string) string { return fmt.Sprint(a.must(http.StatusOK, post, body)["items"]) }
	whole := `{"items": [` + a.rule(`"target": "pattern", "pattern": "race:queue.Push"`) + `]}`
	for i, step := range [][2]string{
		{draft + `, "preview": true}`, "outcome:added"}, {draft + "}", "outcome:added"}, {draft + "}", "state:draft"},
		{whole, "outcome:completed"}, {whole, "outcome:unchanged"},
	} {
		if got := outcome(step[0]); !strings.Contains(got, step[1]) {
			t.Errorf("import %d: %s, want %s", i, got, step[1])
		}
	}
	early := a.attested("pr=7&branch=main", nil, "PushAll")
	a.expectField("/runs/"+early, "result", "passed")
	a.expectField("/runs/"+a.attested("branch=main", nil, "Push"), "result", "passed")
	drifted := a.attested("branch=main", nil, "Push", "PushAll")
	a.expectField("/runs/"+drifted, "reasons", "drifted")
	if item := a.item("1"); item.Usage.Hits != 3 || len(item.Drifts) != 1 || item.Drifts[0].ID != "1" || item.Hides[0].ID != "2" {
		t.Errorf("%+v", item)
	}
	a.services.CatchUp(t.Context())
	a.expectField("/runs/"+early, "result", "failed")

	a.change(http.StatusOK, "1", `"action": "widen", "clusters": ["1"]`)
	a.expectField("/runs/"+drifted, "result", "passed")
	a.change(http.StatusOK, "1", `"action": "narrow", "pattern": "race:queue.Push$"`)
	a.expectField("/runs/"+drifted, "result", "failed")
	if item := a.item("1"); len(item.Needs) > 0 || item.HiddenCount != 1 || !strings.Contains(outcome(whole), "outcome:unchanged") {
		t.Errorf("after narrowing: %+v", item)
	}
	for format, want := range map[string]string{"native": "\nrace:queue.Push$\n", "json": `"race:queue.Push$"`, "csv": ",'@acme/queue,"} {
		if file := a.call(apiAdmin, "GET /api/v1/suppressions/export"+inShop+"&format="+format, "").body; !strings.Contains(file, want) {
			t.Errorf("%s export:\n%s", format, file)
		}
	}
}

func TestOnlyRunsThatWouldHaveHitARuleCount(t *testing.T) {
	a := newAPIServer(t, Config{})
	const main = "branch=main&job=go"
	a.attested(main, nil, "Push")
	a.must(http.StatusCreated, postRule, a.rule(`"pattern": "race:queue.Push", "removal_condition": {"kind": "not-hit", "runs": 2}`))
	a.attested(main, nil)
	a.attested("branch=main&job=native", nil)
	a.attested(main+"&pr=3", nil)
	a.attested(main, map[string]any{"test_target": "./other"})
	a.attested(main, map[string]any{"result": "incomplete", "exit_code": 2})
	a.attested(main, map[string]any{"detector_options": map[string]string{"GORACE": "suppressions=file"}})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&"+main, testenv.CleanLog)
	if item := a.item("1"); item.Usage.QuietRuns != 1 || len(item.Needs) > 0 {
		t.Fatalf("%+v", item)
	}
	a.attested(main, nil)
	a.expectField("/suppressions/1", "needs", "condition-met")
	native := a.attested(main, map[string]any{"log": "ThreadSanitizer: Matched 3 suppressions (pid=9):\n3 race:queue.Push\n"})
	a.expectField("/runs/"+native, "result", "passed")
	if item := a.item("1"); item.Usage.QuietRuns != 0 || item.Usage.NativeHits != 3 || item.Usage.Hits != 1 || len(item.Needs) > 0 {
		t.Errorf("after a native hit: %+v", item)
	}
}

func TestAdoptLeavesOutWhatOnlyAPullRequestBrings(t *testing.T) {
	a := newAPIServer(t, Config{})
	const post = "POST /api/v1/suppressions/adopt" + inShop
	onMain, onBranch := a.attested("branch=main", nil, "Push"), a.attested("pr=3", nil, "Push", "Pop")
	if plan := a.must(http.StatusOK, post, "{}"); plan["total"] != 1.0 || !strings.Contains(fmt.Sprint(plan), "queue.Push$") {
		t.Errorf("plan: %v", plan)
	}
	a.must(http.StatusUnprocessableEntity, post, `{"clusters": ["1"]}`)
	a.expectField("/suppressions"+inShop, "total", "0")
	a.must(http.StatusOK, post, `{"clusters": ["1", "2"], "owner": "@acme/all", "codeowners": "/queue/ @acme/queue"}`)
	a.expectField("/suppressions/1", "owner", "@acme/queue")
	a.expectField("/runs/"+onMain, "result", "passed")
	a.expectField("/runs/"+onBranch, "result", "failed")
}

func TestFactsMeetConditions(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.attested("", nil, "Push", "Pop", "Peek")
	for i, condition := range []string{"example.com/ring >= 1.2", "acme/shop#7 is closed", "fix verified"} {
		a.must(http.StatusCreated, postRule, a.rule(fmt.Sprintf(`"cluster": %d, "removal_condition": %q`, i+1, condition)))
	}
	upgraded := map[string]any{"dependencies": map[string]string{"example.com/ring": "v1.3.0"}}
	a.attested("pr=4", upgraded)
	if agenda := a.call(apiAdmin, "GET /api/v1/review"+inShop, "").body; strings.Contains(agenda, "condition-met") {
		t.Fatal(agenda)
	}
	a.attested("branch=main", upgraded)
	fingerprint := a.item("3").Fingerprints[0]
	a.check(a.store.Update(func(tx *store.Tx) error {
		project, _ := tx.Project("acme/shop")
		if err := tx.SetIssueClosed(project, "acme/shop#7", true); err != nil {
			return err
		}
		return tx.SetFixVerified(project, fingerprint, true)
	}))
	for _, id := range []string{"1", "2", "3"} {
		a.expectField("/suppressions/"+id, "needs", "condition-met")
	}
	a.must(http.StatusCreated, "POST /api/v1/meetings"+inShop, `{"number": 1}`)
	a.must(http.StatusConflict, "POST /api/v1/meetings"+inShop, `{"number": 1}`)
	a.expectField("/meetings/1"+inShop, "minutes", "not reached, so decide it. Condition met: example.com/ring is at v1.3.0.")
}
