package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

const (
	inHub = "?project=" + githubtest.Repository
	// neverPoll leaves only the poll at the start, so that a test shows what the webhooks do.
	neverPoll, oftenPoll = "--github-poll=1h", "--github-poll=1s"
)

// hub is a real server that is connected to a fake GitHub.
type hub struct {
	*githubtest.GitHub
	t         *testing.T
	server    *testenv.Server
	env, args []string
}

func sha(digit string) string { return strings.Repeat(digit, 40) }

func hubWithToken(t *testing.T, args ...string) *hub {
	t.Parallel()
	h := &hub{GitHub: githubtest.New(t), t: t, args: args}
	h.env = []string{"RACEDESK_GITHUB_TOKEN=" + h.Token}
	return h.open()
}

func hubAsApp(t *testing.T, args ...string) *hub {
	t.Parallel()
	h, dir := &hub{GitHub: githubtest.New(t), t: t}, t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"app.pem": string(h.PrivateKey)})
	h.env = []string{"RACEDESK_GITHUB_WEBHOOK_SECRET=" + h.WebhookSecret}
	h.args = append([]string{"--github-app-id", strconv.Itoa(githubtest.AppID), "--github-app-key", filepath.Join(dir, "app.pem")}, args...)
	return h.open()
}

func (h *hub) open() *hub {
	h.args = append(h.args, "--github-url", h.WebURL, "--public-url", "https://races.example.com", "--data", h.t.TempDir())
	h.start()
	h.call("PATCH /api/v1/project"+inHub, `{"allow_attested": true}`)
	return h
}

func (h *hub) start() { h.server = testenv.StartServerWith(h.t, h.env, h.args...) }

// call sends a request, such as "GET /path", that must succeed.
func (h *hub) call(request, body string) string {
	h.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	status, answer := h.server.Do(h.t, method, path, strings.NewReader(body))
	if status >= http.StatusBadRequest {
		h.t.Errorf("%s: %d %s", request, status, answer)
	}
	return answer
}

// hubEvidence is the folder of a run that reported a race in each of the functions.
func hubEvidence(commit string, changes map[string]any, functions ...string) map[string]string {
	record, log := map[string]any{"commit": commit, "job": "go"}, testenv.CleanLog
	if len(functions) > 0 {
		log += testenv.RaceLog(functions...)
		maps.Copy(record, map[string]any{"result": "failed", "exit_code": 66, "race_count": len(functions), "first_conflict": "queue/ring.go:41"})
	}
	maps.Copy(record, changes)
	return map[string]string{"record.json": testenv.ScriptRecord(record), "output.log": log}
}

func (h *hub) upload(query string, files map[string]string) {
	h.t.Helper()
	h.call("POST /api/v1/runs"+inHub+"&"+query, testenv.Zip(h.t, files))
}

func (h *hub) send(request *http.Request) (int, string) {
	h.t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		h.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (h *hub) hook(event, action string, changes map[string]any) *http.Request {
	return h.Webhook(h.server.URL+"/api/v1/github/webhook", event, action, changes)
}

// tell sends a webhook whose one changed field is named as "object.field".
func (h *hub) tell(event, action, field string, value any) {
	h.t.Helper()
	object, name, _ := strings.Cut(field, ".")
	if status, body := h.send(h.hook(event, action, map[string]any{object: map[string]any{name: value}})); status != http.StatusAccepted {
		h.t.Fatalf("the webhook %s: %d %s", event, status, body)
	}
}

// finish ends a workflow with those folders as its artifacts, and sends the webhook.
func (h *hub) finish(workflow githubtest.Workflow, folders ...map[string]string) {
	h.t.Helper()
	h.SetWorkflow(workflow, h.artifacts(folders...)...)
	run := map[string]any{"workflow_run": map[string]any{"id": workflow.ID, "head_sha": workflow.Commit}}
	h.send(h.hook("workflow_run", "completed", run))
}

func (h *hub) artifacts(folders ...map[string]string) (artifacts []githubtest.Artifact) {
	for i, files := range folders {
		artifacts = append(artifacts, githubtest.Artifact{Name: fmt.Sprint("racedesk-", i), Zip: testenv.Zip(h.t, files)})
	}
	return artifacts
}

// await waits until read gives a text with all the wanted parts, and returns it.
func (h *hub) await(read func() string, wanted ...string) string {
	h.t.Helper()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		text, missing := read(), ""
		for _, part := range wanted {
			if !strings.Contains(text, part) {
				missing = part
			}
		}
		if missing == "" {
			return text
		}
		if time.Since(start) > 2*time.Minute {
			h.t.Fatalf("%q never came in:\n%.1500s\ndeliveries: %s", missing, text, h.deliveries())
		}
	}
}

func (h *hub) get(path string) func() string {
	return func() string { return h.server.Get(h.t, path) }
}

func (h *hub) deliveries() string { return h.server.Get(h.t, "/api/v1/deliveries"+inHub) }

// settle waits until all that was asked for has been delivered.
func (h *hub) settle() {
	h.t.Helper()
	h.await(h.deliveries, `"total":0`)
}

// comment reads what racedesk has written on a pull request, which must be one comment at most.
func (h *hub) comment(pull int) func() string {
	return func() (body string) {
		for _, comment := range h.Comments(pull) {
			if comment.Login == "outsider" {
				continue
			}
			if body != "" {
				h.t.Fatal("racedesk has written two comments")
			}
			body = comment.Body
		}
		return body
	}
}

// check reads what a branch rule would see of a commit.
func (h *hub) check(commit string) func() string {
	return func() string {
		if runs := h.Checks(commit); len(runs) > 0 {
			return fmt.Sprintf("check %s/%s: %s", runs[0].Status, runs[0].Conclusion, runs[0].Output.Summary)
		}
		if statuses := h.Statuses(commit); len(statuses) > 0 {
			return "status " + statuses[0].State
		}
		return "nothing"
	}
}

func hubRule(removal string, expires time.Time) string {
	return fmt.Sprintf(
		`{"cluster": "1", "owner": "@acme/payments", "reason": "known", "removal_condition": %q, "expires_at": %q}`, removal, expires.Format(time.RFC3339))
}

func (h *hub) suppress(removal string, expires time.Time) (id string) {
	h.t.Helper()
	var rule struct{ ID string }
	answer := h.call("POST /api/v1/suppressions"+inHub, hubRule(removal, expires))
	if err := json.Unmarshal([]byte(answer), &rule); err != nil {
		h.t.Fatal(err)
	}
	return rule.ID
}
