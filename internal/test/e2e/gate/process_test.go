package gate_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

var noDetector = codes(triage.CodeNotInstrumented, triage.CodeNothingRan)

func exitCode(want int) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		if got.record.ExitCode != want {
			t.Errorf("exit_code is %d, want %d", got.record.ExitCode, want)
		}
	}
}

func TestCommandEndings(t *testing.T) {
	t.Parallel()
	crashed, secret := codes(triage.CodeCrashed), strings.Repeat("s3cr3t", 4)
	runRows(t, []row{
		{name: "an exit status", script: "exit 42", want: crashed, allow: noDetector, check: exitCode(42)},
		{name: "a signal", script: "kill -9 $$", want: crashed, allow: noDetector, check: exitCode(137)},
		{name: "no such command", command: []string{"./no-such-job"}, want: crashed, allow: noDetector, check: exitCode(127)},
		{name: "a timeout", flags: []string{"--timeout", "200ms"}, script: "sleep 600", want: codes(triage.CodeTimeout), allow: noDetector},
		{name: "a secret", env: []string{"DEPLOY_TOKEN=" + secret}, script: "printf %s " + secret, want: noDetector[:1], allow: noDetector, check: func(t *testing.T, got outcome) {
			record, _ := os.ReadFile(filepath.Join(got.out, "record.json"))
			if all := got.Stdout + got.Stderr + got.log + got.packet + string(record); strings.Contains(all, secret) || got.log == "" {
				t.Errorf("the secret is not redacted in:\n%s", all)
			}
		}},
	})
}

func TestSignalKeepsAReportThatGoTestStillHeld(t *testing.T) {
	t.Parallel()
	got := outcome{out: filepath.Join(t.TempDir(), "evidence")}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, goModule(`func TestHang(*testing.T) { collide(); os.WriteFile("raced", nil, 0o600); select {} }`))
	cmd := testenv.Command{Dir: dir}.Prepare(t, testenv.Binary(t), "run", "--out", got.out, "--", "sh", "-c",
		"go test -race ./... & while kill -0 $! && ! test -e store/raced; do sleep 0.1; done; echo live; wait")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("racedesk did not start:", err)
	}
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "live\n" {
		t.Errorf("the first line is %q", line)
	}
	// Nobody reads the console from here on.
	_ = stdout.Close()
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()

	got.Status = cmd.ProcessState.ExitCode()
	got.readFolder(t)
	oneRace(t, got)
	if got.Status != 1 || got.record.Ending != triage.Cancelled {
		t.Errorf("status %d, ending %s", got.Status, got.record.Ending)
	}
}

func TestAKilledRunLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir, tmp := t.TempDir(), t.TempDir()
	testenv.WriteFiles(t, dir, goModule(`func TestHang(*testing.T) { println("pid", os.Getpid()); select {} }`))
	cmd := testenv.Command{Dir: dir, Env: []string{"TMPDIR=" + tmp}}.Prepare(t, testenv.Binary(t), "run", "--", "go", "test", "-race", "-v", "./store")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("racedesk did not start:", err)
	}
	pid := 0
	for lines := bufio.NewScanner(stdout); pid == 0 && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "pid %d", &pid)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if pid == 0 {
		t.Fatal("the test did not start")
	}
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		left, _ := os.ReadDir(tmp)
		// A process that has died but is not reaped yet has no executable.
		_, dead := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		if len(left) == 0 && dead != nil {
			return
		}
		if time.Since(began) > time.Minute {
			t.Fatalf("left behind: the files %v; the test's process: %t", left, dead == nil)
		}
	}
}

func TestEvidenceFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, goModule(cleanTest, "mine/policy.yaml", "mine"))
	run := func(args ...string) testenv.Outcome {
		return testenv.Command{Dir: dir}.Run(t, testenv.Binary(t), args...)
	}
	if got := run("run", "--", "sh", "-c", "rm -r racedesk-out && go test -race ./..."); got.Status != 0 || run("gate", "racedesk-out").Status != 0 {
		t.Fatalf("a job outside git that cleans its folder: %+v", got)
	}
	if got := run("run", "--suppressions", "absent.supp", "--", "true"); got.Status != 2 || !strings.Contains(got.Stderr, "absent.supp") {
		t.Errorf("a missing file of rules: %+v", got)
	}
	if got := run("gate", "racedesk-out"); got.Status == 0 {
		t.Errorf("the earlier run's evidence still passes: %+v", got)
	}
	for _, args := range [][]string{
		{"run"}, {"run", "--out", "go.mod", "--", "true"}, {"run", "--out", "mine", "--", "true"},
		{"run", "--timeout", "-1s", "--", "true"}, {"run", "--baseline", "--", "true"}, {"run", "--workload", "none", "--", "true"},
	} {
		if got := run(args...); got.Status != 2 || got.Stderr == "" {
			t.Errorf("%v: %+v", args, got)
		}
	}
}
