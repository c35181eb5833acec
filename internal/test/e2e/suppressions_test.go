package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// In both programs, record races with peek. With RACE_AGAIN set it also races with reset: another
// cluster, which a pattern on record matches too.
var tallyFiles = map[string]string{
	".github/CODEOWNERS": "* @acme/all\n/tally/ @acme/tally\n",
	".gitignore":         "/out*\n/build\n",
	"go.mod":             "module example.com/shop\n\ngo 1.22\n",
	"tally/tally_test.go": `package tally

import (
	"os"
	"runtime"
	"testing"
)

//go:noinline
func record(n *int) { *n = 1 }

//go:noinline
func peek(n *int) int { return *n }

//go:noinline
func reset(n *int) { *n = 0 }

//go:noinline
func after(turn chan int) {
	for len(turn) == 0 {
		runtime.Gosched()
	}
}

func TestTally(t *testing.T) {
	t.Log("a test that logs")
	n, turn := new(int), make(chan int, 1)
	go func() { record(n); turn <- 1 }()
	after(turn)
	peek(n)
}

func TestAgain(t *testing.T) {
	if os.Getenv("RACE_AGAIN") != "" {
		n, turn := new(int), make(chan int, 1)
		go func() { record(n); turn <- 1 }()
		after(turn)
		reset(n)
	}
}
`,
	"tally/native/tally.cc": `#include <atomic>
#include <cstdlib>
#include <thread>
void record(int *n) { *n = 1; }
void peek(int *n) { volatile int seen = *n; (void)seen; }
void reset(int *n) { *n = 0; }
void against(void (*other)(int *)) {
  int *n = new int;
  std::atomic<bool> turn{false};
  std::thread writer([&] { record(n); turn.store(true, std::memory_order_relaxed); });
  while (!turn.load(std::memory_order_relaxed)) std::this_thread::yield();
  other(n);
  writer.join();
}
int main() {
  against(peek);
  if (std::getenv("RACE_AGAIN")) against(reset);
}
`,
}

// tallyJob is a repository with a racy job in it.
type tallyJob struct {
	testenv.Repo
	command, variable, pattern string
}

func eachDetector(t *testing.T, story func(*testing.T, tallyJob)) {
	t.Run("go", func(t *testing.T) {
		story(t, tallyJob{testenv.NewRepo(t, tallyFiles), "go test -race ./tally", "GORACE", "race:tally.record"})
	})
	t.Run("tsan", func(t *testing.T) {
		repo := testenv.NewRepo(t, tallyFiles)
		testenv.Command{Dir: repo.Dir}.MustRun(t, testenv.Tool(t, "g++"), "-g", "-fsanitize=thread", "-pthread", "-o", "build", "tally/native/tally.cc")
		story(t, tallyJob{repo, "./build", "TSAN_OPTIONS", "race:^record("})
	})
}

func (j tallyJob) cli(env ...string) testenv.Command {
	return testenv.Command{Dir: j.Dir, Env: append([]string{"GORACE=atexit_sleep_ms=0"}, env...)}
}

func inDays(n int) string { return time.Now().AddDate(0, 0, n).Format(time.DateOnly) }

func TestACommittedRulePassesTheGateAndFailsItOnExpiryAndDrift(t *testing.T) {
	eachDetector(t, func(t *testing.T, job tallyJob) {
		cli, run := job.cli(), "run --out out --suppressions racedesk.supp -- "+job.command
		expectCLI(t, cli, "run --out out -- "+job.command, 1, "# cluster: v1-")
		expectCLI(t, cli, "suppressions match --rule "+job.pattern+" out/output.log", 0)
		expectCLI(t, cli, "suppressions match --rule race:absent out/output.log", 1, "the narrowest rule that does")
		expectCLI(t, cli, "suppressions match --rule record out/output.log", 2, "type")
		expectCLI(t, cli, "suppressions match --rule race:record go.mod", 2, "no conflict")

		path := filepath.Join(job.Dir, "racedesk.supp")
		expectCLI(t, cli, "suppressions adopt out", 0, "@acme/tally", "Nothing was saved")
		if _, err := os.Stat(path); err == nil {
			t.Fatal("a preview wrote the file")
		}
		expectCLI(t, cli, "suppressions adopt --yes out", 0)
		expectCLI(t, cli, "suppressions adopt --yes out", 0, "nothing to adopt")
		expectCLI(t, cli, run, 0, "suppressed: 1")

		adopted, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		byHand := func(expires string) {
			testenv.WriteFiles(t, job.Dir, map[string]string{"racedesk.supp": fmt.Sprintf(
				"# owner: @acme/tally\n# reason: Only a statistic.\n# remove-when: acme/shop#4\n# expires: %s\n# approved: %s\n%s\n",
				expires, regexp.MustCompile(`v1-\w+`).Find(adopted), job.pattern)})
		}
		byHand(inDays(30))
		expectCLI(t, cli, run, 0)
		expectCLI(t, job.cli("RACE_AGAIN=1"), run, 1, "drifted")
		byHand(inDays(-1))
		expectCLI(t, cli, run, 1, "expired")
	})
}

