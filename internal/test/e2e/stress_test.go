package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

const stressPolicy = "workloads: {stress: {stress: true}}\n"

// runStress runs the workload "stress", checks its status and what its packet says, and returns its folder.
func runStress(t *testing.T, repo testenv.Repo, args []string, status int, says ...string) string {
	t.Helper()
	out := t.TempDir()
	outcome := testenv.Command{Dir: repo.Dir}.Run(t, testenv.Binary(t), append([]string{"run", "--out", out, "--workload", "stress"}, args...)...)
	packet, _ := os.ReadFile(filepath.Join(out, "packet.md"))
	plain := strings.ReplaceAll(string(packet), "`", "")
	missing := slices.DeleteFunc(says, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(plain) })
	if outcome.Status != status || len(missing) > 0 {
		t.Fatalf("status %d, want %d; the packet lacks %q\n%s%s%s", outcome.Status, status, missing, outcome.Stdout, outcome.Stderr, packet)
	}
	return out
}

const bankTests = `package bank

import (
	"runtime"
	"testing"
)

func TestBank(t *testing.T) {
	t.Run("conserved", func(t *testing.T) { t.Errorf("3 coins were lost") })
	t.Run("positive", func(t *testing.T) {})
}

func TestRaceAndLoss(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Two accesses at the same instant may be missed.
	coins, done := 0, make(chan bool)
	go func() { coins++; close(done) }()
	coins++
	<-done
	t.Errorf("a coin is missing")
}

func TestStuck(t *testing.T) { select {} }
`

func bankRepo(t *testing.T, policy string) testenv.Repo {
	return testenv.NewRepo(t, map[string]string{"go.mod": "module example.com/bank\n\ngo 1.22\n", "bank_test.go": bankTests, ".racedesk.yaml": policy})
}

func TestGoStressTest(t *testing.T) {
	repo, server := bankRepo(t, stressPolicy), testenv.StartServer(t)
	for _, format := range []string{"-json", "-v", "-v=false"} {
		out := runStress(t, repo, []string{"--", "go", "test", format, "-run", "TestBank"}, 1,
			"broken invariant TestBank/conserved at bank_test.go:9: 3 coins were lost", "No race detector was involved", "holds 1 conflict")
		if sent := (testenv.Command{Env: server.Env()}).Run(t, testenv.Binary(t), "upload", "--project", "acme/bank", out); sent.Status != 1 {
			t.Fatalf("upload: %+v", sent)
		}
	}
	var clusters struct {
		Items []struct {
			ID, Title   string
			Occurrences int
		}
	}
	server.GetJSON(t, "/api/v1/clusters?project=acme/bank", &clusters)
	if len(clusters.Items) != 1 || clusters.Items[0].Title != "broken invariant: TestBank/conserved" || clusters.Items[0].Occurrences != 3 {
		t.Fatalf("clusters: %+v", clusters)
	}
	for _, path := range []string{"/api/v1/runs/1/packet", "/clusters/" + clusters.Items[0].ID} {
		if text := server.Get(t, path); !strings.Contains(text, "3 coins were lost") || strings.Contains(text, "record-mismatch") {
			t.Errorf("%s:\n%s", path, text)
		}
	}

	runStress(t, repo, []string{"--", "go", "test", "-run", "TestBank/positive"}, 0, "Passed: no invariant failed", "No race detector was involved")
	runStress(t, repo, []string{"--", "go", "test", "-timeout", "1s", "-run", "TestStuck"}, 1, "hang: TestStuck")
	runStress(t, repo, []string{"--timeout", "100ms", "--", "sleep", "600"}, 1, "hang: stress")
	runStress(t, repo, []string{"--", "go", "test", "-race", "-run", "TestRaceAndLoss"}, 1, "data race", "broken invariant: TestRaceAndLoss")
	runStress(t, repo, []string{"--", "true"}, 3, "no invariant was seen")
}

func TestAChangeCannotMakeARequiredJobAStressTest(t *testing.T) {
	const required = "required_jobs: {race: {}, stress: {}}\n"
	repo, server := bankRepo(t, required+stressPolicy), testenv.StartServer(t)
	upload := func(out string, flags ...string) testenv.Outcome {
		return testenv.Command{Env: server.Env()}.Run(t, testenv.Binary(t), slices.Concat([]string{"upload", "--project", "acme/bank"}, flags, []string{out})...)
	}
	clean := []string{"--", "go", "test", "-run", "TestBank/positive"}
	if sent := upload(runStress(t, repo, append([]string{"--job", "stress"}, clean...), 0)); sent.Status != 0 {
		t.Fatalf("the stress job on main: %+v", sent)
	}

	repo.Git(t, "switch", "--quiet", "--create", "escape")
	repo.Commit(t, map[string]string{".racedesk.yaml": "workloads: {stress: {stress: true}, race: {stress: true}}\n"})
	runStress(t, repo, append([]string{"--job", "race", "--workload", "race", "--base", "main"}, clean...), 3, "requires this job as a detector job")
	// With no base in the clone, only the server knows what main requires.
	unaware := runStress(t, repo, append([]string{"--job", "race", "--workload", "race"}, clean...), 0)
	if sent := upload(unaware, "--pr", "7"); sent.Status != 3 || !strings.Contains(sent.Stdout, "detector job") {
		t.Errorf("the server took it: %+v", sent)
	}
}

