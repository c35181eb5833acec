package testenv

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var binaryDir string

var buildBinary = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("the package's TestMain must call testenv.Main")
	}
	if err := touchSources(); err != nil {
		return "", err
	}
	// Packages that are tested at once take turns, so that only the first one links.
	lock, err := os.Open(filepath.Join(Root(), "cmd", "racedesk"))
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	tryLock(lock)

	// Unlike go build, go run keeps the program in the build cache, under a hash of its sources.
	path := filepath.Join(binaryDir, "racedesk")
	build := exec.Command("go", "run", "-exec=cp", "./cmd/racedesk", path)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build racedesk: %w\n%s", err, output)
	}
	return path, nil
})

// touchSources lists the source folders, which go test records with each file's size and time.
// Without that, a cached result would outlive a change to the binary.
func touchSources() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "target") {
			return fs.SkipDir
		}
		return err
	})
}

// Main runs the tests of a package that uses Binary, and removes the binary afterwards.
// Under -short it runs none, as most would set up a repository only to be skipped.
func Main(m *testing.M) {
	if flag.Parse(); testing.Short() {
		fmt.Println("skipped under -short: these tests build racedesk")
		return
	}
	dir, err := os.MkdirTemp("", "racedesk-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binaryDir = dir
	m.Run()
}

// Binary returns the path of racedesk, built from this checkout once for all packages. It skips the test under -short.
func Binary(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "builds racedesk")
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command is a program for a test to run. Detector options, racedesk's settings and the CI
// system's variables are kept out of its environment unless Env sets them.
type Command struct {
	Dir   string
	Env   []string
	Stdin io.Reader
}

// Outcome is how a Command ended.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Prepare returns the command unstarted, for a test that signals it or leaves it running.
// Under -short, any program but git skips the test.
func (c Command) Prepare(t testing.TB, program string, args ...string) *exec.Cmd {
	skipSlowProgram(t, program)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin = c.Dir, c.Stdin
	for _, variable := range os.Environ() {
		if !steersTests(variable) {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, c.Env...)
	// Such a program races on purpose, which a racedesk run around the tests is not to collect.
	if build, err := buildinfo.ReadFile(cmd.Path); err == nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		options := "GORACE="
		for _, variable := range c.Env {
			if strings.HasPrefix(variable, "GORACE=") {
				options = variable
			}
		}
		cmd.Env = append(cmd.Env, strings.Replace(options, "=", "=log_path=stderr ", 1))
	}
	return cmd
}

// Run runs the program to its end. Any exit status is an Outcome, and only a failure to start is fatal.
func (c Command) Run(t testing.TB, program string, args ...string) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := c.Prepare(t, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("start %s: %v", program, err)
	}
	return Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// MustRun is Run for a step that has to succeed. It returns the standard output.
func (c Command) MustRun(t testing.TB, program string, args ...string) string {
	t.Helper()
	outcome := c.Run(t, program, args...)
	if outcome.Status != 0 {
		t.Fatalf("%s %v: exit status %d\n%s%s", program, args, outcome.Status, outcome.Stdout, outcome.Stderr)
	}
	return outcome.Stdout
}

func steersTests(variable string) bool {
	for _, prefix := range []string{
		"RACEDESK_", "_RACEDESK_", "GORACE=", "TSAN_OPTIONS=", "LOOM_", "RUSTFLAGS=", "RUST_BACKTRACE=",
		// racedesk run sets these too, around the tests of this repository.
		"GTEST_OUTPUT=", "CARGO_TARGET_X86_64_", "CARGO_TARGET_AARCH64_",
		"GITHUB_", "ACTIONS_", "GITLAB_", "BUILDKITE", "CI=", "CI_",
	} {
		if strings.HasPrefix(variable, prefix) {
			return true
		}
	}
	return false
}
