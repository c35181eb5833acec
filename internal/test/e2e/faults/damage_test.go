package faults

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

var page = os.Getpagesize()

// filledFolder returns a function that gives a copy of a stopped server's folder, and the path of its database.
func filledFolder(t *testing.T) func(*testing.T) (dir, database string) {
	server, random := testenv.StartServer(t), rand.New(rand.NewPCG(1, 0))
	for i := range 20 {
		if got := newUpload(t, random, i).send(server); got.status != http.StatusCreated {
			t.Fatal(got)
		}
	}
	server.Stop()
	// The file's end is unused, and long.
	withDatabase(t, filepath.Join(server.Data, "racedesk.db"), func(tx *bolt.Tx) error {
		return os.Truncate(tx.DB().Path(), tx.Size()+int64(64*page))
	})
	return func(t *testing.T) (string, string) {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(server.Data)))
		return dir, filepath.Join(dir, "racedesk.db")
	}
}

func withDatabase(t *testing.T, path string, change func(*bolt.Tx) error) {
	t.Helper()
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(change), db.Close()))
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		files[path] = string(data)
		return err
	}))
	return files
}

func TestDamagedFolders(t *testing.T) {
	copyFolder := filledFolder(t)
	bytesOf := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) { rewrite(t, path, change) }
	}
	for name, test := range map[string]struct {
		spoil       func(t *testing.T, database string)
		says        string
		checkStatus int
	}{
		"cut":                     {bytesOf(func(data []byte) []byte { return data[:len(data)/3] }), "cut off", 1},
		"cut to its headers":      {bytesOf(func(data []byte) []byte { return data[:2*page] }), "cut off", 1},
		"zeroed":                  {bytesOf(func(data []byte) []byte { return make([]byte, len(data)) }), "no valid header", 1},
		"zeroed past its headers": {bytesOf(func(data []byte) []byte { clear(data[2*page:]); return data }), "was overwritten", 1},
		"emptied":                 {bytesOf(func([]byte) []byte { return nil }), "it is empty", 1},
		"garbage":                 {bytesOf(func([]byte) []byte { return bytes.Repeat([]byte("text"), 2*page) }), "no valid header", 1},
		"removed":                 {func(t *testing.T, path string) { must(t, os.Remove(path)) }, "it is missing", 1},
		"another program's": {func(t *testing.T, path string) {
			withDatabase(t, path, func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte("meta")) })
		}, "no format version", 1},
		"newer": {func(t *testing.T, path string) {
			withDatabase(t, path, func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) })
		}, "newer racedesk", 2},
	} {
		t.Run(name, func(t *testing.T) {
			dir, database := copyFolder(t)
			test.spoil(t, database)
			before := contents(t, dir)
			wantCommand(t, testenv.Command{}, []string{"serve", "--listen", "127.0.0.1:0", "--data", dir}, 2, test.says, database)
			wantCommand(t, testenv.Command{}, []string{"check", "--data", dir}, test.checkStatus, test.says)
			if !cmp.Equal(before, contents(t, dir)) {
				t.Error("the folder was changed")
			}
		})
	}

	t.Run("a page that is met while serving", func(t *testing.T) {
		dir, database := copyFolder(t)
		var root int
		withDatabase(t, database, func(tx *bolt.Tx) error { root = int(tx.Bucket([]byte("clusters")).Root()); return nil })
		rewrite(t, database, func(data []byte) []byte { clear(data[root*page:][:page]); return data })
		server := testenv.StartServer(t, "--data", dir)
		wantDamage(t, server, "the database is damaged", "/api/v1/clusters/1", "/clusters/1")
		racy := upload{query: inShop, body: testenv.RaceLog("Common0", "Other")}.send(server)
		if racy.status != http.StatusInternalServerError || !strings.Contains(racy.body, "the database is damaged") {
			t.Errorf("an upload: %d %s", racy.status, racy.body)
		}
		server.Get(t, "/api/v1/runs/1/log")
		wantCommand(t, testenv.Command{Env: server.Env()}, []string{"check"}, 1, `in "clusters", was overwritten`, "racedesk restore")
	})

	t.Run("emptied while serving", func(t *testing.T) {
		dir, database := copyFolder(t)
		server := testenv.StartServer(t, "--data", dir)
		must(t, os.Truncate(database, 0))
		wantDamage(t, server, "the database is damaged", "/healthz", "/api/v1/runs/1", "/runs/1")
	})

	t.Run("one header", func(t *testing.T) {
		dir, database := copyFolder(t)
		rewrite(t, database, func(data []byte) []byte { clear(data[:page]); return data })
		wantCommand(t, testenv.Command{}, []string{"check", "--data", dir}, 1, "one of its two headers")
		if log := testenv.StartServer(t, "--data", dir).Log(t); !strings.Contains(log, "its last change may be lost") {
			t.Errorf("the server gave no warning:\n%s", log)
		}
	})
}

