package faults

import (
	"bufio"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// limitFiles has the kernel fail each write of the server's that lies past an offset in its file.
func limitFiles(t *testing.T, server *testenv.Server, size uint64) (lift func()) {
	t.Helper()
	var before unix.Rlimit
	must(t, unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, nil, &before))
	must(t, unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: before.Max}, nil))
	return func() { must(t, unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &before, nil)) }
}

func wantDiskFailure(t *testing.T, server *testenv.Server, got answer, cause string) {
	t.Helper()
	if got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, cause) || got.header.Get("Retry-After") == "" || strings.Contains(got.body, server.Data) {
		t.Fatalf("%d %v %s, want 503 for %q", got.status, got.header, got.body, cause)
	}
}

func TestAFailedWriteStoresNothingAndClearsWithoutARestart(t *testing.T) {
	server, random := testenv.StartServer(t), rand.New(rand.NewPCG(1, 0))
	server.Upload(t, inShop[1:], testenv.RaceLog("Push"))
	// The database's two headers lie below this offset, and all its other pages past it.
	headers := uint64(2 * os.Getpagesize())
	limit := func(size uint64) func() func() { return func() func() { return limitFiles(t, server, size) } }
	hideLogs := func() func() {
		logs := filepath.Join(server.Data, "logs")
		must(t, os.Rename(logs, logs+".away"))
		return func() { must(t, os.Rename(logs+".away", logs)) }
	}
	for i, point := range []struct {
		name  string
		fail  func() (lift func())
		lines int
		pack  func(testing.TB, string) string
		cause string
	}{
		{"Spool", limit(100 << 10), 5000, nil, "file too large"},
		{"Unpacking", limit(100 << 10), 2500, testenv.Gzip, "file too large"},
		{"Log", limit(0), 5, nil, "file too large"},
		{"Rename", hideLogs, 5, nil, "no such file or directory"},
		{"Commit", limit(headers), 5, nil, "file too large"},
	} {
		t.Log(point.name)
		u := upload{name: point.name, query: inShop + "&run_id=" + point.name, races: []string{"Own" + point.name}}
		u.body = noise(random, point.lines) + testenv.RaceLog(u.races...)
		if u.logs = map[string]string{"": u.body}; point.pack != nil {
			u.body = point.pack(t, u.body)
		}
		lift := point.fail()
		wantDiskFailure(t, server, u.send(server), point.cause)
		if runs := list[run](t, server, "/api/v1/runs"+inShop); len(runs) != 1+i {
			t.Fatalf("%d runs are stored", len(runs))
		}
		server.Get(t, "/clusters/1")
		lift()
		if left, err := os.ReadDir(filepath.Join(server.Data, "tmp")); err != nil || len(left) > 0 {
			t.Errorf("the failure left %v, %v", left, err)
		}
		retry := u.send(server)
		if retry.status != http.StatusCreated {
			t.Fatalf("the retry: %d %s", retry.status, retry.body)
		}
		u.wantWhole(t, server, retry.run().ID)
	}
}

func TestAServerThatCannotWriteStillAnswersAndStarts(t *testing.T) {
	server := testenv.StartServer(t)
	server.Upload(t, inShop[1:], testenv.RaceLog("Push"))
	writes := []func() answer{
		func() answer { return post(server, "/api/v1/clusters/1/changes", `{"action": "confirm"}`) },
		func() answer { return suppress(server, "Push") },
		func() answer { return post(server, "/api/v1/tokens"+inShop, `{"name": "ci"}`) },
	}
	lift := limitFiles(t, server, 0)
	for _, write := range writes {
		wantDiskFailure(t, server, write(), "file too large")
	}
	for _, page := range []string{"/clusters" + inShop, "/clusters/1", "/runs/1", "/runs/1/log", "/api/v1/runs/1/log", "/healthz"} {
		server.Get(t, page)
	}
	wantCommand(t, testenv.Command{Env: server.Env()}, []string{"check"}, 0, "Consistent. Runs: 1, clusters: 1, logs: 1.")
	lift()
	for _, write := range writes {
		if got := write(); got.status/100 != 2 {
			t.Errorf("once the disk works: %d %s", got.status, got.body)
		}
	}
	server.Stop()

	if said := firstLineWithNoRoom(t, server.Data); !strings.Contains(said, "is listening") {
		t.Errorf("on a folder in use: %s", said)
	}
	fresh := t.TempDir()
	if said := firstLineWithNoRoom(t, fresh); !strings.Contains(said, "cannot make the database") || !strings.Contains(said, "file too large") {
		t.Errorf("on a new folder: %s", said)
	}
	testenv.StartServer(t, "--data", fresh).Upload(t, inShop[1:], testenv.RaceLog("Push"))
}

// firstLineWithNoRoom starts a server that can write no byte to any file, and returns the first thing that it says.
func firstLineWithNoRoom(t *testing.T, dir string) string {
	t.Helper()
	server := testenv.Command{}.Prepare(t, "sh", "-c", `ulimit -f 0; exec "$0" serve --listen 127.0.0.1:0 --data "$1" 2>&1`, testenv.Binary(t), dir)
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	_ = server.Process.Kill()
	_ = server.Wait()
	return line
}
