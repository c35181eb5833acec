package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

const foreignRecord = `{"run_id": "ci-7041", "commit": "3f9d0b2", "toolchain": "go-1.26", "detector": "go-race",
 "test_target": "./auth", "workload_profile": "login", "result": "passed", "exit_code": 0,
 "race_count": 0, "first_conflict": "", "artifact_path": "logs/ci.log",
 "started_at": "2026-12-01T09:00:00Z", "duration_ms": 5120, "redaction_status": "complete"}`

var now = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func TestDecodeRecord(t *testing.T) {
	for _, c := range []struct{ old, new, problem string }{
		{"{", "\ufeff{", ""},
		{`"first_conflict": ""`, `"first_conflict": null`, ""},
		{"{", `{"command": "go test", "reasons": ["x"], "theirs": 1, "Result": 5,`, ""},
		{"{", `{"command": "go test", "format": 1,`, "string in command, which must be a list"},
		{"T09:00:00Z", " 10:00:00.000+01:00", ""},
		{"T09:00:00Z", "T09:00:00+0000", ""},
		{"5120", "5119.8", ""},
		{`"exit_code": 0,`, "", "lacks exit_code"},
		{`"exit_code": 0`, `"exit_code": null`, "lacks exit_code"},
		{`"race_count": 0`, `"race_count": "0"`, "string in race_count, which must be a whole number"},
		{`"race_count": 0`, `"race_count": -1`, "negative race_count"},
		{`"passed"`, `"` + token + `"`, `"[REDACTED]" in result`},
		{"T09:00:00Z", "T09:00:00+24:00", "in started_at whose zone does not exist"},
		{"T09:00:00Z", " 09:00", "in started_at, which must be a time with its zone"},
		{"{", `{"format": 2, "exit_code": {},`, "format 2"},
		{`"complete"}`, `"complete",}`, "not valid JSON: line 4"},
		{foreignRecord, "[]", "not a JSON object"},
		{foreignRecord, "", "not valid JSON"},
	} {
		record, err := DecodeRecord(strings.NewReader(strings.Replace(foreignRecord, c.old, c.new, 1)), nil)
		if c.problem == "" && (err != nil || record.DurationMS != 5120 || now.Sub(record.StartedAt) != 3*time.Hour) ||
			c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("with %q: got error %v, want %q", c.new, err, c.problem)
		}
	}
}

func decide(t *testing.T, dir string, at time.Time) triage.Verdict {
	t.Helper()
	loaded, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	loaded.Now, loaded.AllowAttested = at, true
	return triage.Decide(loaded)
}

func TestArtifactPathStaysInTheFolder(t *testing.T) {
	parent := t.TempDir()
	dir, outside := filepath.Join(parent, "run"), filepath.Join(parent, "clean.log")
	testenv.WriteFiles(t, parent, map[string]string{"clean.log": goSuccess, "run/logs/ci.log": goSuccess})
	if err := os.Symlink(outside, filepath.Join(dir, "link.log")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"logs/ci.log", "../clean.log", outside, "link.log", "logs", "gone.log", ""} {
		testenv.WriteFiles(t, dir, map[string]string{RecordFile: strings.Replace(foreignRecord, "logs/ci.log", path, 1)})
		reasons := decide(t, dir, now).Reasons
		if missing := len(reasons) == 1 && reasons[0].Code == triage.CodeArtifactMissing; missing == (path == "logs/ci.log") {
			t.Errorf("artifact_path %q: %v", path, reasons)
		}
	}
}

func TestAWrittenFolderIsRedactedAndLoadsToTheSameVerdict(t *testing.T) {
	dir, commit := t.TempDir(), strings.Repeat("3f9d0", 8)
	redactor, _ := redact.New([]string{"[0-9a-f]{40}"}, nil)
	testenv.WriteFiles(t, dir, map[string]string{LogFile: redactor.String(goReport("Set") + goFailure), RegistryFile: "stale"})
	logs, err := ReadLog(dir, "", redactor)
	if err != nil {
		t.Fatal(err)
	}
	run := Run{Logs: logs, Record: &triage.Record{
		Commit: commit, ExitCode: 1, StartedAt: now, Checkout: triage.Checkout{Root: "/home/jdoe/shop"},
		Command: []string{"go", "test", "-args", "--password", "jdoe"}, DetectorOptions: map[string]string{"GORACE": "log_path=/home/jdoe/r"},
		Instrumentation: &triage.Instrumentation{Binaries: []triage.Binary{{Name: token, Instrumented: true}}},
		Reruns:          []triage.Rerun{{Package: "example.com/shop/auth", Test: "TestPassword", Passed: true}},
	}, Rules: []suppressions.Rule{{
		Target: suppressions.ByPattern, Pattern: "race:auth.(*Token).Set", Owner: "@acme/identity", Reason: "ask jdoe@example.com",
		Removal: suppressions.ParseCondition("the token has a lock"), ExpiresAt: now.AddDate(0, 1, 0),
	}}}
	redacted := run.Redacted(redactor)
	verdict := triage.Conclude(redacted.Evidence(now))
	err = Write(dir, redacted)
	if err != nil || verdict.Result != triage.Passed || verdict.Record.FirstConflict != "auth/token.go:41" || verdict.Record.Commit != commit {
		t.Fatalf("got %v, %+v, %+v", err, verdict.Reasons, verdict.Record)
	}
	if run.Record.Instrumentation.Binaries[0].Name != token {
		t.Error("the caller's record was changed")
	}
	for _, name := range []string{RecordFile, RulesFile} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || strings.Contains(string(text), "jdoe") || strings.Contains(string(text), token) {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
	if again := decide(t, dir, now); again.Result != triage.Passed {
		t.Errorf("loaded again: %v", again.Reasons)
	}
	if later := decide(t, dir, now.AddDate(0, 2, 0)).Reasons; len(later) != 1 || later[0].Code != triage.CodeFinding {
		t.Errorf("after the rule's expiry: %v", later)
	}
}
