package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/provider"
	"github.com/racedesk/racedesk/triage"
)

// deskServer numbers its uploads, so that none is taken for a repeat.
type deskServer struct {
	*apiServer
	uploads int
}

func newDeskServer(t *testing.T) *deskServer {
	return &deskServer{apiServer: newAPIServer(t, Config{})}
}

// report uploads one process that raced in each function, the first of them first.
func (d *deskServer) report(origin string, functions ...string) {
	d.t.Helper()
	d.uploads++
	d.must(http.StatusCreated, fmt.Sprintf("POST /api/v1/runs%s&run_id=%d&%s", inShop, d.uploads, origin), testenv.RaceLog(functions...))
}

func (d *deskServer) act(decision string) {
	d.t.Helper()
	d.must(http.StatusOK, "POST /api/v1/clusters/changes"+inShop, "{"+decision+"}")
}

func (d *deskServer) read(path string, into any) {
	d.t.Helper()
	answer := d.call(apiAdmin, "GET "+path, "")
	if answer.status != http.StatusOK {
		d.t.Fatalf("%s: %d %s", path, answer.status, answer.body)
	}
	d.check(json.Unmarshal([]byte(answer.body), into))
}

// inboxIs walks the inbox two at a time, and writes it as "2 1(4 3)", with followers in brackets.
func (d *deskServer) inboxIs(query, want string) {
	d.t.Helper()
	var rows []string
	for cursor := ""; ; {
		var page inboxJSON
		d.read("/api/v1/inbox"+inShop+"&limit=2&cursor="+cursor+"&"+query, &page)
		for _, item := range page.Items {
			var followers []string
			for _, follower := range item.Followers {
				followers = append(followers, follower.ID.String())
			}
			rows = append(rows, strings.TrimSuffix(fmt.Sprintf("%s(%s)", item.Cluster.ID, strings.Join(followers, " ")), "()"))
		}
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	if got := strings.Join(rows, " "); got != want {
		d.t.Errorf("the inbox with %q is %q, want %q", query, got, want)
	}
}

func TestInboxRanksByHarm(t *testing.T) {
	d := newDeskServer(t)
	for range 8 {
		d.report("branch=main", "OftenLongAgo")
	}
	d.ahead.Store(int64(40 * aDay))
	d.report("branch=main&commit=aaaaaaa", "Regresses")
	d.report("branch=main", "Blocks")
	d.report("pr=7&branch=topic", "Blocks")
	for range 5 {
		d.report("branch=main", "Often")
	}
	d.report("branch=main", "Yesterday")
	d.ahead.Add(int64(aDay))
	d.report("branch=main", "Today")
	d.inboxIs("", "3 4 6 5 2 1")

	d.act(`"clusters": ["2"], "action": "fix", "commit": "bbbbbbb"`)
	d.inboxIs("", "3 4 6 5 1")
	d.inboxIs("view=all", "3 4 6 5 1 2")
	d.report("branch=main&commit=bbbbbbb", "Regresses")
	d.inboxIs("", "2 3 4 6 5 1")
}

func TestInboxFoldsFollowersAndLosesNone(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push", "Pop", "Peek")
	d.inboxIs("", "1(3 2)")
	d.inboxIs("q=pop", "2")
	d.report("branch=main", "Peek")
	d.inboxIs("", "3 1(2)")
	d.act(`"clusters": ["1"], "action": "fix", "commit": "bbbbbbb"`)
	d.inboxIs("", "3 2")
}

func TestInboxFilters(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.report("branch=release", "Drain")
	d.report("pr=7&branch=topic", "Grow")
	d.act(`"clusters": ["1"], "action": "assign", "owners": ["@acme/Payments", "@acme/web"]`)
	d.act(`"clusters": ["2"], "action": "confirm"`)
	for query, want := range map[string]string{
		"": "2 1", "view=pull-requests": "3", "view=all&branch=topic": "3", "branch=refs/heads/release": "2", "branch=rel": "",
		"state=confirmed": "2", "owner=@acme/payments": "1", "owner=@acme/pay": "", "owner=none": "2", "mine=true": "",
		"q=DRAIN": "2", "q=ring.go:60+push": "2 1", "q=ring.go+drain": "2", "q=testpush": "2 1", "q=drain+absent": "",
		"detector=go-race&kind=data-race": "2 1", "detector=tsan": "", "kind=deadlock": "",
	} {
		d.inboxIs(query, want)
	}
	for query, want := range map[string]float64{"": 3, "&q=grow": 1, "&view=open": 2} {
		list := d.must(http.StatusOK, "GET /api/v1/clusters"+inShop+query, "")
		if list["total"] != want || len(list["items"].([]any)) != int(want) {
			t.Errorf("the clusters with %q are %v, want %v", query, list, want)
		}
	}
	for _, query := range []string{"view=mine", "state=open", "mine=perhaps", "cursor=!"} {
		d.must(http.StatusBadRequest, "GET /api/v1/inbox"+inShop+"&"+query, "")
	}
	d.report("branch=main", "Grow")
	d.inboxIs("view=pull-requests", "")
	d.inboxIs("q=grow", "3")
}

func TestMineFollowsWhoIsSignedIn(t *testing.T) {
	a := newSignInServer(t)
	d := &deskServer{apiServer: a.apiServer}
	d.report("branch=main", "Push")
	d.report("branch=main", "Pop")
	d.act(`"clusters": ["1"], "action": "assign", "owners": ["@acme/web", "@Viewer"]`)
	a.grantRole("acme/shop", "@viewer", "viewer")
	cookie := a.session("github", provider.Account{ID: 1, Login: "viewer"})
	page := a.call("", "GET /clusters"+inShop+"&mine=true", "", "Cookie", cookie).body
	if !strings.Contains(page, `href="/clusters/1"`) || strings.Contains(page, `href="/clusters/2"`) || strings.Contains(page, `name="cluster"`) {
		t.Errorf("a viewer should see cluster 1 alone, and no bulk actions:\n%s", page)
	}
}

func TestBulkActionsAreAllOrNothing(t *testing.T) {
	d := newDeskServer(t)
	for _, function := range []string{"Push", "Pop", "Peek"} {
		d.report("branch=main", function)
	}
	d.must(http.StatusCreated, "POST /api/v1/runs?project=acme/web", testenv.RaceLog("Serve"))
	for _, clusters := range []string{`"1", "4"`, `"1", "99"`, ``} {
		d.must(http.StatusUnprocessableEntity, "POST /api/v1/clusters/changes"+inShop, `{"action": "confirm", "clusters": [`+clusters+`]}`)
	}
	d.inboxIs("state=confirmed", "")

	r := d.adminReader()
	refused := r.submit(r.form("/clusters"+inShop, "/clusters", "").with("action=assign&cluster=2"))
	if r.shows(refused, http.StatusUnprocessableEntity, "Name the new owner"); strings.Count(refused.body, " checked") != 1 {
		t.Errorf("the refusal lost the tick:\n%s", refused.body)
	}
	r.shows(r.submit(r.form("/clusters"+inShop+"&q=pop", "/clusters", "").with("action=merge&cluster=2&cluster=1")), http.StatusOK, "Merged 2 clusters.", `value="pop"`)
	for _, stale := range []string{`"action": "confirm", "clusters": ["2", "3"]`, `"action": "merge", "clusters": ["2", "3"]`} {
		d.must(http.StatusUnprocessableEntity, "POST /api/v1/clusters/changes"+inShop, "{"+stale+"}")
	}
	d.inboxIs("", "1 3")
	d.inboxIs("q=pop", "1")
	d.act(`"clusters": ["2"], "action": "undo"`)
	d.inboxIs("q=pop", "2")
}

func TestOverviewFollowsClustersAndRuns(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.report("branch=main", "Pop")
	d.ahead.Store(int64(14 * aDay))
	d.report("branch=main", "Push")
	d.report("branch=main", "Peek")
	d.report("pr=7", "Grow")
	d.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.CleanLog)
	d.act(`"clusters": ["2"], "action": "fix", "commit": "bbbbbbb"`)
	d.act(`"clusters": ["3"], "action": "assign", "owners": ["@acme/web"]`)

	var overview triage.Overview
	d.read("/api/v1/overview"+inShop, &overview)
	then, now := overview.Weeks[9], overview.Weeks[11]
	got := fmt.Sprint(overview.States, overview.Ages, overview.Files, overview.Owners, overview.IncompleteCauses,
		[]int{then.Opened, then.Fixed, then.Runs, then.Incomplete}, []int{now.Opened, now.Fixed, now.Runs, now.Incomplete})
	const want = "map[fixed:1 new:2] [{under a week 1} {1 to 4 weeks 1} {4 to 12 weeks 0} {over 12 weeks 0}] " +
		"[{queue/ring.go 3}] [{ 1} {@acme/web 1}] [{no-record 1}] [2 0 2 0] [1 1 4 1]"
	if got != want {
		t.Errorf("the overview is\n%s, want\n%s", got, want)
	}
}

