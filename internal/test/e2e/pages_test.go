package e2e

import (
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func pageShows(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(page), text) {
			t.Errorf("%q is not on the page:\n%.4000s", text, page)
		}
	}
}

// pageLink returns the address of the first link whose tag and text match the pattern.
func pageLink(t *testing.T, page, pattern string) string {
	t.Helper()
	link := regexp.MustCompile(`<a [^>]*` + pattern).FindString(page)
	address := regexp.MustCompile(`href="([^"]*)"`).FindStringSubmatch(link)
	if address == nil {
		t.Fatalf("no link matches %s:\n%.4000s", pattern, page)
	}
	return html.UnescapeString(address[1])
}

func TestStartPageFollowsTheProjects(t *testing.T) {
	server := testenv.StartServer(t)
	pageShows(t, server.Get(t, "/"), "RACEDESK_SERVER="+server.URL, "racedesk upload --project OWNER/REPO -")

	testenv.Command{Env: server.Env()}.MustRun(t, testenv.Binary(t), "project", "set", "--project", "acme/shop")
	pageShows(t, server.Get(t, "/"), "<title>Inbox", "go test -race ./... 2>&1 | racedesk upload --project acme/shop -")

	server.Upload(t, "project=acme/shop", "PASS\n")
	pageShows(t, server.Get(t, "/"), "No race has been reported", "1 run<")

	server.Upload(t, "project=acme/till", "PASS\n")
	pageShows(t, server.Get(t, "/"), "<title>Projects", "acme/shop", "acme/till")
}

func TestRunPageGivesReasonsWithRemedies(t *testing.T) {
	server := testenv.StartServer(t)
	broken := server.Get(t, server.Upload(t, "project=acme/shop", "FAIL\texample.com/shop/cart [build failed]\nFAIL\n"))
	pageShows(t, broken, "Incomplete.", "build-failed", "no-record", "racedesk run -- COMMAND")

	unreported := "--- FAIL: TestAdd (0.00s)\n    testing.go:1712: race detected during execution of test\nFAIL\n"
	pageShows(t, server.Get(t, server.Upload(t, "project=acme/shop", unreported)), "Failed.", "A race whose report is not in the log")

	failed := server.Get(t, "/runs?project=acme/shop&result=failed")
	if !strings.Contains(failed, ">Run 2<") || strings.Contains(failed, ">Run 1<") {
		t.Errorf("the failed runs should be run 2 alone:\n%s", failed)
	}
}

func TestListsAndLogsArePaged(t *testing.T) {
	server := testenv.StartServer(t)
	log := strings.Repeat("noise\n", 5000) + markupReport + strings.Repeat("x", 3<<20) + "\n" + strings.Repeat("noise\n", 5000)
	for attempt := 1; attempt <= 2; attempt++ {
		server.Upload(t, "project=acme/shop&attempt="+strconv.Itoa(attempt), log)
	}
	for _, list := range []string{"/runs?project=acme/shop&limit=1", "/clusters/1?limit=1"} {
		first := server.Get(t, list)
		pageShows(t, first, ">Run 2<")
		pageShows(t, server.Get(t, pageLink(t, first, `>Next page`)), ">Run 1<", "First page")
	}

	report := server.Get(t, pageLink(t, server.Get(t, "/clusters/1"), `>lines `))
	pageShows(t, report, `id="L5002" class="marked"`, `id="L5000">`, "3.1 MB more")
	if len(report) > 1<<20 {
		t.Errorf("a page of the log has %d bytes", len(report))
	}
	pageShows(t, server.Get(t, pageLink(t, report, `>Later`)), `id="L6500"`)
	pageShows(t, server.Get(t, pageLink(t, report, `>Earlier`)), `id="L4500"`)
	pageShows(t, server.Get(t, "/runs/1/log?start=20000"), "The log ends before line 20,000")
}

func TestBadAddressesGetAPageThatNamesTheCause(t *testing.T) {
	server := testenv.StartServer(t)
	server.Upload(t, "project=acme/shop", "PASS\n")
	for path, want := range map[string]struct {
		status int
		cause  string
	}{
		"/nowhere":                             {http.StatusNotFound, "nothing at /nowhere"},
		"/clusters/9":                          {http.StatusNotFound, "Cluster 9"},
		"/clusters?project=acme/till":          {http.StatusNotFound, "acme/till"},
		"/runs?project=acme/shop&result=green": {http.StatusBadRequest, `"green"`},
		"/runs/1/log?file=1":                   {http.StatusNotFound, "no such log"},
		"/runs/1/log?start=top":                {http.StatusBadRequest, "whole number"},
	} {
		status, page := server.Do(t, http.MethodGet, path, nil)
		if status != want.status {
			t.Errorf("%s: status %d, want %d", path, status, want.status)
		}
		pageShows(t, page, "<h1>"+http.StatusText(want.status), want.cause)
	}
}
