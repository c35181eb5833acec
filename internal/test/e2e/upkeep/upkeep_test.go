// Package upkeep tests what an operator does with the real binary: backup, restore, retention and compaction.
package upkeep

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs racedesk, and returns its standard output.
func expect(t *testing.T, with testenv.Command, status int, says string, args ...string) string {
	t.Helper()
	got := with.Run(t, testenv.Binary(t), args...)
	if got.Status != status || !strings.Contains(got.Stdout+got.Stderr, says) {
		t.Fatalf("%v: status %d, want %d and %q:\n%.500s%s", args, got.Status, status, says, got.Stdout, got.Stderr)
	}
	return got.Stdout
}

func newToken(t *testing.T, server *testenv.Server, project string) testenv.Command {
	t.Helper()
	token := expect(t, testenv.Command{Env: server.Env()}, 0, "", "token", "create", "--project", project, "--name", "ci")
	return testenv.Command{Env: []string{"RACEDESK_TOKEN=" + strings.TrimSpace(token)}}
}

func TestRoundTrip(t *testing.T) {
	server := testenv.StartServer(t, "--public-url", "https://races.example.com")
	for i := range 5 {
		server.Upload(t, fmt.Sprintf("project=acme/shop&run_id=%d", i), testenv.RaceLog(fmt.Sprint("Push", i%3)))
	}
	admin, nobody, ci := testenv.Command{Env: server.Env()}, testenv.Command{}, newToken(t, server, "acme/shop")
	file, restored := filepath.Join(t.TempDir(), "backup.tar.zst"), filepath.Join(t.TempDir(), "data")
	answers := func(server *testenv.Server) (all string) {
		for _, path := range []string{"runs?project=acme/shop", "clusters?project=acme/shop", "clusters/1", "runs/5/log", "runs/5/packet"} {
			all += server.Get(t, "/api/v1/"+path)
		}
		return all
	}
	want := answers(server)

	expect(t, testenv.Command{Env: append(server.Env(), ci.Env...)}, 2, "403", "backup", file)
	expect(t, nobody, 2, "in use by another racedesk", "backup", "--data", server.Data, file)
	expect(t, admin, 0, "3 logs", "backup", file)
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Errorf("the backup is %v (%v)", info, err)
	}
	expect(t, nobody, 2, "in use by another racedesk", "restore", "--data", server.Data, file)
	expect(t, nobody, 2, "stop that server first", "compact", "--data", server.Data)
	expect(t, nobody, 0, "Runs: 5, clusters: 3, logs: 3", "restore", "--data", restored, file)

	// The second generation goes through a stopped folder and a pipe.
	expect(t, nobody, 2, "is in the data folder", "backup", "--data", restored, filepath.Join(restored, "racedesk.db"))
	piped, again := expect(t, nobody, 0, "", "backup", "--data", restored, "-"), t.TempDir()
	expect(t, testenv.Command{Stdin: strings.NewReader(piped)}, 0, "Runs: 5", "restore", "--data", again, "-")
	expect(t, nobody, 0, "MiB saved", "compact", "--data", again)

	second := testenv.StartServer(t, "--data", again, "--public-url", "https://races.example.com")
	if got := answers(second); got != want {
		t.Errorf("the restored server answers\n%s\nwant\n%s", got, want)
	}
	if second.SignInURL == "" {
		t.Error("the restored server made no admin token of its own")
	}
	ci.Env, ci.Stdin = append(second.Env(), ci.Env...), strings.NewReader(testenv.RaceLog("Pop"))
	expect(t, ci, 1, "/runs/6", "upload", "--project", "acme/shop", "-")
}

