package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// fewestRuns verify a fix whose test fails every time before it.
const fewestRuns = "5"

func exampleFiles(t *testing.T, folder string) map[string]string {
	t.Helper()
	root, files := filepath.Join(testenv.Root(), "examples", folder), map[string]string{}
	listed := testenv.Command{Dir: root}.MustRun(t, "find", ".", "-name", "target", "-prune", "-o", "-type", "f", "!", "-name", "account_test", "-print")
	for name := range strings.FieldsSeq(listed) {
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	return files
}

// proveLast proves the last commit of a repository, and checks that prove leaves nothing behind.
func proveLast(t *testing.T, repo testenv.Repo, env []string, args ...string) triage.Proof {
	t.Helper()
	temporary, state := t.TempDir(), repo.Git(t, "status", "--porcelain", "--ignored", "--branch")
	outcome := testenv.Command{Dir: repo.Dir, Env: append(env, "TMPDIR="+temporary)}.Run(t, testenv.Binary(t),
		append([]string{"prove", "--before", "HEAD~", "--after", "HEAD", "--format", "json"}, args...)...)
	var proof triage.Proof
	if err := json.Unmarshal([]byte(outcome.Stdout), &proof); err != nil || outcome.Status > 1 || proof.Verified != (outcome.Status == 0) {
		t.Fatalf("status %d, %v\n%s%s", outcome.Status, err, outcome.Stdout, outcome.Stderr)
	}
	checkNothingLeft(t, repo, temporary, state)
	return proof
}

func checkNothingLeft(t *testing.T, repo testenv.Repo, temporary, state string) {
	t.Helper()
	left, _ := filepath.Glob(filepath.Join(temporary, "racedesk-*"))
	trees, now := repo.Git(t, "worktree", "list"), repo.Git(t, "status", "--porcelain", "--ignored", "--branch")
	if len(left) > 0 || strings.Contains(trees, "\n") || now != state {
		t.Errorf("left behind: %v\n%s\n%s", left, trees, now)
	}
}

func wantVerified(t *testing.T, proof triage.Proof, titles ...string) {
	t.Helper()
	if !proof.Verified || proof.Before.Failures == 0 || proof.After.Failures != 0 || proof.Luck > triage.MaxLuck {
		t.Fatalf("not verified: %+v", proof)
	}
	for _, title := range titles {
		if !slices.ContainsFunc(proof.Findings, func(f triage.ProofFinding) bool { return f.Fixed && strings.Contains(f.Title, title) }) {
			t.Errorf("%q is not among the fixed: %+v", title, proof.Findings)
		}
	}
}

// TestTutorial proves the ledger.
func TestProveVerifiesTheExamples(t *testing.T) {
	for _, example := range []struct {
		name, tool string
		args       []string
		fixed      string
	}{
		{"go", "go", []string{"--runs", fewestRuns, "--", "go", "test", "-race", "./..."}, "data race"},
		{"cpp", "g++", []string{
			"--runs", fewestRuns, "--build", "g++ -std=c++17 -g -fsanitize=thread -pthread -o account_test *.cpp", "--", "./account_test",
		}, "lock-order inversion"},
		{"loom", "cargo", []string{"--runs", fewestRuns, "--", "cargo", "test", "--test", "model"}, ""},
	} {
		t.Run(example.name, func(t *testing.T) {
			testenv.Tool(t, example.tool)
			repo := testenv.NewRepo(t, exampleFiles(t, example.name+"/racy"))
			repo.Commit(t, exampleFiles(t, example.name+"/repaired"))
			env := []string{"RUSTFLAGS=--cfg loom", "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")}
			wantVerified(t, proveLast(t, repo, env, example.args...), example.fixed)
		})
	}
}

const unlockedCounter = `package counter

import "sync"

var mu sync.Mutex
var hits int

func Hit() {
	hits++
}
`

