package gate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// The sleeps put the two sides in an order, which -v or a counter would then let the detector see.
// The tests log without fmt, whose pool would order them in some runs.
const (
	parallelLoggers = `package store

import (
	"testing"
	"time"
)

func TestWriter(t *testing.T) { t.Parallel(); time.Sleep(200 * time.Millisecond); Bump(); t.Output().Write([]byte("wrote\n")); time.Sleep(time.Second) }
func TestReader(t *testing.T) { t.Parallel(); time.Sleep(700 * time.Millisecond); t.Output().Write([]byte("reading\n")); Bump() }
`
	sharedHelper = `package store

import "time"

var level int

func Step() {}

func Level() int { return level }

func Handover() int {
	go func() { level++; Step() }()
	time.Sleep(200 * time.Millisecond)
	Step()
	return Level()
}
`
	handoverTest = "func TestHandover(t *testing.T) { _ = Handover() }\n"
)

func readFile(t *testing.T, got outcome, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(got.repo.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestGoRacesThatOrderingWouldHide(t *testing.T) {
	t.Parallel()
	loggers, helper := goModule("", "store/log_test.go", parallelLoggers), goModule(handoverTest, "store/step.go", sharedHelper)
	finding := codes(triage.CodeFinding)
	// The same race must keep its fingerprint, or a rule for it would stop working.
	sameAsBare := func(t *testing.T, got outcome) {
		bare := testenv.Command{Dir: got.repo.Dir}.Run(t, "go", goTest()[1:]...)
		if want, have := fingerprints(t, bare.Stdout), fingerprints(t, got.log); len(want) == 0 || !slices.Equal(want, have) {
			t.Errorf("the fingerprints are %v, and those of the bare job %v", have, want)
		}
	}
	runRows(t, []row{
		{name: "parallel tests that log", files: loggers, command: goTest("-parallel=2"), want: finding},
		{name: "the same, built elsewhere", files: loggers, before: compileTests("-race"), command: []string{"./store.test", "-test.parallel=2"}, want: finding},
		{name: "-cover", files: helper, command: goTest("-cover"), want: finding, check: sameAsBare},
		{name: "-coverpkg, with the bare build in the cache", files: helper, command: goTest("-coverpkg=./..."), want: finding, before: func(t *testing.T, repo testenv.Repo) {
			testenv.Command{Dir: repo.Dir}.MustRun(t, "go", goTest("-coverpkg=./...", "-run=^$")[1:]...)
		}},
		{name: "the change map", files: goModule(""), change: helper, flags: []string{"--base", "base"}, command: goTest(), want: finding, check: sameAsBare},
		{name: "both", files: goModule(""), change: helper, flags: []string{"--base", "base"}, command: goTest("-cover"), want: finding, check: sameAsBare},
		{
			name: "init keeps its name", files: goModule(cleanTest), flags: []string{"--base", "base"}, command: goTest("-cover"), want: finding,
			change: pairs("store/step.go", sharedHelper+"\nfunc init() { _ = Handover() }\n"), check: func(t *testing.T, got outcome) { wantText(t, got.log, "store.init.0()") },
		},
		{name: "a binary built with -cover in the job", files: helper, flags: []string{"--binary", "store.test"}, script: "go test -race -cover -c ./store && ./store.test -test.v", want: finding},
		{name: "a binary built with -cover elsewhere", files: helper, before: compileTests("-race", "-cover"), command: []string{"./store.test"}, want: codes(triage.CodeNotInstrumented)},
	})
}

func TestGoJobIsTheBareJob(t *testing.T) {
	t.Parallel()
	const contended = `func TestContended(t *testing.T) {
		done := make(chan bool)
		for range 4 { go func() { for range 50000 { Step() }; done <- true }() }
		for range 4 { <-done }
	}
	func TestLogs(t *testing.T) { note("a test") }
	`
	const note = `func note(line string) {
		file, _ := os.OpenFile("../runs.txt", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		file.WriteString(line + "\n")
		file.Close()
	}
	`
	ranOnce := func(t *testing.T, got outcome) {
		if runs := readFile(t, got, "runs.txt"); runs != "a test\n" {
			t.Errorf("the test wrote %q", runs)
		}
	}
	sameProfile := func(flags ...string) row {
		return row{
			name: "the profile of " + flags[0], flags: []string{"--base", "base"}, command: goTest(append(flags, "-coverprofile=wrapped.out")...),
			files:  goModule(contended+note, "store/step.go", "package store\n\nfunc Step() {}\n", "idle/idle.go", "package idle\n\nfunc F() {}\n"),
			change: pairs("store/step.go", "package store\n\nfunc Step() { _ = 1 }\n"),
			check: func(t *testing.T, got outcome) {
				ranOnce(t, got)
				testenv.Command{Dir: got.repo.Dir}.MustRun(t, "go", goTest(append(flags, "-coverprofile=bare.out")...)[1:]...)
				lines := func(name string) []string { return slices.Sorted(strings.Lines(readFile(t, got, name))) }
				if diff := cmp.Diff(lines("bare.out"), lines("wrapped.out")); diff != "" {
					t.Errorf("-bare +racedesk:\n%s", diff)
				}
				wantText(t, readFile(t, got, "wrapped.out"), " 200000\n")
				if want := []triage.ChangedFile{{Path: "store/step.go", Ran: []int{3}}}; !cmp.Equal(got.record.Change.Files, want) {
					t.Errorf("the change map is %+v", got.record.Change)
				}
			},
		}
	}
	runRows(t, []row{
		sameProfile("-cover"), sameProfile("-coverpkg=./..."),
		{
			name: "a test sees the job's own flags", files: goModule(""), flags: []string{"--base", "base"}, command: goTest(),
			change: goModule(`func TestFlags(t *testing.T) { if Step(); testing.Verbose() || testing.CoverMode() != "" { t.Fail() } }`, "store/step.go", "package store\n\nfunc Step() {}\n"),
		},
		{
			name: "code that another package inlines or instantiates", files: goModule(""), flags: []string{"--base", "base"}, command: goTest("-coverpkg=./..."),
			change: pairs("store/step.go", "package store\n\nfunc Small() int { return 1 }\n\nfunc Generic[T any](v T) T { return v }\n", "app/app_test.go", `package app

import (
	"testing"
	"time"

	"example.com/shop/store"
)

func TestBoth(*testing.T) {
	for range 2 {
		go func() { store.Generic(store.Small()) }()
	}
	time.Sleep(200 * time.Millisecond)
}
`),
		},
		{
			name: "changed code that runs from init, or counts allocations", files: goModule(""), flags: []string{"--base", "base"}, command: goTest(),
			change: pairs("tick/tick.go", `package tick

import "time"

func init() { go func() { time.Sleep(50 * time.Millisecond); Tick(false) }() }

func Tick(late bool) {
	if late {
		time.Sleep(0)
	}
}
`, "tick/tick_test.go", `package tick_test

import (
	"testing"
	"time"

	"example.com/shop/tick"
)

func TestTick(t *testing.T) {
	time.Sleep(300 * time.Millisecond)
	late := false
	if n := testing.AllocsPerRun(1, func() { tick.Tick(late); late = true }); n > 0 {
		t.Error(n, "allocations")
	}
}
`),
		},
		{
			name: "go by its full path, with flags that would displace racedesk's", files: goModule(cleanTest), flags: []string{"--base", "base"},
			change:  pairs("store/store.go", "package store\n\nvar Count int\n\nfunc Bump() { go func() {}() }\n"),
			command: []string{testenv.Tool(t, "go"), "test", "-race", "-gcflags=-l", "-toolexec=env", "./..."},
		},
		{name: "a test that races runs once", files: goModule(note + `func TestRacy(t *testing.T) { note("a test"); collide() }`), command: goTest(), want: codes(triage.CodeFinding), check: ranOnce},
		{
			name: "a program that the job builds", files: goModule(cleanTest, "gen/main.go", cleanProgram), script: "go build -o wrapped ./gen && go test -race ./store",
			check: func(t *testing.T, got outcome) {
				testenv.Command{Dir: got.repo.Dir}.MustRun(t, "go", "build", "-o", "bare", "./gen")
				if readFile(t, got, "bare") != readFile(t, got, "wrapped") {
					t.Error("it differs from the one that the bare command builds")
				}
			},
		},
		{
			name: "examples, fuzz seeds and bubbles count", command: goTest(), files: goModule("", "go.mod", "module example.com/shop\n\ngo 1.25\n", "store/kinds_test.go", `package store

import (
	"testing"
	"testing/synctest"
)

func Example() {
	// Output:
}
func FuzzBump(f *testing.F) { f.Add(1); f.Add(2); f.Fuzz(func(*testing.T, int) {}) }
func TestBubble(t *testing.T) { synctest.Test(t, func(*testing.T) {}) }
`),
			check: func(t *testing.T, got outcome) { wantText(t, got.Stdout, "4 tests run") },
		},
	})
}

func fingerprints(t *testing.T, log string) []string {
	t.Helper()
	conflicts, _, err := parsers.Parse(strings.NewReader(log))
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, conflict := range conflicts {
		all = append(all, triage.Fingerprint(conflict))
	}
	return all
}
