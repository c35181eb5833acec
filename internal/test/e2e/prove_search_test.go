package e2e

import (
	"fmt"
	"path/filepath"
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
func counterTestOf(other, own string) string {
	return "package counter\n\nimport (\n\t\"testing\"\n\t\"time\"\n)\n\nvar n int\n\nfunc TestHit(t *testing.T) {\n\tdone := make(chan bool)\n" +
		"\tgo func() {\n\t\tdefer close(done)\n\t\t" + other + "\n\t}()\n\ttime.Sleep(20 * time.Millisecond)\n\t" + own + "\n\t<-done\n}\n"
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
