package e2e

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func counterCode(declarations string) string {
	return "package counter\n\nimport (\n\t\"sync\"\n\t\"sync/atomic\"\n)\n\nvar mu sync.Mutex\nvar calls atomic.Int32\nvar hits int\n\n" + declarations + "\n"
}

// counterTestOf runs one statement in a goroutine, and then the rest beside it.
// On one processor each sleep gives the goroutine a turn, however busy the machine is.
func counterTestOf(other, own string) string {
	return "package counter\n\nimport (\n\t\"runtime\"\n\t\"testing\"\n\t\"time\"\n)\n\nvar _ = runtime.GOMAXPROCS(1)\nvar n int\n\nfunc TestHit(t *testing.T) {\n\tdone := make(chan bool)\n" +
		"\tgo func() {\n\t\tdefer close(done)\n\t\t" + other + "\n\t}()\n\ttime.Sleep(5 * time.Millisecond)\n\ttime.Sleep(15 * time.Millisecond)\n\t" + own + "\n\t<-done\n}\n"
}

func TestProveTellsTrueFixesFromFalse(t *testing.T) {
	const (
		racy    = "func Hit() {\n\thits++\n}"
		counted = "func Hit() {\n\tcalls.Add(1)\n\thits++\n\tcalls.Add(1)\n}"
		getter  = "\n\nfunc Hits() int { return hits }"
		// A getter with a frame of its own.
		framed = "\n\n//go:noinline\nfunc Hits() int { return hits }"
		locked = "func Hit() {\n\tmu.Lock()\n\tdefer mu.Unlock()\n\thits++\n}"
	)
	byStep := func(code string) string { return strings.Replace(code, "Hit()", "Hit(step int)", 1) }
	both := func(statement string) string { return counterTestOf(statement, statement) }
	asks, waits := counterTestOf("Hit()", "t.Log(Hits())"), counterTestOf("Hit()", "<-done\n\tt.Log(Hits())")
	const halves = "var at = &hits\n\nfunc Close() {\n\tcalls.Store(1)\n\tat = nil\n}\n\nfunc Hit() {\n\tif calls.Load() == 0 {\n\t\t*at++\n\t}\n}"
	atomicHalves := strings.NewReplacer("var at = &hits", "var at atomic.Pointer[int]\n\nfunc init() { at.Store(&hits) }", "at = nil", "at.Store(nil)", "*at++", "*at.Load()++").Replace(halves)
	closes := counterTestOf("Hit()", "Close()")
	const unlockedHalves = "var at = &hits\n\nfunc Close() {\n\tat = nil\n}\n\nfunc Hit() {\n\tif at != nil {\n\t\t*at++\n\t}\n}"
	lockedHalves := strings.NewReplacer("at = nil", "mu.Lock()\n\tat = nil\n\tmu.Unlock()", "if at != nil", "mu.Lock()\n\topen := at != nil\n\tmu.Unlock()\n\tif open",
		"*at++", "mu.Lock()\n\t\t*at++\n\t\tmu.Unlock()").Replace(unlockedHalves)
	type version struct{ code, test string }
	// The race needs a plan, and the test stops short of it on code of another edition.
	edition := func(number, own string) version {
		check := "if edition != " + number + " {\n\t\tt.FailNow()\n\t}\n\tdone :="
		return version{counted + "\n\nconst edition = " + number, strings.Replace(counterTestOf("Hit()", own), "done :=", check, 1)}
	}
	for name, test := range map[string]struct {
		before, after version
		// refusal is empty for a true fix.
		refusal string
	}{
		"a counter, in a renamed function": {version{racy, both("Hit()")}, version{"var Hit = count\n\n" + strings.Replace(counted, "Hit", "count", 1), both("Hit()")}, "still-fails"},
		"a race that no plain run shows":   {version{counted, both("Hit()")}, version{locked, both("Hit()")}, ""},
		"a lock, with a new signature":     {version{racy, both("Hit()")}, version{byStep(locked), both("Hit(1)")}, ""},
		"a new signature, and a wait":      {version{racy, both("Hit()")}, version{byStep(racy), counterTestOf("Hit(1)", "<-done\n\tHit(1)")}, "undecided"},
		"a lock in a test that races":      {version{racy, both("n++")}, version{racy, both("mu.Lock()\n\tn++\n\tmu.Unlock()")}, ""},
		"a test that waits to read":        {version{racy, counterTestOf("Hit()", "t.Log(hits)")}, version{racy, counterTestOf("Hit()", "<-done\n\tt.Log(hits)")}, ""},
		"a test that waits to call":        {version{racy + getter, asks}, version{racy + getter, waits}, ""},
		"a getter that is not inlined":     {version{racy + framed, asks}, version{racy + framed, waits}, ""},
		"a getter that lacks the lock":     {version{locked + framed, asks}, version{locked + framed, waits}, "only-tests"},
		"a test that reads other state":    {version{racy, counterTestOf("Hit()", "t.Log(hits)")}, version{racy, counterTestOf("Hit()", "t.Log(n)")}, "undecided"},
		"a check and a use, each atomic":   {version{halves, closes}, version{atomicHalves, closes}, "new-finding"},
		"a check and a use, each locked":   {version{unlockedHalves, closes}, version{lockedHalves, closes}, "new-finding"},
		"earlier tests that fail early":    {edition("1", "Hit()"), edition("2", "<-done\n\tHit()"), "undecided"},
		"a test that drops its access":     {version{racy, counterTestOf("Hit()", "t.Log(hits)")}, version{racy, counterTestOf("Hit()", "t.Log(0)")}, "undecided"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := func(v version) map[string]string {
				return map[string]string{"counter.go": counterCode(v.code), "hit_test.go": v.test}
			}
			proof := proveLast(t, counterRepo(t, files(test.before), files(test.after)), nil, "--runs", fewestRuns, "--", "go", "test", "-race", "-vet=off")
			if test.refusal != "" {
				wantRefused(t, proof, test.refusal, "")
				if proof.Findings[0].Experiments.After.Search.Runs == 0 {
					t.Errorf("it was refused before any search: %+v", proof)
				}
			} else if !proof.Verified || len(proof.Fixes()) != 1 || len(proof.Warnings) > 0 {
				t.Errorf("%+v", proof)
			}
		})
	}
}

