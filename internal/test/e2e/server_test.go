package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// expectCLI runs racedesk, and checks its exit status and that it says each of the texts.
func expectCLI(t *testing.T, cli testenv.Command, args string, status int, says ...string) testenv.Outcome {
	t.Helper()
	outcome := cli.Run(t, testenv.Binary(t), strings.Fields(args)...)
	said := outcome.Stdout + outcome.Stderr
	if outcome.Status != status {
		t.Fatalf("racedesk %s: exit status %d, want %d\n%s", args, outcome.Status, status, said)
	}
	for _, text := range says {
		if !strings.Contains(said, text) {
			t.Errorf("racedesk %s does not say %q:\n%s", args, text, said)
		}
	}
	return outcome
}

func TestServerKeepsItsDataAndItsFolder(t *testing.T) {
	first := testenv.StartServer(t)
	first.Upload(t, "project=acme/shop", testenv.RaceLog("Push"))
	tokenFile := filepath.Join(first.Data, "admin-token")
	if info, err := os.Stat(tokenFile); err != nil || info.Mode().Perm() != 0o600 || first.SignInURL == "" {
		t.Fatalf("token file %v, %v, link %q", info, err, first.SignInURL)
	}
	expectCLI(t, testenv.Command{}, "serve --listen 127.0.0.1:0 --data "+first.Data, 2, "in use by another racedesk")
	if status := first.Stop(); status != 0 {
		t.Errorf("SIGTERM gave exit status %d", status)
	}

	second := testenv.StartServer(t, "--data", first.Data)
	if second.SignInURL != "" || !strings.Contains(second.Get(t, "/api/v1/runs/1/log"), "DATA RACE") {
		t.Errorf("after a restart: link %q, or the log is lost", second.SignInURL)
	}
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		t.Fatal(err)
	}
	admin := testenv.Command{Env: append(second.Env(), "RACEDESK_TOKEN="+string(token))}
	expectCLI(t, admin, "signin", 0, second.URL+"/signin?code=")
}

func TestGitIgnoresTheDefaultDataFolder(t *testing.T) {
	clone := testenv.Command{Dir: t.TempDir()}
	clone.MustRun(t, "git", "init", "-q")
	// With no port to listen on, it ends once the folder is made.
	expectCLI(t, clone, "serve --listen 127.0.0.1:99999", 2, "--listen")
	if status := clone.MustRun(t, "git", "status", "--porcelain", "--ignored"); strings.TrimSpace(status) != "!! racedesk-data/" {
		t.Errorf("git status says %q", status)
	}
}

func TestCIHoldsAProjectTokenAndWaitsForRequiredJobs(t *testing.T) {
	server, dir := testenv.StartServer(t), t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"out/record.json": testenv.ScriptRecord(map[string]any{"project": "acme/shop"}),
		"out/output.log":  testenv.CleanLog,
		"out/policy.yaml": "required_jobs:\n  go:\n  native:\n",
		"logs/race.1":     testenv.RaceLog("Push"),
		"logs/core":       strings.Repeat("\x00\x01\x02\x03", 500),
	})
	admin := testenv.Command{Env: server.Env()}
	token := expectCLI(t, admin, "token create --project acme/shop --name actions", 0).Stdout
	ci := testenv.Command{Dir: dir, Env: append(server.Env(), "RACEDESK_TOKEN="+token)}

	expectCLI(t, ci, "upload --job go out", 3, "not-instrumented")
	expectCLI(t, ci, "project set --project acme/shop --allow-attested", 2, "admin token")
	expectCLI(t, admin, `project set --project acme/shop --allow-attested --default-branch trunk --redact order-\d+`, 0)
	expectCLI(t, admin, "project list", 0, "trunk", "allow attested: true", `order-\d+`)
	expectCLI(t, ci, "upload --job go --attempt 2 --branch trunk out", 0, "no race observed in this recorded workload")
	expectCLI(t, ci, "wait --project acme/shop --timeout 0 3f9d0b2", 3, "job-missing", "native")

	waiting := ci.Prepare(t, testenv.Binary(t), "wait", "--project", "acme/shop", "3f9d0b2")
	progress, err := waiting.StderrPipe()
	if err == nil {
		err = waiting.Start()
	}
	if err == nil {
		_, err = progress.Read(make([]byte, 512))
	}
	if err != nil {
		t.Fatal(err)
	}
	expectCLI(t, ci, "upload --job native out", 0)
	if err := waiting.Wait(); err != nil {
		t.Errorf("once both jobs had passed, wait gave %v", err)
	}

	expectCLI(t, ci, "upload --project acme/shop --commit 3f9d0b2 logs", 1, "skipped logs/core")
	expectCLI(t, ci, "wait --project acme/shop 3f9d0b2", 1, "queue/ring.go:41")
	if listed := expectCLI(t, admin, "token list --project acme/shop", 0, "actions").Stdout; strings.Contains(listed, "never") {
		t.Errorf("the token's use is not listed:\n%s", listed)
	}
	expectCLI(t, admin, "token revoke --project acme/shop 1", 0)
	expectCLI(t, ci, "upload out", 2, "revoked")
}