const counterTest = `package counter

import "testing"

func TestHit(t *testing.T) {
	done := make(chan bool)
	go func() { Hit(); close(done) }()
	Hit()
	<-done
}
`

const otherCounterTest = "package counter\n\nimport \"testing\"\n\nfunc TestOther(t *testing.T) {}\n"

var lockedCounter = strings.Replace(unlockedCounter, "hits++", "mu.Lock()\n\thits++\n\tmu.Unlock()", 1)

func counterRepo(t *testing.T, before, after map[string]string) testenv.Repo {
	t.Helper()
	files := map[string]string{
		"go.mod": "module example.com/counter\n\ngo 1.22\n", "counter.go": unlockedCounter, "hit_test.go": counterTest, "other_test.go": otherCounterTest,
	}
	for name, text := range before {
		files[name] = text
	}
	repo := testenv.NewRepo(t, files)
	repo.Commit(t, after)
	return repo
}

func TestProveRefuses(t *testing.T) {
	type files = map[string]string
	sleepy := strings.NewReplacer(`import "sync"`, "import (\n\t\"sync\"\n\t\"time\"\n)", "hits++", "time.Sleep(time.Millisecond)\n\thits++")
	for _, test := range []struct {
		name          string
		before, after files
		flags         []string
		code, says    string
	}{
		{name: "a sleep", after: files{"counter.go": sleepy.Replace(unlockedCounter)}, code: "only-sleeps", says: "counter.go"},
		{name: "an unchanged commit", code: "unchanged"},
		{
			name: "a skipped test", code: "test-missing", says: "TestHit",
			after: files{"counter.go": lockedCounter, "hit_test.go": strings.Replace(counterTest, "done :=", "t.Skip()\n\tdone :=", 1)},
		},
		{
			name: "a test that another took the place of", code: "test-missing", says: "TestHit",
			after: files{"counter.go": lockedCounter, "hit_test.go": strings.Replace(otherCounterTest, "Other", "Nothing", 1)},
		},
		{name: "a test that no longer looks", after: files{"hit_test.go": strings.Replace(counterTest, "\tHit()\n", "", 1)}, code: "only-tests"},
		{name: "an exclusion", after: files{"counter.go": strings.Replace(unlockedCounter, "func", "//go:norace\nfunc", 1)}, code: "excluded", says: "norace"},
		{name: "a test that never failed", before: files{"counter.go": lockedCounter}, after: files{"more.go": "package counter\n"}, code: "never-failed"},
		{name: "a build error", before: files{"counter.go": "package counter\n"}, after: files{"counter.go": lockedCounter}, code: "other-failure", says: "build"},
		{name: "another conflict", after: files{"counter.go": lockedCounter}, flags: []string{"--target", "Miss"}, code: "other-failure", says: "Hit"},
		{name: "too few runs", after: files{"counter.go": lockedCounter}, code: "luck", says: "--runs 5"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			args := slices.Concat(test.flags, []string{"--runs", "1", "--", "go", "test", "-race", "-vet=off"})
			wantRefused(t, proveLast(t, counterRepo(t, test.before, test.after), nil, args...), test.code, test.says)
		})
	}
}

func wantRefused(t *testing.T, proof triage.Proof, code, says string) {
	t.Helper()
	if proof.Verified || !slices.ContainsFunc(proof.Refusals, func(o triage.Objection) bool { return o.Code == code && strings.Contains(o.Message, says) }) {
		t.Errorf("want %s with %q, got %+v", code, says, proof.Refusals)
	}
}

