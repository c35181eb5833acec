package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestGoHonestRuns(t *testing.T) {
	t.Parallel()
	needsTag := goModule(cleanTest, "store/tagged_test.go", "//go:build !extra\n\npackage store\n\nvar _ = untagged\n")
	wrapper := goModule(cleanTest, "wrap.sh", "#!/bin/sh\ntouch wrapped\nexec \"$@\"\n")
	wasWrapped := func(t *testing.T, got outcome) {
		if _, err := os.Stat(filepath.Join(got.repo.Dir, "store", "wrapped")); err != nil {
			t.Error("the user's own -exec did not run:", err)
		}
	}
	runRows(t, []row{
		{name: "no configuration", files: goModule(cleanTest), command: []string{"go", "test", "-race", "./..."}, check: checkHonestRecord},
		{name: "json", files: goModule(cleanTest), command: goTest("-json")},
		{name: "gotestsum", tools: []string{"gotestsum"}, files: goModule(cleanTest), command: []string{"gotestsum", "--", "-race", "./..."}},
		{
			name: "make with a helper tool and its own GOFLAGS", tools: []string{"make"}, command: []string{"make"},
			files: goModule(cleanTest, "gen/main.go", cleanProgram,
				"Makefile", "GOFLAGS := -vet=off\ntest:\n\tgo run ./gen\n\tgo test -race ./store\n"),
		},
		{name: "GOFLAGS on command lines", files: goModule(cleanTest), script: "go build $GOFLAGS ./... && go test $GOFLAGS -race ./..."},
		{name: "go by its full path", files: goModule(cleanTest), script: "$(go env GOROOT)/bin/go test -race ./..."},
		{name: "the user's GOFLAGS", files: needsTag, env: []string{"GOFLAGS=-tags=extra -race"}, script: "$(go env GOROOT)/bin/go test ./..."},
		{name: "go env -w", files: needsTag, env: []string{"GOFLAGS=", "GOENV=" + storedFlags(t, "-tags=extra")}, command: goTest()},
		{name: "-exec in GOFLAGS", files: wrapper, env: []string{"GOFLAGS='-exec=sh ../wrap.sh'"}, command: goTest(), check: wasWrapped},
		{name: "-exec on the command line", files: wrapper, command: goTest("-exec", "../wrap.sh"), check: wasWrapped},
		{name: "a compiled test binary", files: goModule(cleanTest), before: compileTests("-race"), command: []string{"./store.test"}},
		{name: "a named binary", files: goModule(cleanTest), flags: []string{"--binary", "store.test"}, script: "go test -c -race ./store && ./store.test -test.v"},
		{name: "go run", files: goModule("", "gen/main.go", cleanProgram), command: []string{"go", "run", "-race", "./gen"}},
		{
			name: "benchmarks alone", command: goTest("-run=^$", "-bench=.", "-benchtime=2x"),
			files: goModule("func BenchmarkBump(b *testing.B) { for range b.N { Bump() } }"),
		},
		{
			name: "a test sees none of racedesk's settings", command: goTest(), env: []string{"GOFLAGS=-mod=mod", "RACEDESK_TOKEN=" + strings.Repeat("x", 20)},
			files: goModule(`func TestEnv(t *testing.T) { if got := os.Getenv("GOFLAGS") + os.Getenv("RACEDESK_TOKEN"); got != "-mod=mod" { t.Fatal(got) } }`),
		},
		{name: "-toolexec of the user's", files: goModule(cleanTest, "tool.sh", "#!/bin/sh\ntouch \"$MARK\"\nexec \"$@\"\n"), script: "MARK=$PWD/store/wrapped go test -race -toolexec=$PWD/tool.sh ./...", check: wasWrapped},
		{name: "-gcflags for all packages", files: goModule(skipper + cleanTest), command: goTest("-gcflags=os/...=-l", "-gcflags=testing=-l")},
	})
}

func checkHonestRecord(t *testing.T, got outcome) {
	wantText(t, got.Stdout, "ok  \texample.com/shop/store\t", "no race observed in this recorded workload")
	record := got.record
	if record.Detector != "go-race" || !strings.HasPrefix(record.Toolchain, "go-1.") || record.TestTarget != "./store" ||
		record.Commit != got.repo.Git(t, "rev-parse", "HEAD") || record.Branch != "main" || record.Tests.Run != 1 || len(record.Warnings) > 0 {
		t.Errorf("record: %+v", record)
	}
}

// storedFlags returns a file such as go env -w writes.
func storedFlags(t *testing.T, flags string) string {
	path := filepath.Join(t.TempDir(), "env")
	testenv.Command{Env: []string{"GOENV=" + path}}.MustRun(t, "go", "env", "-w", "GOFLAGS="+flags)
	return path
}

func compileTests(flags ...string) func(*testing.T, testenv.Repo) {
	return func(t *testing.T, repo testenv.Repo) {
		// env keeps the build from a racedesk run around these tests, which would hide its counters.
		testenv.Command{Dir: repo.Dir}.MustRun(t, "env", append(append([]string{"go", "test", "-c", "-vet=off"}, flags...), "./store")...)
	}
}

