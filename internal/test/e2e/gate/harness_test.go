// Package gate_test runs the real toolchains through racedesk run, one row for each way in which a
// job can be green without proving anything.
package gate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// row is one job, in a repository of its own, and the verdict that it must get.
type row struct {
	name string
	// tools must be installed.
	tools []string
	// files are the first commit, which is tagged "base". change, if any, is a second commit.
	files, change map[string]string
	// before runs last before racedesk does.
	before func(t *testing.T, repo testenv.Repo)
	env    []string
	flags  []string
	// command is the job. Without one, script is run by sh.
	command []string
	script  string
	// want are all the reason codes, in any order. With none the run must pass.
	want []triage.Code
	// allow are codes that may be given besides.
	allow []triage.Code
	check func(t *testing.T, got outcome)
}

// outcome is what racedesk run printed and wrote.
type outcome struct {
	testenv.Outcome
	repo        testenv.Repo
	out         string
	record      triage.Record
	log, packet string
}

func codes(list ...triage.Code) []triage.Code { return list }

func runRows(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			got := r.run(t)
			r.checkVerdict(t, got)
			if r.check != nil {
				r.check(t, got)
			}
			if t.Failed() {
				t.Logf("racedesk printed:\n%s%s", got.Stdout, got.Stderr)
			}
		})
	}
}

func (r row) run(t *testing.T) outcome {
	t.Helper()
	for _, tool := range r.tools {
		testenv.Tool(t, tool)
	}
	got := outcome{repo: testenv.NewRepo(t, r.files), out: filepath.Join(t.TempDir(), "evidence")}
	got.repo.Git(t, "tag", "base")
	if r.change != nil {
		got.repo.Commit(t, r.change)
	}
	if r.before != nil {
		r.before(t, got.repo)
	}
	command := r.command
	if command == nil {
		command = []string{"sh", "-c", r.script}
	}
	args := slices.Concat([]string{"run", "--out", got.out}, r.flags, []string{"--"}, command)
	got.Outcome = testenv.Command{Dir: got.repo.Dir, Env: r.env}.Run(t, testenv.Binary(t), args...)
	got.readFolder(t)
	return got
}

func (o *outcome) readFolder(t *testing.T) {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(o.out, name))
		if err != nil {
			t.Fatalf("%v\nracedesk exited with %d and printed:\n%s%s", err, o.Status, o.Stdout, o.Stderr)
		}
		return string(text)
	}
	if err := json.Unmarshal([]byte(read("record.json")), &o.record); err != nil {
		t.Fatal(err)
	}
	o.log, o.packet = read("output.log"), read("packet.md")
}

func (r row) checkVerdict(t *testing.T, got outcome) {
	t.Helper()
	var given []triage.Code
	for _, reason := range got.record.Reasons {
		given = append(given, reason.Code)
		if !slices.Contains(r.want, reason.Code) && !slices.Contains(r.allow, reason.Code) {
			t.Errorf("unwanted reason %s: %s", reason.Code, reason.Message)
		}
		if reason.Remedy == "" {
			t.Errorf("the reason %s does not say what to do next", reason.Code)
		}
	}
	for _, code := range r.want {
		if !slices.Contains(given, code) {
			t.Errorf("the reasons %v lack %s", given, code)
		}
	}

	status := 0
	if slices.Contains(r.want, triage.CodeFinding) || slices.Contains(r.want, triage.CodeTestFailed) {
		status = 1
	} else if len(r.want) > 0 {
		status = 3
	}
	if got.Status != status {
		t.Errorf("run exited with %d, want %d", got.Status, status)
	}
	if again := (testenv.Command{}).Run(t, testenv.Binary(t), "gate", got.out); again.Status != status {
		t.Errorf("gate exited with %d, want %d:\n%s%s", again.Status, status, again.Stdout, again.Stderr)
	}
}

// wantText fails the test unless text holds every one of the parts.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
