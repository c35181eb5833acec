package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestGitHubForkSpeaksOnlyForItsOwnCommit(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	rule := func(function string) string {
		return fmt.Sprintf("# owner: @acme/payments\n# reason: known\n# remove-when: it is fixed\n# expires: %s\nrace:queue.%s\n\n", inDays(30), function)
	}
	accepted := hubEvidence(sha("1"), nil, "Known")
	accepted[evidence.RulesFile], accepted[".racedesk.yaml"] = rule("Known"), "required_jobs:\n  go: {}\n"
	h.finish(githubtest.Workflow{ID: 1, Event: "push", Commit: sha("1"), Branch: "main"}, accepted)
	h.await(h.check(sha("1")), "completed/success")
	baseline, policy := h.get("/api/v1/baseline"+inHub+"&job=go"), h.get("/api/v1/policy"+inHub)
	before := h.await(baseline, sha("1")) + h.await(policy, "required_jobs")

	// The fork's branch is called main too, and its record names somebody else's pull request.
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("c"), Branch: "main"})
	h.SetPull(githubtest.Pull{Number: 2, Head: sha("f"), Branch: "main", Fork: true})
	forged := hubEvidence(sha("f"), map[string]any{"pr": 1, "branch": "main"}, "Known", "Push")
	forged[evidence.RulesFile], forged[".racedesk.yaml"] = rule("Known")+rule("Push"), "required_jobs: {}\n"
	h.finish(githubtest.Workflow{ID: 2, Event: "pull_request", Commit: sha("f"), Branch: "main", Fork: true}, forged)
	h.await(h.check(sha("f")), "completed/failure")
	if notes := h.Checks(sha("f"))[0].Output.Annotations; len(notes) != 2 || !strings.Contains(notes[0].Title+notes[0].Message, "Push") {
		t.Errorf("only the race that the default branch does not excuse should block: %+v", notes)
	}
	h.await(h.comment(2), "Push")
	h.await(h.get("/api/v1/runs/2"), `"trust":"fork"`, `"pr":2`)

	// A maintainer's rule does excuse a fork's race, and the fork's run leaves the rule as it was.
	h.upload("branch=main&job=other", hubEvidence(sha("1"), nil, "Known"))
	id := h.suppress("it is fixed", time.Now().Add(24*time.Hour))
	usage := h.get("/api/v1/suppressions/" + id)
	counted := usage()
	h.upload("pr=2&job=other", hubEvidence(sha("f"), nil, "Known"))
	if h.await(h.get("/api/v1/runs/4"), `"trust":"fork"`, `"result":"passed"`); usage() != counted {
		t.Errorf("the rule was\n%s and is\n%s", counted, usage())
	}

	// A relay and a tag carry the default branch's name too.
	for id, event := range map[int]string{3: "workflow_run", 4: "push"} {
		commit := sha(fmt.Sprint(id))
		relayed := hubEvidence(commit, nil)
		relayed[".racedesk.yaml"] = "required_jobs: {}\n"
		h.finish(githubtest.Workflow{ID: id, Event: event, Commit: commit, Branch: "main"}, relayed)
		h.await(h.check(commit), "completed")
	}
	if after := baseline() + policy(); after != before || len(h.Comments(1)) > 0 {
		t.Errorf("the baseline and the policy were\n%s and are\n%s", before, after)
	}
}

func TestGitHubMergeQueueGetsItsCheckAndSetsNoBaseline(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	queued := sha("9")
	h.tell("merge_group", "checks_requested", "merge_group.head_sha", queued)
	h.await(h.check(queued), "in_progress")
	h.finish(githubtest.Workflow{ID: 1, Event: "merge_group", Commit: queued, Branch: "gh-readonly-queue/main/pr-1-abc"}, hubEvidence(queued, nil))
	h.await(h.check(queued), "completed/success")
	h.await(h.get("/api/v1/baseline"+inHub+"&job=go&commit="+queued), `"comparable":false`)
}

func TestGitHubEvidenceThatIsMissingOrDamagedBlocks(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.SetPull(githubtest.Pull{Number: 1, Head: sha("a"), Branch: "topic"})
	h.Fail(githubtest.Fault{Operation: "actions/download-artifact", Skip: 1, Times: -1, Status: 500})
	workflow := githubtest.Workflow{ID: 1, Event: "pull_request", Commit: sha("a"), Branch: "topic"}
	h.finish(workflow, hubEvidence(sha("a"), nil), hubEvidence(sha("a"), map[string]any{"job": "second"}))
	h.await(h.comment(1), "could not be fetched yet")
	for _, run := range h.Checks(sha("a")) {
		if run.Status != "in_progress" {
			t.Errorf("on half the evidence, the check was %s", run.Conclusion)
		}
	}
	h.ClearFaults()
	h.call("POST /deliveries"+inHub, "")
	h.await(h.check(sha("a")), "completed/success", "second")

	h.SetWorkflow(workflow, githubtest.Artifact{Name: "racedesk-cut", Zip: "PK\x03\x04"}, githubtest.Artifact{Name: "racedesk-old", Expired: true})
	h.finish(workflow)
	h.await(h.check(sha("a")), "completed/failure", "racedesk-cut", "racedesk-old")
}

