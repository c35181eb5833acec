package gate_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

// parent starts its own binary as a helper, and drops whatever comes of that. START is put in by each row.
const parent = `package store

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestHelper(t *testing.T) {
	switch os.Getenv("HELPER") {
	case "race":
		collide()
		os.Exit(3)
	case "linger":
		collide()
		time.Sleep(time.Second)
	case "late":
		time.Sleep(2500 * time.Millisecond)
		collide()
	case "fail":
		t.Fatal("as the parent expects")
	case "env":
		os.Exit(len(os.Environ()))
	}
}

func TestParent(t *testing.T) {
	cmd := exec.Command(os.Args[0], "-test.run=TestHelper")
	START
	_ = cmd.Run()
}
`

func TestGoChildProcesses(t *testing.T) {
	t.Parallel()
	starts := func(code string, more ...string) map[string]string {
		return goModule("", append(more, "store/parent_test.go", strings.Replace(parent, "START", code, 1))...)
	}
	const behindShell = `cmd = exec.Command("sh", "-c", "env -i HELPER=linger \"$0\" -test.run=TestHelper; true", os.Args[0])`
	daemon := goModule(cleanTest, "gen/main.go", strings.Replace(racyProgram, "\t<-done\n", "\t<-done\n\ttime.Sleep(time.Second)\n", 1))
	daemon["gen/main.go"] = strings.Replace(daemon["gen/main.go"], `"runtime"`, "\"runtime\"\n\t\"time\"", 1)
	script := func(start string) string {
		return "go build -race -o daemon ./gen && " + start + "; go test -race ./store"
	}
	finding, lost := codes(triage.CodeFinding), codes(triage.CodeUnexplainedExclusion)
	runRows(t, []row{
		{name: "the environment is inherited", files: starts(`cmd.Env = append(os.Environ(), "HELPER=race")`), command: goTest(), want: finding, check: oneRace},
		{name: "it is replaced", files: starts(`cmd.Env = []string{"HELPER=race"}`), command: goTest(), want: finding, check: oneRace},
		{name: "GORACE is replaced", files: starts(`cmd.Env = append(os.Environ(), "HELPER=race", "GORACE=halt_on_error=1")`), command: goTest(), want: finding, check: oneRace},
		{name: "the binary was built elsewhere", files: starts(`cmd.Env = append(os.Environ(), "HELPER=race")`), before: compileTests("-race"), command: []string{"./store.test"}, want: finding},
		{name: "the test reads the report itself", command: goTest(), want: finding, check: oneRace, files: starts(
			`cmd.Env = []string{"HELPER=race"}; if out, _ := cmd.CombinedOutput(); len(out) < 100 { t.Error("no report") }`)},
		{name: "it reads it from a pipe", files: starts(`cmd.Env = []string{"HELPER=linger"}; cmd.StderrPipe()`), command: goTest(), want: finding, check: oneRace},
		{name: "the child outlives the test", command: goTest(), want: finding, check: oneRace, files: starts(
			`cmd.Env, cmd.Stderr = []string{"HELPER=late"}, os.Stderr; if cmd.Start() == nil { return }`)},
		{name: "a quiet child whose output is read", command: goTest(), files: starts(`cmd.Env = []string{"HELPER=none"}; cmd.CombinedOutput()`)},
		{name: "the test builds a daemon with coverage", command: goTest(), want: finding, check: oneRace, files: starts(
			`daemon := t.TempDir() + "/daemon"; exec.Command("go", "build", "-race", "-cover", "-o", daemon, "../gen").Run(); cmd = exec.Command(daemon)`,
			"gen/main.go", daemon["gen/main.go"])},
		{name: "a helper that fails is the test's business", files: starts(`cmd.Env = append(os.Environ(), "HELPER=fail")`), command: goTest(), check: func(t *testing.T, got outcome) {
			wantText(t, got.Stdout, "2 tests run")
		}},
		{name: "a helper sees the environment that it was given", command: goTest(), files: starts(
			`cmd.Env = []string{"HELPER=env"}; defer func() { if n := cmd.ProcessState.ExitCode(); n != 1 { t.Error(n, "variables") } }()`)},
		{name: "so does any other program", command: goTest(), files: starts(
			`cmd = exec.Command("env"); cmd.Env = []string{"A=1"}; if out, _ := cmd.Output(); string(out) != "A=1\n" { t.Error(string(out)) }`)},
		{name: "its reports are turned off", files: starts(`cmd.Env = []string{"HELPER=race", "GORACE=report_bugs=0"}`), command: goTest(), want: lost},
		{name: "its log is removed", files: starts(`cmd.Env = []string{"HELPER=race", "GORACE=log_path=" + t.TempDir() + "/race"}`), command: goTest(), want: lost},
		{name: "a shell replaces its environment", files: starts(behindShell), command: goTest(), want: lost, check: func(t *testing.T, got outcome) {
			wantText(t, got.Stdout, "child-process store.test")
		}},
		{name: "with a reason", command: goTest(), files: starts(behindShell, ".racedesk.yaml", "exclusions: [{kind: child-process, name: store.test, reason: it races on purpose}]")},
		{name: "a script's daemon writes to a file", files: daemon, script: script("./daemon 2>daemon.log; rm daemon.log"), want: finding, check: oneRace},
		{name: "which the script prints", files: daemon, script: script("./daemon 2>daemon.log; cat daemon.log"), want: finding, check: oneRace},
		{name: "or to a log_path", files: daemon, script: script("GORACE=log_path=race ./daemon"), want: finding, check: oneRace},
		{name: "or to nowhere", files: daemon, script: script("./daemon 2>/dev/null"), want: lost},
	})
}
