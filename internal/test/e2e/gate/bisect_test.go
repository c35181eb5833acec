package gate_test

import (
	"encoding/json"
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

// bisecting is a history, with a report from its last commit.
type bisecting struct {
	testenv.Repo
	// temp is where the worktrees go.
	temp, report string
	env          []string
}

func (b *bisecting) filler(t *testing.T, commits int) (last string) {
	for range commits {
		last = b.Commit(t, pairs("NOTES.md", time.Now().String()))
	}
	return last
}

func (b *bisecting) command() testenv.Command {
	return testenv.Command{Dir: b.Dir, Env: append([]string{"TMPDIR=" + b.temp}, b.env...)}
}

// record has the job fail, and keeps its log.
func (b *bisecting) record(t *testing.T, job ...string) {
	t.Helper()
	out := t.TempDir()
	b.temp, b.report = t.TempDir(), filepath.Join(out, "output.log")
	if got := b.command().Run(t, testenv.Binary(t), append([]string{"run", "--out", out, "--project", "acme/shop", "--"}, job...)...); got.Status != 1 {
		t.Fatalf("the job: %+v", got)
	}
}

func (b *bisecting) bisect(t *testing.T, status int, flags string, job ...string) (found triage.Culprit) {
	t.Helper()
	before := b.Git(t, "status", "--porcelain", "--branch", "--ignored")
	got := b.command().Run(t, testenv.Binary(t), append(append(strings.Fields("bisect --format json --project acme/shop "+flags), b.report, "--"), job...)...)
	if err := json.Unmarshal([]byte(got.Stdout), &found); err != nil || got.Status != status {
		t.Fatalf("%v: %+v", err, got)
	}
	if t.Log(got.Stderr); before != b.Git(t, "status", "--porcelain", "--branch", "--ignored") {
		t.Error("the working tree was changed")
	}
	b.wantTidy(t)
	return found
}

func (b *bisecting) wantTidy(t *testing.T) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(b.temp, "racedesk-*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// In loggingTest the logger's lock orders the two sides, unless the first is held up or the run is short.
// On one processor each sleep gives the first a turn, however busy the machine is.
const loggingTest = "package store\n\nimport (\n\t\"runtime\"\n\t\"sync\"\n\t\"testing\"\n\t\"time\"\n)\n\nvar _ = runtime.GOMAXPROCS(1)\nvar logger sync.Mutex\n\nfunc note() {\n\tlogger.Lock()\n\tlogger.Unlock()\n}\n\n" +
	"func TestTotal(*testing.T) {\n\tdone := make(chan bool)\n\tgo func() {\n\t\tDo()\n\t\tnote()\n\t\tclose(done)\n\t}()\n" +
	"\tif !testing.Short() {\n\t\ttime.Sleep(5 * time.Millisecond)\n\t\ttime.Sleep(15 * time.Millisecond)\n\t\tnote()\n\t}\n\tDo()\n\t<-done\n}\n"

func TestBisectFollowsAGoRaceThroughARenameAndAMerge(t *testing.T) {
	t.Parallel()
	server := testenv.StartServer(t)
	b := &bisecting{env: server.Env(), Repo: testenv.NewRepo(t, pairs(
		"go.mod", "module example.com/shop\n\ngo 1.24\n", "store/total.go", totalCode("Increment", totalLock), "store/total_test.go", loggingTest))}
	good := b.filler(t, 1)
	b.Git(t, "checkout", "--quiet", "-b", "topic")
	culprit := b.Commit(t, pairs("store/total.go", totalCode("Increment", "")))
	b.Commit(t, pairs("store/broken.go", "broken"))
	b.Commit(t, pairs("store/broken.go", "package store\n"))
	b.Git(t, "checkout", "--quiet", "-")
	b.filler(t, 2)
	b.Git(t, "merge", "--quiet", "--no-edit", "topic")
	b.Commit(t, pairs("store/total.go", "// Package store counts.\n"+totalCode("Add", "")))
	b.record(t, "go", "test", "-race", "-short", "./...")
	testenv.WriteFiles(t, b.Dir, pairs("store/total.go", "not committed"))

	found := b.bisect(t, 0, "--bad HEAD --good "+good, goTest()...)
	if found.Commit != culprit || found.Confidence < 0.95 || found.Runs > 60 || found.SearchRuns == 0 {
		t.Errorf("found %+v, want %s", found, culprit)
	}
	for _, path := range []string{"/clusters/1", "/api/v1/clusters/1"} {
		wantText(t, server.Get(t, path), culprit)
		wantText(t, server.Get(t, path), b.Git(t, "log", "-1", "--format=%an", culprit))
	}
}

func TestBisectBlamesNoCommitThatOnlyUncoversARace(t *testing.T) {
	t.Parallel()
	// One commit drops the lock, the next adds the test, and the last takes away the logging that hid the race.
	code := func(lock, note string) string {
		return totalCode("Add", lock) + "\nvar journal sync.Mutex\n\nfunc Note() {\n" + note + "}\n"
	}
	const logs, head = "\tjournal.Lock()\n\tjournal.Unlock()\n", "package store\n\nimport \"testing\"\n\n"
	test := strings.ReplaceAll(loggingTest, "\tnote()", "\tNote()")
	b := &bisecting{Repo: testenv.NewRepo(t, pairs("go.mod", "module example.com/shop\n\ngo 1.24\n",
		"store/total.go", code(totalLock, logs), "store/total_test.go", head+"func TestOnce(*testing.T) { Do() }\n"))}
	good := b.filler(t, 1)
	culprit := b.Commit(t, pairs("store/total.go", code("", logs)))
	tested := b.Commit(t, pairs("store/total_test.go", test))
	b.Commit(t, pairs("store/total.go", code("", "")))
	b.record(t, goTest()...)

	if found := b.bisect(t, 0, "--bad HEAD --good "+good, goTest()...); found.Commit != culprit || found.ExposedBy == nil || found.ExposedBy.Commit != tested {
		t.Errorf("found %+v, want %s, exposed by %s", found, culprit, tested)
	}
}

func TestBisectSaysWhenAFixtureExposesAnOldRace(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "gcc")
	// The test also needs a file that no commit has.
	test := strings.Replace(needsData["total_test.c"], `access("data", 0)`, `access("data", 0) || access(".env", 0)`, 1)
	b := &bisecting{Repo: testenv.NewRepo(t, pairs(".gitignore", "*_test\n.env\n", "total_test.c", test))}
	good, added := b.filler(t, 1), b.Commit(t, pairs("data", "1"))
	testenv.WriteFiles(t, b.Dir, pairs(".env", "A=1"))
	job := []string{"sh", "-c", "gcc -g -fsanitize=thread -o total_test total_test.c -lpthread && ./total_test"}
	b.record(t, job...)
	found := b.bisect(t, 1, "--with .env --bad HEAD --good "+good, job...)
	if wantText(t, found.Problem, "has it too"); found.Commit != "" || found.ExposedBy == nil || found.ExposedBy.Commit != added {
		t.Errorf("found %+v, want only that %s exposed it", found, added)
	}
}

func TestBisectBuildsEachCommitOfACProject(t *testing.T) {
	t.Parallel()
	source := func(update string) map[string]string {
		return pairs("total.c", "#include <pthread.h>\nint total;\nstatic void *add(void *unused) {\n  "+update+"\n  return unused;\n}\n"+
			"int main(void) {\n  pthread_t a, b;\n  pthread_create(&a, 0, add, 0);\n  pthread_create(&b, 0, add, 0);\n  pthread_join(a, 0);\n  pthread_join(b, 0);\n}\n")
	}
	b := &bisecting{Repo: testenv.NewRepo(t, pairs(".gitignore", "total\n", "build.sh", "#!/bin/sh\n"+testenv.Tool(t, "gcc")+" -g -fsanitize=thread -o total total.c -lpthread\n"))}
	good := b.Commit(t, source("__atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);"))
	clean := b.filler(t, 2)
	broken := b.Commit(t, source("total++"))
	mended := b.Commit(t, source("total++;"))
	b.filler(t, 2)
	b.record(t, "sh", "-c", "./build.sh && ./total")
	flags := func(good, bad string) string { return fmt.Sprintf("--build ./build.sh --good %s --bad %s", good, bad) }

	found := b.bisect(t, 1, flags(good, "HEAD"), "./total")
	if s := found.Suspects; found.Commit != "" || len(s) != 2 || s[0].Commit != broken || s[0].Skipped == "" || s[1].Commit != mended {
		t.Errorf("with a commit that does not build: %+v", found)
	}
	wantText(t, b.bisect(t, 1, flags(mended, "HEAD"), "./total").Problem, "has the race too")
	if found := b.bisect(t, 1, flags(good, clean)+" --budget 12s", "./total"); found.Commit != "" || len(found.Suspects) > 0 {
		t.Errorf("with a --bad that has no race: %+v", found)
	}

	for args, want := range map[string]string{
		flags("HEAD", good): "is older than", flags("nothing", "HEAD"): "--good:", "--bad HEAD --good " + good: "--build build the tests",
	} {
		got := b.command().Run(t, testenv.Binary(t), append(strings.Fields("bisect "+args), b.report, "--", "./total")...)
		if got.Status != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: %+v", args, got)
		}
	}

	started := filepath.Join(t.TempDir(), "started")
	cmd := b.command().Prepare(t, testenv.Binary(t), "bisect", "--good", good, "--bad", "HEAD", "--build", "touch "+started+"; sleep 600", b.report, "--", "./total")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(started); err == nil {
			break
		}
	}
	if err := cmd.Process.Signal(syscall.SIGINT); err != nil || cmd.Wait() == nil {
		t.Errorf("an interrupted bisection succeeded, or could not be signalled: %v", err)
	}
	b.wantTidy(t)
}

