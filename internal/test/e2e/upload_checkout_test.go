package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestUploadInACheckoutPlacesALogInItsHistory(t *testing.T) {
	server, repo := testenv.StartServer(t), testenv.NewRepo(t, nil)
	repo.Git(t, "remote", "add", "origin", "https://github.example.com/acme/shop.git")
	cli, first := testenv.Command{Dir: repo.Dir, Env: server.Env()}, repo.Git(t, "rev-parse", "HEAD")
	newLog := func(text string) string {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{"race.log": text + "\n" + testenv.RaceLog("Push")})
		return filepath.Join(dir, "race.log")
	}
	want := func(state triage.ClusterState, open int) {
		t.Helper()
		var cluster triage.Cluster
		server.GetJSON(t, "/api/v1/clusters/1", &cluster)
		if listed := strings.Count(server.Get(t, "/clusters?project=acme/shop"), `href="/clusters/1"`); cluster.State != state || listed != open {
			t.Fatalf("the cluster is %s and in the inbox %d times, want %s and %d", cluster.State, listed, state, open)
		}
	}
	expectCLI(t, cli, "upload "+newLog("first"), 1)
	var run triage.Run
	if server.GetJSON(t, "/api/v1/runs/1", &run); run.Commit != first || run.Branch != "main" || len(run.Logs) != 1 {
		t.Errorf("the run is %+v", run)
	}
	fix := repo.Commit(t, nil)
	markFixed := func() {
		t.Helper()
		if status, body := server.Do(t, http.MethodPost, "/api/v1/clusters/1/changes", strings.NewReader(`{"action": "fix", "commit": "`+fix+`"}`)); status != http.StatusOK {
			t.Fatal(status, body)
		}
	}
	markFixed()
	want(triage.ClusterFixed, 0)

	old, yesterday := newLog("old"), time.Now().AddDate(0, 0, -1)
	if err := os.Chtimes(old, yesterday, yesterday); err != nil {
		t.Fatal(err)
	}
	expectCLI(t, cli, "upload "+old, 1, "older than the commit", "--commit")
	want(triage.ClusterFixed, 1)
	markFixed()
	want(triage.ClusterFixed, 0)
	expectCLI(t, cli, "upload --project acme/other "+newLog("other"), 1, "a checkout of acme/shop")

	repo.Commit(t, nil)
	repo.Commit(t, nil)
	expectCLI(t, cli, "upload "+newLog("back"), 1)
	want(triage.ClusterRegressed, 1)
}
