package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/browser"
)

const (
	racyTill = `package till

// Till keeps the day's takings.
type Till struct{ cents int }

// Ring adds a sale.
func (t *Till) Ring(cents int) {
	// Takings <b>never</b> go down. TOKEN
	t.cents += cents
}

// Total is what was taken so far.
func (t *Till) Total() int {
	return t.cents
}
`
	tillTest = `package till

import "testing"

func TestRingWhileCounting(t *testing.T) {
	till, done := &Till{}, make(chan bool)
	go func() { till.Ring(250); close(done) }()
	t.Log(till.Total())
	<-done
}
`
)

func expectText(t *testing.T, chromium *browser.Browser, selector string, wanted ...string) {
	t.Helper()
	got := strings.Join(strings.Fields(chromium.Text(selector)), " ")
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s of %s = %q, want %q in it", selector, chromium.URL(), got, want)
		}
	}
}

// submitDecision opens one of the cluster page's forms, fills a field in and sends it.
func submitDecision(chromium *browser.Browser, action, field, value string) int {
	chromium.Click("#do-" + action + " summary")
	chromium.Type("#do-"+action+" [name="+field+"]", value)
	return chromium.Follow("#do-" + action + " button")
}

func TestBrowserAssignsMergesAndSplits(t *testing.T) {
	chromium, server := browser.New(t), testenv.StartServer(t)
	const query = "project=acme/shop&branch=main"
	otherLine := strings.Replace(testenv.RaceLog("Push"), "ring.go:41", "ring.go:45", 1)
	for _, log := range []string{testenv.RaceLog("Push"), testenv.RaceLog("Pop"), otherLine} {
		server.Upload(t, query, log)
	}
	chromium.Open(server.SignInURL)
	chromium.Open(server.URL + "/clusters/1")

	submitDecision(chromium, "assign", "owners", "@acme/queue")
	expectText(t, chromium, "#owners", "@acme/queue assigned")
	expectText(t, chromium, "#history", "admin assigned it to @acme/queue")

	if status := submitDecision(chromium, "merge", "into", "99"); status != http.StatusUnprocessableEntity {
		t.Errorf("a merge into nothing gave %d", status)
	}
	expectText(t, chromium, "[role=alert]", "has no cluster 99")
	expectText(t, chromium, "#related", "Both have an access in queue.Len")
	chromium.Follow("#related button")
	server.Upload(t, query+"&attempt=2", testenv.RaceLog("Pop"))
	chromium.Open(server.URL + "/clusters/2")
	expectText(t, chromium, ".cluster-head", "Cluster 1")
	expectText(t, chromium, "#occurrences h2", "4")
	chromium.Follow("#merged button")
	expectText(t, chromium, ".cluster-head", "Cluster 2")
	expectText(t, chromium, "#occurrences h2", "2")

	chromium.Open(server.URL + "/clusters/1")
	chromium.Click("#by-lines [name=keys]")
	chromium.Follow("#by-lines button")
	server.Upload(t, query+"&attempt=2", otherLine)
	chromium.Open(chromium.URL())
	expectText(t, chromium, ".cluster-head", "Cluster 3", "ring.go:45")
	expectText(t, chromium, "#occurrences h2", "2")
	chromium.Follow("[data-action=undo] button")
	expectText(t, chromium, "#by-lines", "ring.go:41", "ring.go:45")
}

func TestBrowserFollowsARealRaceToItsRegression(t *testing.T) {
	chromium, server := browser.New(t), testenv.StartServer(t)
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	repo := testenv.NewRepo(t, map[string]string{
		"go.mod": "module example.com/till\n\ngo 1.26\n", "till.go": strings.Replace(racyTill, "TOKEN", secret, 1), "till_test.go": tillTest,
		".github/CODEOWNERS": "* @acme/all\n/till.go @acme/payments payments@example.com\n",
	})
	runIn := func(dir string) {
		t.Helper()
		out, shell := t.TempDir(), testenv.Command{Dir: dir, Env: server.Env()}
		shell.Run(t, testenv.Binary(t), "run", "--no-reruns", "--out", out, "--", "go", "test", "-race", "-trimpath", "./...")
		if record, err := os.ReadFile(filepath.Join(out, "record.json")); err != nil || strings.Contains(string(record), secret) {
			t.Fatalf("the record is missing or holds the secret: %v", err)
		}
		if sent := shell.Run(t, testenv.Binary(t), "upload", "--project", "acme/till", out); sent.Status != 1 {
			t.Fatalf("upload: %+v", sent)
		}
		chromium.Open(server.URL + "/clusters/1")
	}
	chromium.Open(server.SignInURL)
	runIn(repo.Dir)
	expectText(t, chromium, "#report", "t.cents += cents", "return t.cents", "<b>never</b>")
	expectText(t, chromium, ".cluster-head", "till.(*Till).Ring", "till.(*Till).Total", "Till.cents is", "with no lock")
	expectText(t, chromium, "#tests", "TestRingWhileCounting")
	expectText(t, chromium, "#owners", "@acme/payments by CODEOWNERS")
	expectText(t, chromium, "#rate", "1 of 1 run")
	expectText(t, chromium, "#rerun", "go test -race")

	chromium.Open(server.URL + "/runs/1")
	expectText(t, chromium, ".explanation", "Till.cents is", "with no lock")
	chromium.Open(server.URL + "/clusters?project=acme/till&q=Till.cents")
	expectText(t, chromium, ".row-headline", "Till.cents is", "with no lock")
	chromium.Follow(".row-title")

	repo.Git(t, "branch", "older")
	fix := repo.Commit(t, map[string]string{"NOTES": "Meant as the fix."})
	submitDecision(chromium, "fix", "commit", fix[:10])
	expectText(t, chromium, "#fix", "Fixed in "+fix[:10]+" (", "on the word of admin")

	repo.Commit(t, nil)
	repo.Commit(t, nil)
	shallow := filepath.Join(t.TempDir(), "till")
	repo.Git(t, "clone", "--quiet", "--depth=1", fmt.Sprint("file://", repo.Dir), shallow)
	runIn(shallow)
	expectText(t, chromium, "#ancestry", "Ancestry unknown")

	repo.Git(t, "checkout", "--quiet", "older")
	repo.Commit(t, map[string]string{"NOTES": "Older work."})
	runIn(repo.Dir)
	expectText(t, chromium, "#fix", "Fixed in", "1 report since came from older commits")

	repo.Git(t, "checkout", "--quiet", "main")
	runIn(repo.Dir)
	expectText(t, chromium, ".cluster-head .badge", "regressed")
	expectText(t, chromium, "#fix", "contains the fix in "+fix[:7])
	expectText(t, chromium, "#history", "came back after the fix, in commit "+strings.TrimSpace(repo.Git(t, "rev-parse", "--short=7", "HEAD")))
	if got := (testenv.Command{Env: server.Env()}).MustRun(t, testenv.Binary(t), "reindex", "--project", "acme/till"); !strings.Contains(got, "4 read again, 0 filed anew") {
		t.Errorf("reindex said %q", got)
	}
}
