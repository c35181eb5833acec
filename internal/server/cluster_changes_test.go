package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func init() { openTo(triagers, "POST /api/v1/clusters/:id/changes", "POST /clusters/:id") }

// Every answer is also checked against the OpenAPI file.
func TestClustersAreTriagedThroughTheAPI(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs?project=acme/shop&branch=main", testenv.RaceLog("Push", "Pop"))
	a.must(http.StatusCreated, "POST /api/v1/runs?project=acme/other", testenv.RaceLog("Push"))
	const changes = "POST /api/v1/clusters/2/changes"
	has := func(answer map[string]any, field, want string) {
		t.Helper()
		if got := fmt.Sprint(answer[field]); got != want {
			t.Errorf("%s = %s, want %s", field, got, want)
		}
	}

	has(a.must(http.StatusOK, "GET /api/v1/clusters/2", ""), "follows", "1")
	has(a.must(http.StatusOK, "GET /api/v1/clusters/2/related", ""), "total", "1")
	has(a.must(http.StatusOK, changes, `{"action": "assign", "owners": ["@acme/a, @acme/b"], "by": "on call"}`), "owners", "[@acme/a @acme/b]")
	has(a.must(http.StatusOK, changes, `{"action": "propose-fix", "url": "https://example.com/pull/7"}`), "state", "fix-proposed")
	has(a.must(http.StatusOK, changes, `{"action": "fix", "commit": "ABCDEF1"}`), "state", "fixed")
	for _, refused := range []string{
		`{}`, `{"action": "fix"}`, `{"action": "fix", "commit": "main"}`, `{"action": "confirm"}`, `{"action": "note"}`,
		`{"action": "link", "url": "javascript:alert(1)"}`, `{"action": "severity", "severity": "dire"}`, `{"action": "undo"}`,
		`{"action": "merge", "into": "2"}`, `{"action": "merge", "into": "3"}`, `{"action": "split", "split_by": "lines"}`,
	} {
		a.must(http.StatusUnprocessableEntity, changes, refused)
	}
	a.must(http.StatusUnprocessableEntity, "POST /api/v1/clusters/1/changes", `{"action": "merge", "into": "2"}`)

	has(a.must(http.StatusOK, changes, `{"action": "merge", "into": "1"}`), "state", "new")
	has(a.must(http.StatusOK, "GET /api/v1/clusters/2", ""), "merged_into", "1")
	has(a.must(http.StatusOK, "GET /api/v1/clusters?project=acme/shop", ""), "total", "1")
	a.must(http.StatusOK, "GET /api/v1/clusters/1/variants", "")
	history := a.must(http.StatusOK, "GET /api/v1/clusters/1/history?limit=3", "")
	has(history, "total", "4")
	oldest := a.must(http.StatusOK, fmt.Sprint("GET /api/v1/clusters/1/history?cursor=", history["next"]), "")["items"].([]any)
	has(oldest[0].(map[string]any), "by", "on call")
	has(a.must(http.StatusOK, "POST /api/v1/reindex?project=acme/shop", ""), "changed_runs", "0")
}
