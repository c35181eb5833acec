package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func init() {
	openTo(triagers, "POST /api/v1/clusters/:id/bisection")
	openTo(ciAndAdmins, "POST /api/v1/bisections")
}

func (a *apiServer) bisectionOf(cluster, commit string, confidence float64) string {
	return fmt.Sprintf(`{"fingerprint": %q, "commit": %q, "author": "<b>queue team</b>", "subject": "Drop the lock", "confidence": %v}`,
		a.planOf(cluster, 1).Fingerprint, commit, confidence)
}

func TestAClusterSaysWhichCommitBroughtIt(t *testing.T) {
	a := newAPIServer(t, Config{})
	a.must(http.StatusCreated, "POST /api/v1/runs"+inShop, testenv.RaceLog("Push", "Pop"))
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"clusters/2/bisection", a.bisectionOf("2", "aaaaaaa", 0.99), http.StatusCreated},
		{"bisections" + inShop, a.bisectionOf("2", "3F9D0B2", 0.99), http.StatusCreated},
		{"bisections" + inShop + "&trust=fork", a.bisectionOf("2", "bbbbbbb", 0.99), http.StatusForbidden},
		{"clusters/2/bisection", a.bisectionOf("1", "bbbbbbb", 0.99), http.StatusUnprocessableEntity},
		{"bisections" + inShop, a.bisectionOf("2", "main", 0.99), http.StatusUnprocessableEntity},
		{"bisections" + inShop, a.bisectionOf("2", "bbbbbbb", 0.5), http.StatusUnprocessableEntity},
		{"bisections" + inShop, `{"fingerprint": "v1-0", "commit": "bbbbbbb", "confidence": 1}`, http.StatusNotFound},
	} {
		a.must(c.status, "POST /api/v1/"+c.path, c.body)
	}
	introduced := func(cluster string) string {
		return fmt.Sprint(a.must(http.StatusOK, "GET /api/v1/clusters/"+cluster, "")["introduced_by"])
	}
	if got := introduced("2"); !strings.Contains(got, "commit:3f9d0b2") || introduced("1") != "<nil>" {
		t.Errorf("cluster 2 has %s, and cluster 1 %s", got, introduced("1"))
	}
	a.must(http.StatusOK, "POST /api/v1/clusters/2/changes", `{"action": "merge", "into": "1"}`)
	if got := introduced("1"); !strings.Contains(got, "commit:3f9d0b2") {
		t.Errorf("after a merge, cluster 1 has %s", got)
	}
	r := a.adminReader()
	r.shows(r.get("/clusters/1"), http.StatusOK, "Introduced by", "Drop the lock", "queue team")
}
