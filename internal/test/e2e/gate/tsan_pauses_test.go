package gate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// In each of these a lock orders the two accesses by accident, unless LATE is set or the worker is held.
const (
	ledgerC = `#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
_Alignas(8) long total, notes, audited;
static double note(double worth) {
  pthread_mutex_lock(&mu);
  notes++;
  pthread_mutex_unlock(&mu);
  return worth * 2;
}
static void *post(void *unused) {
  while (getenv("LATE") && !__atomic_load_n(&audited, __ATOMIC_RELAXED)) usleep(1000);
  total += note(1.5) + sizeof "hunter2"; // posted
  note(0);
  return 0;
}
int audit(void) {
  pthread_t worker;
  pthread_create(&worker, 0, post, 0);
  usleep(60000);
  note(0);
  long seen = total;
  __atomic_store_n(&audited, 1, __ATOMIC_RELAXED);
  pthread_join(worker, 0);
  return seen > total || total != 11;
}
`
	ledgerMain = "int audit(void);\nint main(int argc, char **argv) { return argc > 1 ? 0 : audit(); }\n"
	shelfCC    = `#include <gtest/gtest.h>
#include <atomic>
#include <mutex>
#include <thread>
#include <unistd.h>
class Shelf {
 public:
  void Note() { std::lock_guard<std::mutex> hold(mu_); }
  void Add() {
    count_++;
    Note();
  }
  long Count() {
    Note();
    return count_;
  }
 private:
  std::mutex mu_;
  long count_ = 0;
};
TEST(Shelf, Empty) { EXPECT_EQ(Shelf().Count(), 0); }
TEST(Shelf, Stocked) {
  Shelf shelf;
  std::atomic<long> counted{0};
  std::thread worker([&] {
    while (getenv("LATE") && !counted.load(std::memory_order_relaxed)) usleep(1000);
    shelf.Add();
  });
  usleep(60000);
  EXPECT_LE(shelf.Count(), 1);
  counted.store(1, std::memory_order_relaxed);
  worker.join();
}
`
)

func needPauses(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only programs for Linux on x86-64 can be paused")
	}
	testenv.Tool(t, "make")
}

// makeTest runs one of racedesk's commands on make test.
func makeTest(t *testing.T, repo testenv.Repo, env []string, args ...string) (got outcome) {
	t.Helper()
	got = outcome{repo: repo, out: filepath.Join(t.TempDir(), "evidence")}
	if args[0] != "reproduce" {
		args = append(args, "--out", got.out)
		defer got.readFolder(t)
	}
	got.Outcome = testenv.Command{Dir: repo.Dir, Env: env}.Run(t, testenv.Binary(t), append(args, "--", "make", "test")...)
	return got
}

func (o outcome) wantStatus(t *testing.T, want int) {
	t.Helper()
	if o.Status != want {
		t.Fatalf("racedesk exited with %d, want %d:\n%s%s", o.Status, want, o.Stdout, o.Stderr)
	}
}

// frames lists each access's stack, in an order that does not depend on which came first.
func (o outcome) frames() (stacks []string) {
	conflicts, _, _ := parsers.Parse(strings.NewReader(o.log))
	for _, access := range conflicts[0].Accesses {
		text, _ := json.Marshal(access.Stack)
		stacks = append(stacks, string(text))
	}
	slices.Sort(stacks)
	return stacks
}