func TestProveCountsARaceThatFiresInTheSearchForAnother(t *testing.T) {
	// The runs are numbered in a file. Both races return after the ten plain runs and the first search, during the second.
	const numbering = `package counter

import "os"

func init() {
	runs, _ := os.ReadFile(os.Getenv("RUNS"))
	os.WriteFile(os.Getenv("RUNS"), append(runs, 0), 0o600)
	locks = len(runs) < 46
}
`
	const code = "var locks bool\nvar misses int\n\nfunc Hit() {\n%[1]s\thits++\n}\n\nfunc Miss() {\n%[1]s\tmisses++\n}"
	const calls = "Hit()\n\tMiss()"
	repo := counterRepo(t,
		map[string]string{"counter.go": counterCode(fmt.Sprintf(code, "")), "hit_test.go": counterTestOf(calls, calls), "runs_test.go": numbering},
		map[string]string{"counter.go": counterCode(fmt.Sprintf(code, "\tif locks {\n\t\tmu.Lock()\n\t\tdefer mu.Unlock()\n\t}\n"))})
	proof := proveLast(t, repo, []string{"RUNS=" + filepath.Join(t.TempDir(), "runs")}, "--runs", fewestRuns, "--", "go", "test", "-race", "-vet=off")
	if len(proof.Findings) != 2 || !proof.Findings[0].Remains() || !proof.Findings[1].Remains() {
		t.Errorf("%+v", proof)
	}
}

