package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestNoRequestBodyReachesAClusterOfAnotherProject(t *testing.T) {
	d := newDeskServer(t)
	d.report("branch=main", "Push")
	d.must(http.StatusCreated, "POST /api/v1/runs?project=acme/web", testenv.RaceLog("Hidden", "HiddenToo"))
	d.must(http.StatusOK, "POST /api/v1/clusters/3/changes", `{"action": "merge", "into": "2"}`)
	foreign := func() string { return d.call(apiAdmin, "GET /api/v1/clusters/2/history", "").body }
	before := foreign()

	// Cluster 3 is a part of cluster 2, and both are acme/web's.
	for _, id := range []string{"2", "3"} {
		for _, request := range [][2]string{
			{"/api/v1/clusters/1/changes", `{"action": "merge", "into": "ID"}`},
			{"/api/v1/clusters/changes", `{"action": "merge", "clusters": ["1"], "into": "ID"}`},
			{"/api/v1/clusters/changes", `{"action": "merge", "clusters": ["ID"], "into": "1"}`},
			{"/api/v1/clusters/changes", `{"action": "undo", "clusters": ["ID"]}`},
			{"/api/v1/clusters/changes", `{"action": "note", "note": "mine", "clusters": ["ID"]}`},
			{"/clusters/1", "action=merge&into=ID"},
			{"/clusters", "action=merge&cluster=1&cluster=ID"},
			{"/clusters", "action=confirm&cluster=ID"},
		} {
			body, kind := strings.ReplaceAll(request[1], "ID", id), "application/x-www-form-urlencoded"
			if strings.HasPrefix(body, "{") {
				kind = "application/json"
			}
			answer := d.call(apiAdmin, "POST "+request[0]+inShop, body, "Content-Type", kind)
			if answer.status != http.StatusUnprocessableEntity || !strings.Contains(answer.body, "has no cluster "+id) || strings.Contains(answer.body, "Hidden") {
				t.Errorf("%s with %s: %d %.300s", request[0], body, answer.status, answer.body)
			}
		}
	}
	if after := foreign(); after != before {
		t.Errorf("the other project's history went from\n%s to\n%s", before, after)
	}
	d.inboxIs("", "1")
}
