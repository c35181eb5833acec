package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/github/githubtest"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

// hubServer is joined to a fake GitHub as an App, and delivers only when told to.
type hubServer struct {
	reader
	hub *githubtest.GitHub
}

func newHubServer(t *testing.T) hubServer {
	t.Helper()
	hub := githubtest.New(t)
	client, err := github.New(github.Config{APIURL: hub.WebURL, AppID: githubtest.AppID, PrivateKey: hub.PrivateKey})
	if err != nil {
		t.Fatal(err)
	}
	return hubServer{newAPIServer(t, Config{GitHub: GitHubConfig{Client: client}}).adminReader(), hub}
}

// poll lets a few minutes pass, and makes all deliveries and those that they call for.
func (h hubServer) poll() {
	h.t.Helper()
	h.check(h.github.Poll())
	for range 3 {
		h.ahead.Add(int64(5 * time.Minute))
		h.check(h.outbox.Drain(h.t.Context()))
	}
}

func hashOf(digit string) string { return strings.Repeat(digit, 40) }

// pullRun uploads a run of pull request 7, which fails if it is given functions that race.
func (r reader) pullRun(commit, ciRun string, attempt int, racing ...string) {
	r.t.Helper()
	r.attested("pr=7", map[string]any{"commit": hashOf(commit), "job": "go", "run_id": ciRun, "attempt": attempt}, racing...)
}

// wantHead holds the page and the API to one head.
func (r reader) wantHead(commit, result string) {
	r.t.Helper()
	head := r.must(http.StatusOK, "GET /api/v1/pulls/7/commits"+inShop+"&limit=1", "")["items"].([]any)[0].(map[string]any)
	if head["commit"] != hashOf(commit) || head["result"] != strings.ToLower(result) {
		r.t.Errorf("the head is %v and %v, want %s and %s", head["commit"], head["result"], commit, result)
	}
	r.shows(r.get("/pulls/7"+inShop), http.StatusOK, "<strong>"+result+".</strong>")
}

func TestRunsShowAForcePushBackToAnEarlierCommit(t *testing.T) {
	r := newAPIServer(t, Config{}).adminReader()
	r.pullRun("a", "1", 1, "Push")
	r.pullRun("b", "2", 1)
	r.pullRun("a", "1", 2, "Push")
	r.wantHead("b", "Passed")
	r.pullRun("a", "3", 1, "Push")
	r.wantHead("a", "Failed")
	r.pullRun("b", "2", 2)
	r.wantHead("a", "Failed")
	r.pullRun("c", "4", 1)
	r.wantHead("c", "Passed")
}

func TestGitHubSaysWhereAPullRequestIs(t *testing.T) {
	h := newHubServer(t)
	push := func(commit string) {
		h.hub.SetPull(githubtest.Pull{Number: 7, Head: hashOf(commit), Branch: "topic"})
		h.poll()
	}
	h.pullRun("a", "1", 1, "Push")
	push("a")
	h.pullRun("b", "2", 1)
	push("b")
	h.wantHead("b", "Passed")
	push("a")
	h.wantHead("a", "Failed")
	// Someone starts CI on the commit that was left, which without GitHub would look like a push.
	h.pullRun("b", "3", 1)
	h.poll()
	h.wantHead("a", "Failed")
	push("b")
	h.wantHead("b", "Passed")
	// GitHub has not been heard from since this run.
	h.pullRun("c", "4", 1, "Pop")
	h.wantHead("c", "Failed")
	push("d")
	h.wantHead("d", "Incomplete")
}

func TestGitHubSettlesWhetherAReportCameAfterTheFix(t *testing.T) {
	h := newHubServer(t)
	h.hub.Push(hashOf("1"), hashOf("2"), hashOf("3"), hashOf("4"))
	report := func(commit string) {
		h.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&branch=main&commit="+hashOf(commit), testenv.RaceLog("Push"))
	}
	report("1")
	h.must(http.StatusOK, "POST /api/v1/clusters/1/changes", `{"action": "fix", "commit": "`+hashOf("3")+`"}`)
	report("2")
	h.poll()
	h.expectField("/clusters/1", "state", "fixed")

	h.hub.Fail(githubtest.Fault{Times: -1, Status: http.StatusInternalServerError})
	report("4")
	h.poll()
	h.expectField("/clusters/1", "state", "fixed")
	h.hub.ClearFaults()
	h.ahead.Add(int64(time.Hour))
	h.poll()
	h.expectField("/clusters/1", "state", "regressed")
}