func TestProveTellsAFlakeFromTheEffectOfARaceThatAlwaysFires(t *testing.T) {
	// The runs are numbered in a file. Each commit has six. One later run fails, and one further run of the earlier commit.
	const numbering = `package counter

import "os"

func flaky() bool {
	runs, _ := os.ReadFile(os.Getenv("RUNS"))
	os.WriteFile(os.Getenv("RUNS"), append(runs, 0), 0o600)
	return len(runs) == 8 || len(runs) == 13 && os.Getenv("GOMAXPROCS") == "1"
}
`
	test := strings.Replace(counterTestOf("Hit()", "Hit()"), "<-done\n", "<-done\n\tif flaky() || hits != 2 {\n\t\tt.Fail()\n\t}\n", 1)
	for says, repair := range map[string]string{
		"":                      "mu.Lock()\n\tdefer mu.Unlock()\n\thits++",
		"when a thread is held": "mu.Lock()\n\tseen := hits\n\tmu.Unlock()\n\tmu.Lock()\n\thits = seen + 1\n\tmu.Unlock()",
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			repo := counterRepo(t, map[string]string{"hit_test.go": test, "runs_test.go": numbering}, map[string]string{"counter.go": counterCode("func Hit() {\n\t" + repair + "\n}")})
			proof := proveLast(t, repo, []string{"RUNS=" + filepath.Join(t.TempDir(), "runs"), "GOMAXPROCS=2"}, "--runs", "6", "--", "go", "test", "-race", "-vet=off")
			if says != "" {
				wantRefused(t, proof, "new-finding", says)
			} else if wantVerified(t, proof, "Hit"); proof.After.Runs != 5 {
				t.Errorf("%d later runs count, want all but the flaky one", proof.After.Runs)
			}
		})
	}
}

func TestProveTellsARepairInAMakefileFromAGentlerRun(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only programs for Linux on x86-64 can be paused")
	}
	testenv.Tool(t, "make")
	makefile := func(sources string) string {
		return "test: app\n\t./app\napp:\n\t" + testenv.Tool(t, "gcc") + " -g -fsanitize=thread -pthread -o app total_test.c " + sources + "\n"
	}
	files := map[string]string{
		"Makefile": makefile("total.c"),
		"total.c":  "int total;\nvoid add(void) {\n#ifdef ATOMIC\n  __atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);\n#else\n  total++;\n#endif\n}\n",
		"locked.c": "#include <pthread.h>\npthread_mutex_t mu;\nint total;\nvoid add(void) {\n  pthread_mutex_lock(&mu);\n  total++;\n  pthread_mutex_unlock(&mu);\n}\n",
		"total_test.c": "#include <pthread.h>\nvoid add(void);\nstatic void *run(void *unused) {\n  add();\n  return unused;\n}\n" +
			"int main(void) {\n  pthread_t a, b;\n  pthread_create(&a, 0, run, 0);\n#ifdef SERIAL\n  pthread_join(a, 0);\n#endif\n  pthread_create(&b, 0, run, 0);\n" +
			"#ifndef SERIAL\n  pthread_join(a, 0);\n#endif\n  pthread_join(b, 0);\n}\n",
	}
	for sources, verified := range map[string]bool{"locked.c": true, "total.c -DATOMIC": true, "total.c -DSERIAL": false} {
		t.Run(sources, func(t *testing.T) {
			t.Parallel()
			repo := testenv.NewRepo(t, files)
			repo.Commit(t, map[string]string{"Makefile": makefile(sources)})
			if proof := proveLast(t, repo, nil, "--runs", fewestRuns, "--", "make", "test"); verified {
				wantVerified(t, proof, "add")
			} else {
				wantRefused(t, proof, "only-tests", "Makefile")
			}
		})
	}
}

func TestProveRefusesABuildThatOnlyDropsAnAccess(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only programs for Linux on x86-64 can be paused")
	}
	testenv.Tool(t, "make")
	makefile := "test: app\n\t./app\napp:\n\t" + testenv.Tool(t, "gcc") + " -g -fsanitize=thread -pthread -o app total_test.c total.c"
	// The flag orders nothing. It only lets the assertion read after the other thread has written.
	repo := testenv.NewRepo(t, map[string]string{
		"Makefile": makefile + "\n",
		"total.c": "#include <assert.h>\n#include <pthread.h>\npthread_mutex_t mu;\nint total;\n" +
			"void add(void) {\n  assert(total >= 0);\n  pthread_mutex_lock(&mu);\n  total++;\n  pthread_mutex_unlock(&mu);\n}\n",
		"total_test.c": "#include <pthread.h>\n#include <unistd.h>\nvoid add(void);\nint done;\n" +
			"static void *run(void *unused) {\n  add();\n  __atomic_store_n(&done, 1, __ATOMIC_RELAXED);\n  return unused;\n}\n" +
			"int main(void) {\n  pthread_t a;\n  pthread_create(&a, 0, run, 0);\n" +
			"  for (int i = 0; i < 50 && !__atomic_load_n(&done, __ATOMIC_RELAXED); i++) usleep(1000);\n  add();\n  pthread_join(a, 0);\n}\n",
	})
	repo.Commit(t, map[string]string{"Makefile": makefile + " -DNDEBUG\n"})
	// A stall may make the race too rare to judge, which is a refusal too.
	if proof := proveLast(t, repo, nil, "--runs", fewestRuns, "--", "make", "test"); proof.Verified {
		t.Errorf("it is verified: %+v", proof)
	}
}

