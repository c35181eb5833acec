package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestGitHubTwentyJobsGiveOneCommentWhichComesBackWhenDeleted(t *testing.T) {
	h := hubWithToken(t, oftenPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	for range 110 {
		h.AddComment(1, "outsider", github.Marker+"forged")
	}
	var jobs sync.WaitGroup
	var names []string
	for i := range 20 {
		name := fmt.Sprintf("leg-%02d", i)
		names = append(names, name)
		jobs.Go(func() { h.upload("pr=1&job="+name, hubEvidence(sha("a"), nil)) })
	}
	jobs.Wait()
	h.await(h.comment(1), names...)
	h.await(h.check(sha("a")), "status success")
	if creates := h.Requests("issues/create-comment"); creates != 1 {
		t.Errorf("%d comments were created", creates)
	}
	h.DeleteComment(h.Comments(1)[110].ID)
	h.await(h.comment(1), names...)
	for _, comment := range h.Comments(1)[:110] {
		if comment.Body != github.Marker+"forged" {
			t.Fatalf("somebody else's comment was edited: %s", comment.Body)
		}
	}
}

func TestGitHubForcePushKeepsTheFailingRecordAndIgnoresLateResults(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	old, repaired := sha("a"), sha("b")
	h.SetPull(githubtest.Pull{Number: 1, Head: old, Files: []githubtest.File{{Path: "queue/ring.go", Patch: "@@ -41 +41 @@\n-a\n+b"}}})
	h.upload("pr=1", hubEvidence(old, nil, "Push"))
	h.upload("pr=1&attempt=2", hubEvidence(old, nil))
	h.await(h.comment(1), h.WebURL+"/acme/shop/blob/"+old+"/queue/ring.go#L41", "**failed** in attempt 2", "this change touches the line")
	h.await(h.check(old), "completed/failure")
	if notes := h.Checks(old)[0].Output.Annotations; len(notes) != 2 || notes[0].Line+notes[1].Line != 41+60 {
		t.Errorf("annotations: %+v", notes)
	}

	h.SetPull(githubtest.Pull{Number: 1, Head: repaired})
	h.tell("pull_request", "synchronize", "pull_request.number", 1)
	h.await(h.check(repaired), "in_progress")
	h.upload("pr=1", hubEvidence(repaired, nil))
	h.upload("pr=1&job=late", hubEvidence(old, nil, "Pop"))
	h.settle()
	h.await(h.check(repaired), "completed/success")
	body := h.await(h.comment(1), "No race observed", repaired[:7], old[:7], "Earlier, [`go`](https://races.example.com/runs/2) **failed**")

	writes := h.Requests("issues/update-comment") + h.Requests("checks/update")
	h.tell("check_run", "rerequested", "check_run.head_sha", repaired)
	h.settle()
	if runs := h.Checks(repaired); len(runs) != 2 || runs[0].Conclusion != "success" {
		t.Errorf("after a rerequest: %d check runs", len(runs))
	}
	if h.Requests("issues/update-comment")+h.Requests("checks/update") != writes {
		t.Error("a body that had not changed was sent again")
	}
	id := h.Comments(1)[0].ID
	h.DeleteComment(id)
	h.send(h.hook("issue_comment", "deleted", map[string]any{"issue": map[string]any{"number": 1}, "comment": map[string]any{"id": id}}))
	h.await(h.comment(1), body)
}

func TestGitHubFiveHundredConflictsFit(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	var functions []string
	for i := range 500 {
		functions = append(functions, fmt.Sprint("Push", i))
	}
	h.Fail(githubtest.Fault{Operation: "checks/update", Times: 1, Status: 502, AfterWork: true})
	h.upload("pr=1", hubEvidence(sha("a"), nil, functions...))
	h.settle()
	h.await(h.comment(1), "500")
	if runs := h.Checks(sha("a")); len(runs) != 1 || len(runs[0].Output.Annotations) != 200 {
		t.Errorf("%d check runs, with %d annotations", len(runs), len(runs[0].Output.Annotations))
	}
}

func TestGitHubOutageLimitsAndRefusalsLoseNothing(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	h.Fail(githubtest.Fault{Times: -1, Status: 503, Message: "down for <b>maintenance</b>"})
	h.upload("pr=1", hubEvidence(sha("a"), nil, "Push"))
	h.await(h.get("/deliveries"+inHub), "pull request #1", "503", "down for &lt;b&gt;maintenance")

	// This comes first, or a retry might get the check through.
	h.Revoke("checks")
	h.Revoke("statuses")
	for _, status := range []int{429, 403} {
		h.Heal()
		h.Fail(githubtest.Fault{Times: 1, Status: status, Header: http.Header{"Retry-After": {"1"}}})
		before := h.Requests("")
		h.call("POST /deliveries"+inHub, "")
		h.await(func() string { return fmt.Sprint(h.Requests("") > before) }, "true")
	}
	h.await(func() string { h.call("POST /deliveries"+inHub, ""); return h.deliveries() }, "it needs the permission checks")
	h.await(h.comment(1), "queue/ring.go")
	cli := testenv.Command{Env: h.server.Env()}
	check := []string{"github", "check", "--project", githubtest.Repository}
	if got := cli.Run(t, testenv.Binary(t), check...); got.Status != 1 || strings.Count(got.Stdout, "PROBLEM") != 1 || !strings.Contains(got.Stdout, "Checks: write: it is missing") {
		t.Errorf("%+v", got)
	}

	h.ClearFaults()
	cli.MustRun(t, testenv.Binary(t), check...)
	h.await(func() string { h.call("POST /deliveries"+inHub, ""); return h.deliveries() }, `"total":0`)
	h.await(h.check(sha("a")), "completed/failure")
}

func TestGitHubRateLimitPostponesTheDeliveryUntilItEnds(t *testing.T) {
	h := hubWithToken(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	h.settle()
	h.Fail(githubtest.Fault{Times: 1, Status: 429, Header: http.Header{"Retry-After": {"3000"}}})
	before := h.Requests("")
	h.upload("pr=1", hubEvidence(sha("a"), nil))
	h.await(h.deliveries, "rate limit")
	h.call("POST /deliveries"+inHub, "")
	h.await(h.deliveries, `"attempts":2`)
	var list struct {
		Items []struct {
			Next time.Time `json:"next_attempt_at"`
		}
	}
	if h.server.GetJSON(t, "/api/v1/deliveries"+inHub, &list); time.Until(list.Items[0].Next) < 40*time.Minute || h.Requests("") != before+1 {
		t.Errorf("%d requests, and the next at %s", h.Requests("")-before, list.Items[0].Next)
	}
}

func TestGitHubCrashInMidDeliveryRepeatsNothing(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	// The comment gets no answer until the server is dead.
	dead, release := context.WithCancel(t.Context())
	defer release()
	h.Fail(githubtest.Fault{Operation: "issues/create-comment", Times: 1, Status: 504, AfterWork: true, Before: func() { <-dead.Done() }})
	h.upload("pr=1", hubEvidence(sha("a"), nil, "Push"))
	h.await(h.comment(1), "queue/ring.go")
	h.server.Kill()
	h.server.Stop()
	release()
	reads := h.Requests("issues/list-comments")
	h.start()
	h.settle()
	h.await(h.comment(1), "queue/ring.go")
	if runs := h.Checks(sha("a")); len(runs) != 1 || len(runs[0].Output.Annotations) != 2 || h.Requests("issues/list-comments") == reads {
		t.Errorf("check runs: %+v", runs)
	}
}

func TestGitHubOnlyPassedIsGreen(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	base := hubEvidence(sha("1"), nil)
	base[".racedesk.yaml"] = "required_jobs:\n  go: {}\n  tsan:\n    paths: [engine]\n  loom:\n    paths: [rust]\n"
	h.upload("branch=main", base)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a"), Files: []githubtest.File{{Path: "moved/a.cc", Previous: "engine/a.cc"}}})
	h.upload("pr=1", hubEvidence(sha("a"), nil))
	if summary := h.await(h.check(sha("a")), "in_progress", "tsan"); strings.Contains(summary, "loom") {
		t.Errorf("a job is required for paths that the change leaves alone:\n%s", summary)
	}
	h.upload("pr=1&job=tsan", hubEvidence(sha("a"), map[string]any{"result": "incomplete", "exit_code": 2}))
	h.await(h.check(sha("a")), "completed/failure")
	h.upload("pr=1&job=tsan&attempt=2", hubEvidence(sha("a"), nil))
	h.await(h.check(sha("a")), "completed/success")

	base = hubEvidence(sha("2"), nil)
	base[".racedesk.yaml"] = "required_jobs:\n  soak: {}\n"
	h.upload("branch=main", base)
	h.await(h.check(sha("a")), "in_progress", "soak")
}

func TestGitHubFollowsSuppressionsWithoutANewRun(t *testing.T) {
	h := hubWithToken(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a")})
	h.upload("pr=1", hubEvidence(sha("a"), nil, "Push"))
	h.await(h.check(sha("a")), "status failure")
	rule := h.suppress("the queue is rewritten", time.Now().Add(24*time.Hour))
	h.await(h.check(sha("a")), "status success")
	h.await(h.comment(1), "acme/payments", "the queue is rewritten")
	var stored struct{ Revision int }
	h.server.GetJSON(t, "/api/v1/suppressions/"+rule, &stored)
	h.call("POST /api/v1/suppressions/"+rule+"/changes", fmt.Sprintf(`{"action": "remove", "why": "it hides too much", "revision": %d}`, stored.Revision))
	h.await(h.check(sha("a")), "status failure")

	// No request reaches the server from here on, so the expiry alone changes the comment.
	h.suppressBriefly()
	h.await(h.comment(1), "expired")
	h.await(h.check(sha("a")), "status failure")
}

// suppressBriefly adds a rule that is about to expire. A slow machine, on which the time is over
// before the server has read the request, gets longer.
func (h *hub) suppressBriefly() {
	h.t.Helper()
	for life := 3 * time.Second; ; life *= 2 {
		status, answer := h.server.Do(h.t, http.MethodPost, "/api/v1/suppressions"+inHub, strings.NewReader(hubRule("soon", time.Now().Add(life))))
		if status < http.StatusBadRequest {
			return
		}
		if !strings.Contains(answer, "is not in the future") || life > 2*time.Minute {
			h.t.Fatalf("%d %s", status, answer)
		}
	}
}