const pythonCounter = `import threading

lock = threading.Lock()
hits = 0

def hit(between):
    global hits
    if True:
        seen = hits
        between()
        hits = seen + 1
`

// The first thread lets the second run between its read and its write, unless it holds the lock.
const pythonCounterTest = `import threading
import counter

def test_no_lost_update():
    other = threading.Thread(target=counter.hit, args=(lambda: None,))
    def between():
        held = counter.lock.locked()
        other.start()
        if not held:
            other.join()
    counter.hit(between)
    other.join()
    assert counter.hits == 2, "an update was lost"
`

func TestPytestStressTest(t *testing.T) {
	pytest := testenv.Tool(t, "pytest")
	repo := testenv.NewRepo(t, map[string]string{
		"counter.py": pythonCounter, "test_counter.py": pythonCounterTest, ".gitignore": "*.xml\n__pycache__\n.pytest_cache\n",
		".racedesk.yaml": "workloads: {stress: {stress: true, reports: ['reports/*.xml']}, flag: {stress: true}}\n",
	})
	command := []string{"--", pytest, "-q", "--junitxml=reports/stress.xml"}
	runStress(t, repo, command, 1, "broken invariant test_no_lost_update at test_counter.py:13: AssertionError: an update was lost", "No race detector")
	repo.Commit(t, map[string]string{"counter.py": strings.Replace(pythonCounter, "if True:", "with lock:", 1)})
	runStress(t, repo, append([]string{"--workload", "flag"}, command...), 0, "1 test run")
	// The passing report of that run is still there.
	runStress(t, repo, []string{"--", "true"}, 3, "did not write the report")
	wantVerified(t, proveLast(t, repo, []string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"},
		append([]string{"--runs", fewestRuns, "--workload", "stress"}, command...)...), "test_no_lost_update")
}

// Each thread of Cached counts for itself, so its forbidden outcome does not wait for a lucky schedule.
const jcstressTests = `package demo;

import org.openjdk.jcstress.annotations.*;
import org.openjdk.jcstress.infra.results.II_Result;

public class Tickets {
    @JCStressTest @State
    @Outcome(id = {"1, 2", "2, 1"}, expect = Expect.ACCEPTABLE)
    @Outcome(id = "1, 1", expect = Expect.FORBIDDEN, desc = "Both got one ticket.")
    public static class Cached {
        final ThreadLocal<int[]> last = ThreadLocal.withInitial(() -> new int[1]);
        @Actor public void a(II_Result r) { r.r1 = ++last.get()[0]; }
        @Actor public void b(II_Result r) { r.r2 = ++last.get()[0]; }
    }

    @JCStressTest @State
    @Outcome(id = {"1, 2", "2, 1"}, expect = Expect.ACCEPTABLE)
    public static class Locked {
        int last;
        @Actor public synchronized void a(II_Result r) { r.r1 = ++last; }
        @Actor public synchronized void b(II_Result r) { r.r2 = ++last; }
    }
}
`

func TestJCStress(t *testing.T) {
	java, javac, jars := testenv.Tool(t, "java"), testenv.Tool(t, "javac"), testenv.CacheDir(t, "jcstress")
	if found, _ := filepath.Glob(filepath.Join(jars, "jcstress-core-*.jar")); len(found) == 0 {
		testenv.Missing(t, "JCStress is not installed (.ci/install-stress-tools)")
	}
	repo := testenv.NewRepo(t, map[string]string{"Tickets.java": jcstressTests, ".racedesk.yaml": stressPolicy})
	classes := t.TempDir()
	path := filepath.Join(jars, "*") + string(os.PathListSeparator) + classes
	testenv.Command{Dir: repo.Dir}.MustRun(t, javac, "-cp", path, "-processor", "org.openjdk.jcstress.infra.processors.JCStressTestProcessor", "-d", classes, "Tickets.java")
	command := []string{"--", java, "-cp", path, "org.openjdk.jcstress.Main", "-m", "sanity", "-sc", "false", "-af", "NONE", "-hs", "64", "-jvmArgs", "-Xint"}
	runStress(t, repo, append(command, "-v"), 1, "holds 1 conflict", "2 tests run", "No race detector",
		`broken invariant: demo.Tickets.Cached`, `forbidden outcome \[1, 1\] in [1-9]\d* of \d+ samples \(Both got one ticket.\)`)
	runStress(t, repo, append(command, "-t", "Locked"), 0, "no invariant failed")
}