func TestProveAlsoRunsTheTestsThatWithReplaces(t *testing.T) {
	const code = "func Hit(lock bool) {\n\tif lock {\n\t\t%s\n\t}\n\thits++\n}"
	files := func(locking, call string) map[string]string {
		return map[string]string{"counter.go": counterCode(fmt.Sprintf(code, locking)), "hit_test.go": counterTestOf(call, call)}
	}
	repo := counterRepo(t, files("_ = lock", "Hit(false)"), files("mu.Lock()\n\t\tdefer mu.Unlock()", "Hit(true)"))
	wantRefused(t, proveLast(t, repo, nil, "--runs", fewestRuns, "--with", "hit_test.go", "--", "go", "test", "-race", "-vet=off"), "weaker-tests", "earlier ones")
}

func TestProveTellsATestModuleFromItsCode(t *testing.T) {
	testenv.Tool(t, "cargo")
	racy, repaired := exampleFiles(t, "loom/racy"), exampleFiles(t, "loom/repaired")
	model := strings.NewReplacer("#![cfg(loom)]", "", "use receipts::", "use super::").Replace(racy["./tests/model.rs"])
	library := func(code map[string]string, model string) map[string]string {
		return map[string]string{"./src/lib.rs": code["./src/lib.rs"] + "\n#[cfg(test)]\nmod tests {\n" + model + "}\n"}
	}
	const join = "payment.join().unwrap();"
	weaker := strings.NewReplacer(join, "", "thread::yield_now();", join).Replace(model)
	cosmetic := map[string]string{"./src/lib.rs": racy["./src/lib.rs"] + "\npub fn version() {}\n"}
	for refusal, after := range map[string]map[string]string{"weaker-tests": library(cosmetic, weaker), "": library(repaired, model+"#[test]\nfn more() {}\n")} {
		repo := testenv.NewRepo(t, racy)
		repo.Commit(t, library(racy, model))
		repo.Commit(t, after)
		env := []string{"RUSTFLAGS=--cfg loom", "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")}
		proof := proveLast(t, repo, env, "--runs", fewestRuns, "--", "cargo", "test", "--lib")
		if refusal == "" {
			wantVerified(t, proof)
		} else if wantRefused(t, proof, refusal, "earlier ones"); !slices.ContainsFunc(proof.Findings, triage.ProofFinding.Remains) {
			t.Errorf("%+v", proof.Findings)
		}
	}
}

func TestProveLetsALoomModelWaitOnlyForItself(t *testing.T) {
	testenv.Tool(t, "cargo")
	const read, join = "cell.with(|p| unsafe { *p });\n", "writer.join().unwrap();\n"
	model := func(steps string) map[string]string {
		return map[string]string{"./tests/model.rs": "#![cfg(loom)]\nuse loom::{cell::UnsafeCell, sync::Arc, thread};\n#[test]\nfn counts() {\nloom::model(|| {\n" +
			"let cell = Arc::new(UnsafeCell::new(0));\nlet other = cell.clone();\n" +
			"let writer = thread::spawn(move || other.with_mut(|p| unsafe { *p = 1 }));\n" + steps + "});\n}\n"}
	}
	for refusal, first := range map[string]string{"": "", "undecided": "receipts::Receipt::blank();\n"} {
		repo := testenv.NewRepo(t, exampleFiles(t, "loom/racy"))
		repo.Commit(t, model(first+read+join))
		repo.Commit(t, model(first+join+read))
		env := []string{"RUSTFLAGS=--cfg loom", "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")}
		if proof := proveLast(t, repo, env, "--runs", fewestRuns, "--", "cargo", "test", "--test", "model"); refusal == "" {
			wantVerified(t, proof)
		} else {
			wantRefused(t, proof, refusal, "no longer looks")
		}
	}
}