func TestACommitsPageCountsAJobOnce(t *testing.T) {
	d := newDeskServer(t)
	d.report("pr=7&job=go-race&commit=aaaaaaa&run_id=1", "Push")
	d.report("pr=7&job=go-race&commit=aaaaaaa&run_id=2", "Pop")
	r := d.adminReader()
	r.shows(d.call(apiAdmin, "GET /pulls/7"+inShop, ""), http.StatusOK, "1 job failed.", `href="/clusters/1"`, `href="/clusters/2"`)
}

func TestPullRequestPageShowsItsLatestCommit(t *testing.T) {
	d := newDeskServer(t)
	d.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&branch=main&commit=ccccccc", testenv.Zip(t, map[string]string{
		"output.log": testenv.CleanLog, ".racedesk.yaml": "required_jobs: {go-race: {}, tsan: {}}\n",
	}))
	d.report("pr=7&job=go-race&commit=aaaaaaa", "Push")
	d.report("pr=7&job=go-race&commit=bbbbbbb", "Pop")
	d.report("pr=7&job=go-race&commit=aaaaaaa&attempt=2", "Push")

	var commits struct{ Items []triage.CommitVerdict }
	d.read("/api/v1/pulls/7/commits"+inShop, &commits)
	if !slices.EqualFunc(commits.Items, []string{"bbbbbbb", "aaaaaaa"}, func(v triage.CommitVerdict, want string) bool { return v.Commit == want }) {
		t.Errorf("the commits are %v", commits.Items)
	}
	page := d.call(apiAdmin, "GET /pulls/7"+inShop, "").body
	for _, want := range []string{"1 job failed, 1 job missing.", "tsan", `href="/clusters/2"`, "# Failed", "Earlier commits"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	d.must(http.StatusNotFound, "GET /pulls/8"+inShop, "")
}