func TestProveSetsAsideOnlyATestThatWasFlakyBefore(t *testing.T) {
	// The runs are numbered in a file. Each commit has eight, and the flaky failure shows on the earlier one only in a further run.
	const test = `package counter

import (
	"os"
	"slices"
	"testing"
)

func TestHit(t *testing.T) {
	runs, _ := os.ReadFile(os.Getenv("RUNS"))
	os.WriteFile(os.Getenv("RUNS"), append(runs, 0), 0o600)
	if slices.Contains([]int{FAILS}, len(runs)) {
		t.Fatal("too slow")
	}
	if len(runs) == 0 || len(runs) >= 16 {
		return
	}
	done := make(chan bool)
	go func() { Hit(); close(done) }()
	Hit()
	<-done
}
`
	for fails, verified := range map[string]bool{"10, 20": true, "9, 10, 11, 12": false} {
		t.Run(fails, func(t *testing.T) {
			t.Parallel()
			repo := counterRepo(t, map[string]string{"hit_test.go": strings.Replace(test, "FAILS", fails, 1)}, map[string]string{"counter.go": lockedCounter})
			out := t.TempDir()
			proof := proveLast(t, repo, []string{"RUNS=" + filepath.Join(t.TempDir(), "runs")}, "--runs", "8", "--out", out, "--", "go", "test", "-race", "-vet=off")
			log, _ := os.ReadFile(filepath.Join(out, "after", "output.log"))
			if proof.Verified != verified || strings.Contains(string(log), "too slow") == verified || verified && proof.After.Runs != 7 {
				t.Errorf("%+v\n%s", proof, log)
			}
		})
	}
}

var deadlockedCounter = map[string]string{"counter.go": strings.Replace(unlockedCounter, "hits++", "mu.Lock()\n\thits++", 1)}

func TestProveRefusesARepairThatDeadlocks(t *testing.T) {
	proof := proveLast(t, counterRepo(t, nil, deadlockedCounter), nil,
		"--runs", "2", "--timeout", "3s", "--build", "go test -race -c", "--", "./counter.test")
	wantRefused(t, proof, "hang", "deadlock")
	if proof.After.Runs != 1 {
		t.Errorf("it waited for %d hangs", proof.After.Runs)
	}
}

func TestProveCarriesANewTestBackAndLinksOnce(t *testing.T) {
	// Neither commit builds without the generated file.
	repo := counterRepo(t, map[string]string{"hit_test.go": "package counter\n", ".gitignore": "made.go\n", "uses.go": "package counter\n\nvar _ = made\n"},
		map[string]string{"counter.go": lockedCounter, "hit_test.go": counterTest})
	testenv.WriteFiles(t, repo.Dir, map[string]string{"made.go": "package counter\n\nconst made = 1\n"})
	out := t.TempDir()
	// The linker's -v prints a line with HEADER each time that it really runs.
	links := filepath.Join(t.TempDir(), "links")
	proof := proveLast(t, repo, nil, "--runs", fewestRuns, "--with", "hit_test.go", "--with", "made.go", "--out", out, "--",
		"sh", "-c", "go test -race -vet=off -ldflags=-v 2>>"+links)
	wantVerified(t, proof, "Hit")
	if text, _ := os.ReadFile(links); strings.Count(string(text), "HEADER") != 3 {
		t.Errorf("want one link a side, and one for the search:\n%s", text)
	}
	for _, name := range []string{"proof.md", "before/packet.md", "after/packet.md"} {
		if text, err := os.ReadFile(filepath.Join(out, name)); !strings.Contains(string(text), "**Verified**") {
			t.Errorf("%s lacks the proof: %v\n%s", name, err, text)
		}
	}
	if gate := (testenv.Command{}).Run(t, testenv.Binary(t), "gate", filepath.Join(out, "before")); gate.Status != 1 {
		t.Errorf("the earlier run's folder: %+v", gate)
	}
}

func TestProveCleansUpAfterASignal(t *testing.T) {
	repo, temporary := counterRepo(t, nil, deadlockedCounter), t.TempDir()
	state := repo.Git(t, "status", "--porcelain", "--ignored", "--branch")
	cmd := testenv.Command{Dir: repo.Dir, Env: []string{"TMPDIR=" + temporary}}.Prepare(t, testenv.Binary(t),
		"prove", "--before", "HEAD~", "--after", "HEAD", "--runs", "100000", "--", "echo", testenv.RaceLog("Push"))
	progress, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), "runs done") {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	checkNothingLeft(t, repo, temporary, state)
}