func TestReproduceInCAndCPlusPlus(t *testing.T) {
	t.Parallel()
	needPauses(t)
	ledger := func(recipe ...string) map[string]string {
		files := makefile(recipe...)
		files["ledger.c"], files["main.c"] = ledgerC, ledgerMain
		files["CTestTestfile.cmake"] = "add_test(idle ./app idle)\nadd_test(audit ./app)\n"
		return files
	}
	shelf := makefile("test -e app || $(CC) -g -fsanitize=thread shelf.cc -lgtest -lgtest_main -o app", "./app")
	shelf["shelf.cc"] = shelfCC
	for name, c := range map[string]struct {
		compiler []string
		files    map[string]string
		tests    []string
	}{
		"gcc, removed after its run": {[]string{"gcc"}, ledger("$(CC) -g -fsanitize=thread -no-pie ledger.c main.c -o app", "-./app", "rm app"), nil},
		"clang, optimised":           {[]string{"clang-19", "clang"}, ledger("$(CC) -g -O2 -fsanitize=thread -ffile-prefix-map=$(CURDIR)=/src ledger.c main.c -o app", "./app"), nil},
		"a library under ctest": {[]string{"gcc"}, ledger("$(CC) -g -O1 -fsanitize=thread -fno-plt -shared -fPIC ledger.c -o libledger.so",
			"$(CC) -g -fsanitize=thread main.c -L. -lledger -Wl,-rpath,$(CURDIR) -o app", "ctest"), []string{"audit"}},
		"GoogleTest": {[]string{"g++"}, shelf, []string{"Shelf.Stocked"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.tests != nil {
				testenv.Tool(t, "ctest")
			}
			repo, env := testenv.NewRepo(t, c.files), []string{"CC=" + testenv.Tool(t, c.compiler...)}
			natural, file := makeTest(t, repo, append(env, "LATE=1"), "run"), filepath.Join(t.TempDir(), "plan.json")
			natural.wantStatus(t, 1)
			makeTest(t, repo, env, "reproduce", "--save", file, filepath.Join(natural.out, "output.log")).wantStatus(t, 0)
			var plan triage.Plan
			text, _ := os.ReadFile(file)
			if err := json.Unmarshal(text, &plan); err != nil || len(plan.Pauses) == 0 || !slices.Equal(plan.Tests, c.tests) || strings.Contains(string(text), "hunter2") {
				t.Fatalf("want pauses, the tests %q and no string literal (%v):\n%s", c.tests, err, text)
			}
			forced := makeTest(t, repo, env, "run", "--plan", file)
			if forced.wantStatus(t, 1); !slices.Equal(forced.frames(), natural.frames()) {
				t.Errorf("the stacks under the plan are\n%s\nand with none\n%s", forced.frames(), natural.frames())
			}
			if c.files["ledger.c"] == "" {
				return
			}
			// The repair moves every line, too.
			repo.Commit(t, map[string]string{"ledger.c": "\n\n" + strings.NewReplacer(
				"  long seen", "  pthread_join(worker, 0);\n  long seen", "  pthread_join(worker, 0);\n", "").Replace(ledgerC)})
			makeTest(t, repo, env, "run", "--plan", file).wantStatus(t, 0)
		})
	}
}

func TestHuntInC(t *testing.T) {
	t.Parallel()
	needPauses(t)
	// The worker times one statement. A hold there always makes it late, and a busy machine has next to no room to.
	const deadline = `#include <assert.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
int done;
static void *work(void *unused) {
  struct timeval began, ended;
  gettimeofday(&began, 0);
  __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
  gettimeofday(&ended, 0);
  return (void *)(long)((ended.tv_sec - began.tv_sec) * 1000000 + ended.tv_usec - began.tv_usec > 150000);
}
int main(void) {
  pthread_t worker;
  void *late;
  pthread_create(&worker, 0, work, 0);
  pthread_join(worker, &late);
  if (late) { LATE; }
}`
	for name, c := range map[string]struct {
		flags              string
		status             int
		sensitive, crashed bool
		says               string
	}{
		"a race":             {flags: "-g ledger.c main.c", status: 1, says: "ledger.c:14"},
		"a failed assertion": {flags: "-g deadline.c '-DLATE=assert(0)'", sensitive: true},
		"a hang":             {flags: "-g deadline.c '-DLATE=pause()'", sensitive: true},
		"a crash":            {flags: "-g deadline.c '-DLATE=*(volatile int *)0 = 1'", status: 1, crashed: true},
		"a child's crash":    {flags: "-g deadline.c '-DLATE=if (fork()) wait(0); else *(volatile int *)0 = 1'", status: 1, crashed: true},
		"no lines":           {flags: "ledger.c main.c", status: 3, says: "compile it with -g"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := makefile(testenv.Tool(t, "gcc")+" -fsanitize=thread -o app "+c.flags, "./app")
			files["ledger.c"], files["main.c"], files["deadline.c"] = ledgerC, ledgerMain, deadline
			got := makeTest(t, testenv.NewRepo(t, files), nil, "hunt", "--runs", "10")
			got.wantStatus(t, c.status)
			wantText(t, got.Stdout+got.Stderr, c.says)
			if sum := got.record.Schedules; c.says == "" && (len(sum.Sensitive) > 0 != c.sensitive || len(sum.Crashed) > 0 != c.crashed) {
				t.Errorf("sensitive %q and crashed %q, want %t and %t", sum.Sensitive, sum.Crashed, c.sensitive, c.crashed)
			}
		})
	}
}