func TestOnlyAWholeBackupReplacesTheFile(t *testing.T) {
	server := testenv.StartServer(t)
	server.Upload(t, "project=acme/shop", testenv.RaceLog("Push"))
	admin, dir := testenv.Command{Env: server.Env()}, t.TempDir()
	file, whole := filepath.Join(dir, "backup"), expect(t, admin, 0, "", "backup", "-")
	check(t, os.WriteFile(file, []byte(whole), 0o600))

	for says, answer := range map[string]http.HandlerFunc{
		"cut short":             func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, whole[:len(whole)-9]) },
		"not a racedesk backup": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>Sign in</html>") },
		"broke off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(whole)))
			_, _ = fmt.Fprint(w, whole[:len(whole)/2])
		},
	} {
		proxy := httptest.NewServer(answer)
		for _, to := range []string{file, "-"} {
			expect(t, testenv.Command{Env: append(server.Env(), "RACEDESK_SERVER="+proxy.URL)}, 2, says, "backup", to)
		}
		proxy.Close()
	}
	logs, err := filepath.Glob(filepath.Join(server.Data, "logs", "*", "*.zst"))
	check(t, errors.Join(err, os.Rename(logs[0], logs[0]+".aside")))
	expect(t, admin, 3, "backup.incomplete", "backup", file)
	expect(t, admin, 1, "its file is missing", "restore", "--data", t.TempDir(), file+".incomplete")
	check(t, os.Rename(logs[0]+".aside", logs[0]))

	kept, err := os.ReadFile(file)
	left, failure := os.ReadDir(dir)
	if check(t, errors.Join(err, failure)); string(kept) != whole || len(left) != 2 {
		t.Errorf("the good backup was replaced, or more is left: %v", left)
	}
}

// oldFolder has a clean run and a race, both of a year ago.
func oldFolder(t *testing.T) string {
	dir, then := t.TempDir(), time.Now().AddDate(-1, 0, 0)
	st, err := store.Open(dir)
	check(t, err)
	check(t, st.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject("acme/shop", then)
		project.AllowAttested = true
		return errors.Join(err, tx.SaveProject(project))
	}))
	for _, body := range []string{
		testenv.Zip(t, map[string]string{"record.json": testenv.ScriptRecord(nil), "output.log": testenv.CleanLog}), testenv.RaceLog("Push"),
	} {
		_, _, err := ingest.New(service.New(st, func() time.Time { return then }, nil)).Ingest(t.Context(), ingest.Upload{Project: "acme/shop", Body: strings.NewReader(body)})
		check(t, err)
	}
	// A server died between keeping this log and storing its run.
	orphan, err := st.NewLog()
	check(t, err)
	check(t, errors.Join(orphan.Close(), orphan.Keep(), st.Close()))
	return dir
}

func awaitLog(t *testing.T, server *testenv.Server, text string) {
	t.Helper()
	for start := time.Now(); !strings.Contains(server.Log(t), text); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("the log lacks %q:\n%s", text, server.Log(t))
		}
	}
}

func TestRetentionIsOffUntilAskedFor(t *testing.T) {
	dir := oldFolder(t)
	expect(t, testenv.Command{}, 2, "such as 90d", "serve", "--data", dir, "--keep-clean-runs", "90")
	server := testenv.StartServer(t, "--data", dir)
	awaitLog(t, server, "runs=0 logs=1")
	server.Get(t, "/api/v1/runs/1/log")
	server.Stop()

	server = testenv.StartServer(t, "--data", dir, "--keep-clean-runs", "90d")
	awaitLog(t, server, "runs=1 logs=1")
	for _, path := range []string{"/runs/1", "/runs/1/log", "/api/v1/runs/1", "/api/v1/runs/1/packet"} {
		if status, body := server.Do(t, http.MethodGet, path, nil); status != http.StatusGone || !strings.Contains(body, "removed as an old clean run") {
			t.Errorf("%s: %d %.300s", path, status, body)
		}
	}
	if page := server.Get(t, "/commits/3f9d0b2?project=acme/shop"); !strings.Contains(page, "removed as old") {
		t.Errorf("the commit's page does not say why it has no run:\n%s", page)
	}
	stranger := *server
	stranger.AdminToken = strings.TrimPrefix(newToken(t, server, "acme/web").Env[0], "RACEDESK_TOKEN=")
	if status, body := stranger.Do(t, http.MethodGet, "/api/v1/runs/1", nil); status != http.StatusNotFound {
		t.Errorf("another project's token got %d %s", status, body)
	}
	server.Get(t, "/api/v1/runs/2/log")
	expect(t, testenv.Command{Env: server.Env()}, 0, "Consistent. Runs: 1, clusters: 1, logs: 1.\n", "check")
}