func TestAProofFixesItsClusterOnceItIsOnTheDefaultBranch(t *testing.T) {
	repo, server, out := counterRepo(t, nil, nil), testenv.StartServer(t), t.TempDir()
	racedesk := func(status int, args ...string) string {
		t.Helper()
		outcome := testenv.Command{Dir: repo.Dir, Env: append(server.Env(), "GORACE=atexit_sleep_ms=0")}.Run(t, testenv.Binary(t), args...)
		if outcome.Status != status {
			t.Fatalf("%v: %+v", args, outcome)
		}
		return outcome.Stdout
	}
	run := []string{"run", "--out", t.TempDir(), "--project", "acme/counter", "--", "go", "test", "-race", "-vet=off"}
	wantState := func(want string) {
		t.Helper()
		var cluster struct{ State string }
		if server.GetJSON(t, "/api/v1/clusters/1", &cluster); cluster.State != want {
			t.Fatalf("the cluster is %s, want %s", cluster.State, want)
		}
	}
	racedesk(1, run...)
	if status, body := server.Do(t, "POST", "/api/v1/suppressions?project=acme/counter", strings.NewReader(fmt.Sprintf(
		`{"cluster": "1", "owner": "@acme/web", "reason": "A count may be off.", "removal_condition": {"kind": "fix-verified"}, "expires_at": %q}`,
		time.Now().AddDate(0, 0, 7).Format(time.DateOnly)))); status != 201 {
		t.Fatal(status, body)
	}
	repo.Git(t, "switch", "--quiet", "--create", "fix")
	repo.Commit(t, map[string]string{"counter.go": lockedCounter})
	wantVerified(t, proveLast(t, repo, nil, append([]string{"--runs", fewestRuns, "--out", out}, run[3:]...)...))

	// Neither a fork's proof counts, nor one whose later log was swapped for that of a failure.
	fork := []string{"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request_target", "GITHUB_REPOSITORY=acme/counter"}
	if sent := (testenv.Command{Env: append(server.Env(), fork...)}).Run(t, testenv.Binary(t), "upload", out); sent.Status != 1 || !strings.Contains(sent.Stdout, "untrusted") {
		t.Errorf("a fork's proof: %+v", sent)
	}
	forged := t.TempDir()
	testenv.Command{}.MustRun(t, "sh", "-c", `cp -R "$0"/. "$1" && cp "$1"/before/output.log "$1"/after/`, out, forged)
	if text := racedesk(1, "upload", forged); !strings.Contains(text, "record-mismatch") {
		t.Errorf("a forged proof:\n%s", text)
	}
	wantState("suppressed")

	for range 2 {
		if text := racedesk(0, "upload", out); !strings.Contains(text, "/proofs/3") {
			t.Errorf("the upload:\n%s", text)
		}
	}
	racedesk(0, run...)
	wantState("fix-proposed")
	for _, path := range []string{"/proofs/3", "/clusters/1", "/runs/2", "/api/v1/runs/2/packet"} {
		if text := server.Get(t, path); !strings.Contains(text, "5 of 5 runs (100%) failed before") {
			t.Errorf("%s lacks the proof:\n%s", path, text)
		}
	}
	if log := server.Get(t, "/api/v1/proofs/3/log?side=before"); !strings.Contains(log, "DATA RACE") {
		t.Errorf("the earlier log:\n%s", log)
	}
	repo.Git(t, "switch", "--quiet", "main")
	repo.Git(t, "merge", "--quiet", "--no-ff", "--no-edit", "fix")
	racedesk(0, run...)
	wantState("fixed")
	if review := server.Get(t, "/api/v1/review?project=acme/counter"); !strings.Contains(review, "the fix is verified for 1 of 1") {
		t.Errorf("the review:\n%s", review)
	}
}