func wantDamage(t *testing.T, server *testenv.Server, says string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if status, body := server.Do(t, http.MethodGet, path, nil); status != http.StatusInternalServerError || !strings.Contains(strings.ToLower(body), says) || !strings.Contains(body, "racedesk check") {
			t.Errorf("%s: %d %.2000s", path, status, body)
		}
	}
	if log := server.Log(t); strings.Contains(log, "goroutine ") {
		t.Errorf("the server logged a stack trace:\n%s", log)
	}
}

func TestADamagedLogIsNamedAndCanBePutBack(t *testing.T) {
	server := testenv.StartServer(t)
	server.Upload(t, inShop[1:], noise(rand.New(rand.NewPCG(1, 0)), 9000)+testenv.RaceLog("Push"))
	paths, err := filepath.Glob(filepath.Join(server.Data, "logs", "*", "*"))
	must(t, err)
	good, err := os.ReadFile(paths[0])
	must(t, err)
	for _, spoil := range []func(){
		func() { must(t, os.Remove(paths[0])) },
		func() { must(t, os.Truncate(paths[0], 0)) },
		func() { must(t, os.Truncate(paths[0], int64(len(good)-9))) },
		func() { rewrite(t, paths[0], func(data []byte) []byte { data[len(data)-99]++; return data }) },
	} {
		spoil()
		wantDamage(t, server, "the log "+strings.TrimSuffix(filepath.Base(paths[0]), ".zst")+" is damaged", "/api/v1/runs/1/log", "/api/v1/runs/1/packet")
		server.Get(t, "/clusters/1")
		wantCommand(t, testenv.Command{Env: server.Env()}, []string{"check"}, 1, filepath.Base(paths[0])+", of run 1", "The database is sound")
		must(t, os.WriteFile(paths[0], good, 0o600))
		server.Get(t, "/api/v1/runs/1/log")
	}
}

func TestCheckFindsItsFolderOrItsServer(t *testing.T) {
	home := testenv.Command{Dir: t.TempDir()}
	wantCommand(t, home, []string{"check"}, 2, "racedesk-data is not a racedesk data folder")
	wantCommand(t, home, []string{"check", "--data", "."}, 2, "holds no database")
	if made := contents(t, home.Dir); len(made) > 1 {
		t.Errorf("check made %v", made)
	}

	dir := filepath.Join(home.Dir, "racedesk-data")
	server := testenv.StartServer(t, "--data", dir)
	server.Upload(t, inShop[1:], testenv.RaceLog("Push"))
	wantCommand(t, home, []string{"check"}, 2, "in use by another racedesk", "RACEDESK_SERVER")
	wantCommand(t, testenv.Command{Env: server.Env()}, []string{"check"}, 0, "Consistent. Runs: 1,")
	wantCommand(t, testenv.Command{Env: append(server.Env(), "RACEDESK_TOKEN=wrong")}, []string{"check"}, 2, "401")
	server.Stop()

	before := contents(t, dir)
	wantCommand(t, home, []string{"check"}, 0, "Consistent. Runs: 1,")
	wantCommand(t, testenv.Command{Env: server.Env()}, []string{"check", "--data", dir}, 0, "Consistent. Runs: 1,")
	if !cmp.Equal(before, contents(t, dir)) {
		t.Error("check changed the folder")
	}
}