func TestBisectRunsTheTestsThatTheRacingOneNeeds(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "gcc")
	b := &bisecting{Repo: testenv.NewRepo(t, needsData)}
	good := b.Commit(t, pairs("total_test.c", strings.Replace(needsData["total_test.c"], "int total", "_Atomic int total", 1)))
	culprit := b.Commit(t, needsData)
	b.record(t, "sh", "-c", needsDataScript)
	if found := b.bisect(t, 0, "--bad HEAD --good "+good, "sh", "-c", needsDataScript); found.Commit != culprit {
		t.Errorf("found %+v, want %s", found, culprit)
	}
}

// The last step goes back to the good commit, after the culprit was built in the same folder.
func TestBisectBuildsAgainWhatSharesCargosFolder(t *testing.T) {
	testenv.Tool(t, "cargo")
	model := func(check string) map[string]string {
		return pairs("src/lib.rs", "pub fn holds() -> bool {\n    "+check+"\n}\n",
			"tests/one.rs", "#[test]\nfn one() {\n    loom::model(|| {\n        assert!(tally::holds());\n    });\n}\n")
	}
	b := &bisecting{Repo: testenv.NewRepo(t, loomCrate), env: []string{"RUSTFLAGS=--cfg loom", "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")}}
	good, culprit := b.Commit(t, model("true")), b.Commit(t, model("false"))
	b.filler(t, 1)
	job := []string{"cargo", "test", "--test", "one"}
	b.record(t, job...)
	if found := b.bisect(t, 0, "--bad HEAD --good "+good, job...); found.Commit != culprit {
		t.Errorf("found %+v, want %s", found, culprit)
	}
}