func TestGitHubPollingCatchesUpWithMissedWebhooks(t *testing.T) {
	h := hubAsApp(t, oftenPoll)
	h.server.Stop()
	for number := 1; number <= 101; number++ {
		h.SetPull(githubtest.Pull{Number: number, Head: fmt.Sprintf("%07x%033d", number, 0), Branch: fmt.Sprint("topic-", number)})
	}
	head := fmt.Sprintf("%07x%033d", 101, 0)
	h.SetFile(".github/CODEOWNERS", "queue/ @acme/queues\n")
	h.SetWorkflow(githubtest.Workflow{ID: 1, Event: "pull_request", Commit: head, Branch: "topic-101"}, h.artifacts(hubEvidence(head, nil, "Push"))...)
	h.start()
	h.await(h.comment(101), "queue/ring.go")
	h.await(h.get("/api/v1/clusters/1"), "@acme/queues")

	h.SetPull(githubtest.Pull{Number: 101, Head: sha("b"), Branch: "topic-101"})
	h.await(h.check(sha("b")), "in_progress")
	if checks, downloads := h.Requests("checks/create"), h.Requests("actions/download-artifact"); checks != 2 || downloads != 1 {
		t.Errorf("%d check runs were made and %d artifacts fetched", checks, downloads)
	}
}

func TestGitHubWebhooksAreSignedAndTakenOnce(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	first, again, unsigned := h.hook("star", "created", nil), h.hook("star", "created", nil), h.hook("pull_request", "opened", nil)
	again.Header.Set("X-GitHub-Delivery", first.Header.Get("X-GitHub-Delivery"))
	unsigned.Header.Del("X-Hub-Signature-256")
	foreign := h.hook("pull_request", "opened", map[string]any{"repository": map[string]any{"full_name": "outsider/shop"}})
	plain := testenv.StartServer(t)
	for _, sent := range []struct {
		request *http.Request
		want    string
	}{
		{first, `202 {"message":"accepted"}`}, {again, "accepted before"}, {unsigned, "401 "}, {foreign, "has no project"},
		{h.Webhook(plain.URL+"/api/v1/github/webhook", "pull_request", "opened", nil), "takes no webhooks"},
	} {
		if status, body := h.send(sent.request); !strings.Contains(fmt.Sprint(status, " ", body), sent.want) {
			t.Errorf("want %q, got %d %s", sent.want, status, body)
		}
	}
}

func TestGitHubIssueStaysLinkedAndEndsItsSuppression(t *testing.T) {
	h := hubAsApp(t, neverPoll)
	h.upload("branch=main", hubEvidence(sha("1"), nil, "Push"))
	h.await(h.get("/clusters/1"), "Open an issue")
	h.Fail(githubtest.Fault{Operation: "issues/create", Times: 1, Status: 502, AfterWork: true})
	h.call("POST /clusters/1/issue", "")
	h.call("POST /api/v1/clusters/1/issue", "")
	h.await(h.get("/api/v1/clusters/1/issue"), `"state":"open"`)
	issues := h.Issues()
	if len(issues) != 1 || !strings.Contains(issues[0].Body, "https://races.example.com/clusters/1") || !strings.Contains(issues[0].Body, "queue/ring.go:41") {
		t.Fatalf("issues: %+v", issues)
	}
	issue := issues[0]
	address := fmt.Sprintf("%s/acme/shop/issues/%d", h.WebURL, issue.Number)
	h.await(h.get("/api/v1/clusters/1"), address)

	rule := h.get("/api/v1/suppressions/" + h.suppress(address+" is closed", time.Now().Add(30*24*time.Hour)))
	for _, action := range []string{"closed", "reopened"} {
		issue.Closed = action == "closed"
		h.SetIssue(issue)
		h.tell("issues", action, "issue.number", issue.Number)
		h.settle()
		if strings.Contains(rule(), "condition-met") != issue.Closed || strings.Contains(h.get("/clusters/1")(), "is closed.") != issue.Closed {
			t.Errorf("once the issue is %s: %s", action, rule())
		}
	}
}

func TestGitHubOnlyAMergedPullRequestEndsASuppression(t *testing.T) {
	h := hubWithToken(t, oftenPoll)
	h.upload("branch=main", hubEvidence(sha("1"), nil, "Push"))
	h.SetPull(githubtest.Pull{Number: 7, Head: sha("a"), Closed: true})
	rule := h.get("/api/v1/suppressions/" + h.suppress("acme/shop#7", time.Now().Add(30*24*time.Hour)))
	h.await(func() string { return fmt.Sprint(h.Requests("issues/get") > 1) }, "true")
	if strings.Contains(rule(), "condition-met") {
		t.Error("a pull request that was closed unmerged met the condition")
	}
	h.SetPull(githubtest.Pull{Number: 7, Head: sha("a"), Closed: true, Merged: true})
	h.await(rule, "condition-met")
}
