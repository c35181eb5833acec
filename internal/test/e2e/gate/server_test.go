package gate_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestRunWithAServer(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t)
	repo := testenv.NewRepo(t, goModule(`func TestFlaky(t *testing.T) { if os.Getenv("RACE") != "" { collide() } }`))
	repo.Git(t, "remote", "add", "origin", "https://example.com/acme/shop.git")
	run := func(env ...string) testenv.Outcome {
		args := append([]string{"run", "--job", "race", "--"}, goTest()...)
		return testenv.Command{Dir: repo.Dir, Env: append(server.Env(), env...)}.Run(t, testenv.Binary(t), args...)
	}

	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()

	for _, step := range []struct {
		name, env string
		status    int
		says      string
	}{
		{"a clean run", "RACE=", 0, "The server's verdict is passed"},
		{"a pass that the server refuses", "RACEDESK_TOKEN=not-the-token", 2, "was not uploaded"},
		{"a failure that the server refuses", "RACEDESK_TOKEN=not-the-token RACE=1", 1, "was not uploaded"},
		{"a pass with no server to reach", "RACEDESK_SERVER=" + closed.URL, 2, "was not uploaded"},
		{"a failure with no server to reach", "RACE=1 RACEDESK_SERVER=" + closed.URL, 1, "was not uploaded"},
		{"a race", "RACE=1", 1, "The server's verdict is failed"},
		{"a clean rerun of the same commit", "RACE=", 1, "The server's verdict is failed"},
	} {
		got := run(strings.Fields(step.env)...)
		if got.Status != step.status {
			t.Errorf("%s: %+v, want status %d", step.name, got, step.status)
		}
		wantText(t, got.Stdout+got.Stderr, step.says, "scope:")
	}
	wantText(t, server.Get(t, "/api/v1/runs?project=acme/shop"), `"total":3`)
	if again := run("RACE=1"); strings.Contains(again.Stdout+again.Stderr, "Pre-existing") {
		t.Errorf("a commit was its own baseline: %+v", again)
	}
}

func TestUploadOfARunsFolder(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t)
	got := row{files: goModule(racyTest, "rules.supp", bumpRule(30)), flags: []string{"--suppressions", "rules.supp"}, command: goTest()}.run(t)
	sent := testenv.Command{Env: server.Env()}.Run(t, testenv.Binary(t), "upload", "--project", "acme/shop", got.out)
	wantText(t, sent.Stdout, "passed: no race observed in this recorded workload, other than those suppressed", "scope: go-race")
	if sent.Status != 0 || strings.Contains(sent.Stderr, "skipped") {
		t.Errorf("upload: %+v", sent)
	}
}
