package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

var gateModule = map[string]string{
	"go.mod":  "module example.com/tally\n\ngo 1.26\n",
	"main.go": "package main\n\nvar total int\n\nfunc addOne() { total++ }\n\nfunc main() { addOne() }\n",
	"main_test.go": `package main

import "testing"

func TestClean(t *testing.T) { addOne() }

func TestRacy(t *testing.T) {
	done := make(chan bool)
	go func() { addOne(); close(done) }()
	addOne()
	<-done
}
`,
}

func gateEditRecord(changes map[string]any) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		text, err := os.ReadFile(filepath.Join(dir, "record.json"))
		var record map[string]any
		if err != nil || json.Unmarshal(text, &record) != nil {
			t.Fatalf("record.json: %v\n%s", err, text)
		}
		for name, value := range changes {
			if record[name] = value; value == nil {
				delete(record, name)
			}
		}
		text, _ = json.Marshal(record)
		testenv.WriteFiles(t, dir, map[string]string{"record.json": string(text)})
	}
}

func gateRemove(name string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func gateReplaceLog(text string) func(*testing.T, string) {
	return func(t *testing.T, dir string) { testenv.WriteFiles(t, dir, map[string]string{"output.log": text}) }
}

// gateFolders makes a clean, a racy and a suppressed run with the real detector.
func gateFolders(t *testing.T) (clean, racy, suppressed string) {
	repo := testenv.NewRepo(t, gateModule)
	repo.Commit(t, map[string]string{"race.supp": "# owner: @acme/payments\n# reason: known\n# remove-when: total is atomic\n" +
		"# expires: " + time.Now().AddDate(0, 1, 0).Format(time.DateOnly) + "\nrace:tally.addOne\n"})
	run := func(status int, test string, flags ...string) string {
		dir := filepath.Join(t.TempDir(), "evidence")
		args := append(append([]string{"run", "--out", dir}, flags...), "--", "go", "test", "-race", "-run", test, ".")
		if got := (testenv.Command{Dir: repo.Dir}).Run(t, testenv.Binary(t), args...); got.Status != status {
			t.Fatalf("%v: %+v", args, got)
		}
		return dir
	}
	return run(0, "Clean"), run(1, "Racy"), run(0, "Racy", "--suppressions", "race.supp")
}

func TestGateChecksAFolderAgain(t *testing.T) {
	t.Parallel()
	clean, racy, suppressed := gateFolders(t)
	foreign := gateEditRecord(map[string]any{"format": nil, "log_sha256": nil})
	for _, c := range []struct {
		name, folder string
		tamper       func(*testing.T, string)
		flags        []string
		status       int
		says         string
	}{
		{name: "clean", folder: clean, says: "no race observed in this recorded workload"},
		{name: "racy", folder: racy, status: 1, says: "data race at main.go:5"},
		{name: "suppressed", folder: suppressed, flags: []string{"--packet"}, says: "total is atomic"},
		{name: "rules lost", folder: suppressed, tamper: gateRemove("suppressions.json"), status: 1, says: "finding"},
		{name: "no record", folder: clean, tamper: gateRemove("record.json"), status: 3, says: "no-record"},
		{name: "no record of a race", folder: racy, tamper: gateRemove("record.json"), status: 1, says: "no-record"},
		{name: "no folder", folder: clean, tamper: gateRemove(""), status: 3, says: "does not exist"},
		{name: "no log", folder: clean, tamper: gateRemove("output.log"), status: 3, says: "artifact-missing"},
		{name: "log swapped", folder: racy, tamper: gateReplaceLog("ok  \texample.com/tally\t0.1s\n"), status: 3, says: "SHA-256"},
		{name: "secret in the log", folder: clean, tamper: gateReplaceLog("gh" + "p_" + strings.Repeat("a1", 18)), status: 3, says: "not-redacted"},
		{name: "result edited", folder: racy, status: 1, says: "record-mismatch",
			tamper: gateEditRecord(map[string]any{"result": "passed", "exit_code": 0, "race_count": 0, "first_conflict": "", "reasons": nil})},
		{name: "future", folder: clean, tamper: gateEditRecord(map[string]any{"started_at": time.Now().Add(time.Hour)}), status: 3, says: "future"},
		{name: "field missing", folder: clean, tamper: gateEditRecord(map[string]any{"exit_code": nil}), status: 2, says: "lacks exit_code"},
		{name: "attested", folder: clean, tamper: foreign, status: 3, says: "not-instrumented"},
		{name: "attested and allowed", folder: clean, tamper: foreign, flags: []string{"--allow-attested"}, says: "attested, not proven"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "copy")
			if err := os.CopyFS(dir, os.DirFS(c.folder)); err != nil {
				t.Fatal(err)
			}
			if c.tamper != nil {
				c.tamper(t, dir)
			}
			got := testenv.Command{}.Run(t, testenv.Binary(t), append([]string{"gate", dir}, c.flags...)...)
			if got.Status != c.status || !strings.Contains(got.Stdout+got.Stderr, c.says) {
				t.Errorf("want status %d and %q, got %+v", c.status, c.says, got)
			}
		})
	}
}

func TestGateRefusesAReleaseWithASanitizer(t *testing.T) {
	t.Parallel()
	in := testenv.Command{Dir: t.TempDir()}
	testenv.WriteFiles(t, in.Dir, gateModule)
	in.MustRun(t, "go", "build", "-o", "plain", ".")
	in.MustRun(t, "go", "build", "-race", "-o", "racy", ".")
	for args, want := range map[string]int{
		"--release plain": 0, "--release racy": 1, "--release racy --release plain": 1,
		"--release plain missing-folder": 3, "--release go.mod": 2, "--release absent": 2, "": 2,
	} {
		if got := in.Run(t, testenv.Binary(t), strings.Fields("gate "+args)...); got.Status != want {
			t.Errorf("gate %s: want status %d, got %+v", args, want, got)
		}
	}
}