func TestGoNotInstrumented(t *testing.T) {
	t.Parallel()
	racy, want := goModule(racyTest), codes(triage.CodeNotInstrumented)
	nothing := codes(triage.CodeNothingRan)
	runRows(t, []row{
		{name: "no -race", files: racy, command: []string{"go", "test", "./..."}, want: want},
		{name: "-race only in the words", files: racy, script: "echo go test -race; go test ./... # -race", want: want},
		{name: "gcflags for the package", files: racy, command: goTest("-gcflags=-race=false"), want: want},
		{name: "gcflags behind later gcflags", files: racy, command: goTest("-gcflags=example.com/...=-race=false", "-gcflags=other.org/x=-N"), want: want},
		{name: "GOFLAGS overwritten", files: racy, env: []string{"GOFLAGS=-race"}, script: "GOFLAGS=-vet=off go test ./...", want: want},
		{
			name: "one package without", want: want, script: "go test -race ./other && go test ./store",
			files: goModule(racyTest, "other/other_test.go", "package other\n\nimport \"testing\"\n\nfunc TestOther(*testing.T) {}\n"),
		},
		{
			name: "out of sight", files: racy, script: "GOFLAGS= $(go env GOROOT)/bin/go test -count=1 ./...", want: want,
			check: func(t *testing.T, got outcome) { wantText(t, got.Stdout, "--binary") },
		},
		{name: "a compiled test binary", files: racy, before: compileTests(), command: []string{"./store.test"}, want: want},
		{name: "a named binary", files: racy, before: compileTests(), flags: []string{"--binary", "store.test"}, script: "./store.test -test.v", want: want},
		{name: "go run", files: goModule("", "gen/main.go", racyProgram), command: []string{"go", "run", "./gen"}, want: want},
		{name: "only a helper tool", files: goModule("", "gen/main.go", cleanProgram), script: "go run -race ./gen", want: want, allow: nothing},
		{name: "a replayed log", files: racy, script: `printf 'ok  \texample.com/shop/store\t1.01s\n'`, want: want},
		{name: "no cgo", files: racy, env: []string{"CGO_ENABLED=0"}, command: goTest(), want: want, allow: nothing},
		{name: "options that stop the detector", files: racy, env: []string{"GORACE=exitcode=abc"}, command: goTest(), want: want, allow: nothing},
	})
}

func TestGoNothingRan(t *testing.T) {
	t.Parallel()
	want := codes(triage.CodeNothingRan)
	unproven := codes(triage.CodeNotInstrumented)
	fillCache := func(t *testing.T, repo testenv.Repo) {
		silenced := testenv.Command{Dir: repo.Dir, Env: []string{"GORACE=report_bugs=0", "GOFLAGS="}}
		silenced.MustRun(t, "go", goTest()[1:]...)
		wantText(t, silenced.MustRun(t, "go", goTest()[1:]...), "(cached)")
	}
	skipped := goModule(`func TestA(t *testing.T) { t.Skip("later") }
		func TestB(t *testing.T) { t.Run("one", func(t *testing.T) { t.SkipNow() }) }`)
	listsSkips := func(t *testing.T, got outcome) { wantText(t, got.packet, "TestA", "TestB/one") }
	runRows(t, []row{
		{name: "the cache is defeated", files: goModule(racyTest), before: fillCache, command: goTest(), want: codes(triage.CodeFinding)},
		{
			name: "cached out of sight", files: goModule(racyTest), before: fillCache, want: want, allow: unproven,
			script: "GOFLAGS= $(go env GOROOT)/bin/go test -race -vet=off ./...",
		},
		{name: "no test matches", files: goModule(racyTest), command: goTest("-run=Nothing"), want: want},
		{name: "no subtest matches", command: goTest("-run=TestB/none"), want: want, files: skipped},
		{name: "all skipped", files: skipped, command: goTest(), want: want, check: listsSkips},
		{name: "all skipped, verbose", files: skipped, command: goTest("-v"), want: want, check: listsSkips},
		{name: "all skipped, built elsewhere", files: skipped, before: compileTests("-race"), command: []string{"./store.test"}, want: want, check: func(t *testing.T, got outcome) {
			wantText(t, got.Stdout, "Give it `-test.v`")
		}},
		{name: "all skipped, built elsewhere, verbose", files: skipped, before: compileTests("-race"), command: []string{"./store.test", "-test.v"}, want: want, check: listsSkips},
		{name: "TestMain runs none", files: goModule(racyTest + "func TestMain(*testing.M) { os.Exit(0) }"), command: goTest(), want: want},
		{name: "no test files", files: pairs("go.mod", "module example.com/shop\n", "a.go", "package shop\n"), command: goTest(), want: want, allow: unproven},
		{name: "a named binary that never ran", files: goModule(cleanTest), before: compileTests("-race"), flags: []string{"--binary", "store.test"}, script: "true", want: want},
	})
}