func TestARegistryRulePassesTheGateAndFailsItOnDriftAndExpiry(t *testing.T) {
	eachDetector(t, func(t *testing.T, job tallyJob) {
		server := testenv.StartServer(t)
		const shop = " --project acme/shop "
		admin, upload := job.cli(server.Env()...), "upload --branch main"+shop
		expectCLI(t, job.cli(), "run --out out -- "+job.command, 1)
		expectCLI(t, admin, upload+"out", 1)
		add := "suppressions add" + shop + "--owner @acme/tally --reason statistic --remove-when fix-verified --expires " + inDays(30)
		expectCLI(t, admin, add+" --pattern race:*", 2, "too broad", "The narrowest")
		expectCLI(t, admin, add+" --pattern "+job.pattern, 0, "peek", "Added suppression 1")
		expectCLI(t, admin, upload+"out", 0)
		expectCLI(t, admin, "run --out out-served"+shop+"-- "+job.command, 0, "suppressed: 1")
		expectCLI(t, job.cli(), "gate out-served", 0)
		expectCLI(t, admin, "suppressions review --fail-on any"+shop, 0, "No rule is waiting")

		exported := expectCLI(t, admin, "suppressions export"+shop, 0).Stdout
		testenv.WriteFiles(t, job.Dir, map[string]string{"out.supp": exported})
		silenced := job.cli(job.variable + "=atexit_sleep_ms=0 suppressions=" + filepath.Join(job.Dir, "out.supp"))
		expectCLI(t, silenced, "run --out out-taken -- "+job.command, 0, "suppressed: 1")
		silenced.Env = append(silenced.Env, "RACE_AGAIN=1")
		expectCLI(t, silenced, "run --out out-taken --suppressions out.supp -- "+job.command, 1, "drifted")

		// With no clusters, a rule is for all that its pattern matches, and the detector may apply it.
		testenv.WriteFiles(t, job.Dir, map[string]string{"wide.supp": regexp.MustCompile(`# (approved|variable): .*\n`).ReplaceAllString(exported, "")})
		silenced = job.cli(job.variable + "=atexit_sleep_ms=0 suppressions=" + filepath.Join(job.Dir, "wide.supp"))
		if text := expectCLI(t, silenced, "run --out out-native -- "+job.command, 0); strings.Contains(text.Stdout+text.Stderr, "WARNING:") {
			t.Errorf("the exported file did not silence the detector:\n%+v", text)
		}
		expectCLI(t, admin, upload+"--job native out-native", 0)
		if rule := server.Get(t, "/api/v1/suppressions/1"); !strings.Contains(rule, `"native_hits":1,`) {
			t.Errorf("no native hit was counted: %s", rule)
		}
		expectCLI(t, admin, "suppressions import"+shop+"out.supp", 0, "0 added, 0 completed, 1 unchanged")
		expectCLI(t, admin, "suppressions import --project acme/copy out.supp", 0, "1 added")
		expectCLI(t, admin, "suppressions export --project acme/copy", 0, exported)

		expectCLI(t, job.cli("RACE_AGAIN=1"), "run --out out-drift -- "+job.command, 1)
		expectCLI(t, admin, upload+"--job again out-drift", 1, "drifted")
		expectCLI(t, admin, "suppressions review --fail-on drifting"+shop, 1, "Also matches", "reset")
		expectCLI(t, admin, "suppressions adopt --yes"+shop, 0, "reset", "@acme/tally", "Rules added: 1")
		expectCLI(t, admin, upload+"--job again out-drift", 0)

		expireRule(t, server)
		expectCLI(t, admin, upload+"out", 1, "expired")
		expectCLI(t, admin, "suppressions list"+shop, 0, "expired", "active")
	})
}

// expireRule gives rule 1 the shortest term that a busy machine can get to the server in time, and waits for its end.
func expireRule(t *testing.T, server *testenv.Server) {
	for term := time.Second; term < time.Minute; term *= 2 {
		end := time.Now().Add(term)
		change := fmt.Sprintf(`{"action": "narrow", "revision": 1, "why": "nearly done", "expires_at": %q}`, end.Format(time.RFC3339Nano))
		if status, _ := server.Do(t, http.MethodPost, "/api/v1/suppressions/1/changes", strings.NewReader(change)); status == http.StatusOK {
			time.Sleep(time.Until(end) + 10*time.Millisecond)
			return
		}
	}
	t.Fatal("the rule could not be shortened")
}

func TestAnOldFileComesInAsDraftsWithSuggestedOwners(t *testing.T) {
	repo := testenv.NewRepo(t, map[string]string{
		"CODEOWNERS": "/tally/ @acme/tally\n", "tally/tally.cc": "",
		"tsan.supp": "# Only a statistic.\r\nrace:tally/tally.cc\r\n\r\n# Until the port is done.\r\nrace:*",
	})
	admin := testenv.Command{Dir: repo.Dir, Env: testenv.StartServer(t).Env()}
	const bring = "suppressions import --project acme/shop tsan.supp "
	expectCLI(t, admin, bring+"--dry-run", 0, "2 added", "Nothing was saved")
	expectCLI(t, admin, bring, 0, "2 added", "suggested: @acme/tally", "too broad", "excuse nothing: 2")
	expectCLI(t, admin, bring, 0, "2 unchanged")
	expectCLI(t, admin, bring+"--accept-owners --remove-when ported --expires "+inDays(30), 0, "2 completed", "excuse nothing: 1")
	expectCLI(t, admin, "suppressions export --project acme/shop", 0, "\nrace:tally/tally.cc\n", "# switched-off: race:*\n")
	expectCLI(t, admin, "suppressions review --project acme/shop --fail-on late", 2, "not a need")
}
