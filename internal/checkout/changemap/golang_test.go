package changemap

import (
	"encoding/json"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

var goStory = story{
	"my service/go.mod": "module example.com/service\n\ngo 1.24\n",
	"my service/app/app_test.go": `package app

import (
	"testing"

	"example.com/service/store"
)

func TestRun(t *testing.T) { new(store.Store).Run(false) }
`,
	"my service/store/state.go": `package store

import "errors"

var hits, limit int
var errFull = errors.New("full")

func init()  { limit = 3 }
func Reset() { hits = 0 }

type table [2]bool

var letters, seen, shared = table{}, table{}, new(table)

func (t *table) has() bool { return t[0] }
func (t *table) mark()     { t.set() }
func (t *table) set()      { t[0] = true }
func Mark()                { seen.mark(); shared.mark() }

type door struct{ Lock func() }
type spin struct{}

func (*spin) Lock()   {}
func (*spin) Unlock() {}
`,
	"my service/store/store.go": `package store

import (
	"sync"
	at "sync/atomic"
)

type Store struct {
	sync.Mutex
	n    at.Int64
	jobs chan int
	door door
	spin spin
}

func (s *Store) Run(fail bool) error {
+	s.Lock() // ran
+	s.Unlock() // ran
+	if fail { s.n.Add(1) } // gap: an atomic
	if fail {
+		s.jobs <- 1 // gap: a channel send
+		close(s.jobs) // gap: a channel
+		for range s.jobs { // gap: a channel receive
+		}
+		go println() // gap: a goroutine
+		s.spin.Lock() // gap: a lock
+		println(hits) // gap: the shared variable hits
+		println(limit, "s.Lock()") // missed
+		letters.has() // missed
+		seen.has() // gap: the shared variable seen
+		shared.has() // gap: the shared variable shared
+		s.door.Lock() // missed
+		hits, close := 1, func(int) {} // missed
+		close(hits) // missed
+		return errFull // missed
	}
	s.Lock()
	if fail {
-		s.Unlock()
		return nil // gap: a lock that this change removes
	}
	s.Unlock()
	select {
+	case <-s.jobs: // gap: a channel receive
	default:
	}
	onError := func() {
		s.Lock()
+		println() // gap: a lock (never entered)
	}
	_ = onError
	return nil
}

func (s *Store) Edited() {
	s.Lock()
+	println() // gap: a lock (never entered)
+	println() // missed
}

func (s *Store) Stripped() {
-	s.Lock()
-	defer s.Unlock()
	println() // gap: a lock that this change removes (never entered)
}

func (s *Store) Commented() {
+	// Only words.
-	s.Lock()
+	s.Lock() // More words.
}

-func (s *Store) Deleted() { s.Lock() }

+func Plain() int { return 1 } // missed
`,
	"my service/store/store_plan9.go": "+package store\n+func (s *Store) Other() { s.Lock() } // gap: a lock (never entered)\n",
	"my service/store/unused_test.go": "+package store\n+func helper() { go helper() }\n",
	"my service/store/testdata/x.go":  "+package x\n+func f() { go f() }\n",
	"tool/go.mod":                     "module example.com/tool\n",
	"tool/main.go": `package main

import "example.com/absent/guard"

var g guard.Guard

func main() {
+	g.Lock() // gap: a lock (never entered)
}
`,
	"engine/ring.c": "+void f(void) { pthread_mutex_lock(0); }\n",
}

// TestMain lets the test binary serve as the go command's -toolexec.
func TestMain(m *testing.M) {
	var plan gobuild.Plan
	if json.Unmarshal([]byte(os.Getenv("PLAN")), &plan) != nil {
		os.Exit(m.Run())
	}
	ended, err := plan.Tool(nil, os.Args[1:], os.Environ())
	if err != nil {
		panic(err)
	}
	os.Exit(ended.Status)
}

// reachOfTests runs a module's tests with marks in the changed functions.
func reachOfTests(t *testing.T, in Input, module string, flags ...string) func(string, []byte) []Span {
	t.Helper()
	plan, dir := gobuild.Plan{Root: in.Change.Root}, t.TempDir()
	for _, file := range GoFiles(in.Change) {
		plan.Files = append(plan.Files, gobuild.File(file))
	}
	testenv.WriteFiles(t, dir, map[string]string{gobuild.EventsFile: ""})
	self, _ := os.Executable()
	args := append([]string{"test", "-race", "-vet=off", "-count=1", "-toolexec=" + self, "./app"}, flags...)
	for _, value := range plan.GCFlags(nil, in.Dir) {
		args = append(args, "-gcflags="+value)
	}
	encoded, _ := json.Marshal(plan)
	env := []string{"PLAN=" + string(encoded), gobuild.DirVariable + "=" + dir, "GORACE=atexit_sleep_ms=0"}
	testenv.Command{Dir: filepath.Join(in.Dir, module), Env: env}.MustRun(t, testenv.Tool(t, "go"), args...)
	events, _ := os.ReadFile(filepath.Join(dir, gobuild.EventsFile))
	reached := gobuild.Reached{}
	for line := range strings.Lines(string(events)) {
		if _, mark, ok := strings.Cut(line, gobuild.RanPrefix); ok {
			plan.Note(reached, mark)
		}
	}
	return spansOf(reached)
}

func spansOf(reached gobuild.Reached) func(string, []byte) []Span {
	return func(path string, text []byte) (spans []Span) {
		for _, span := range reached.Spans(path, text) {
			spans = append(spans, Span(span))
		}
		return spans
	}
}

// The marks go into what cgo and the cover tool have made of a file, and must mean the same there.
func TestGoControlFlow(t *testing.T) {
	t.Parallel()
	const flow = `
import "sync"

var mu sync.Mutex

var early = first()

func first() int {
+	return 1 // ran
}

func leave() { panic("left") }

func Run[T any](n int) {
+	defer func() { _ = recover() }() // ran
+	if n == 0 { // ran
+		mu.Lock() // gap: the shared variable mu
+	} else if n == 1 { // ran
+		n++ // ran
+	} else if mu.TryLock() { // gap: the shared variable mu
+	} else {
+		go leave() // gap: a goroutine
+	}
+	goto again // ran
+	mu.Lock() // gap: the shared variable mu
+again:
+	n++ // ran
+outer:
+	for i := 0; i < 2; i++ { // ran
+		switch { // ran
+		case i == 0: // ran
+			continue outer // ran
+		case mu.TryLock() && i > 5: // gap: the shared variable mu
+		}
+	}
+	if n == 0 { mu.Lock() }; if n > 0 { n = double(n) } // gap: the shared variable mu
+	leave() // ran
+	mu.Unlock() // gap: the shared variable mu
}
`
	const test = "package app\n\nimport (\n\t\"testing\"\n\n\t\"example.com/m/flow\"\n)\n\nfunc TestRun(t *testing.T) { flow.Run[int](1) }\n"
	for name, code := range map[string]string{
		"go": "package flow\n" + flow + "func double(n int) int { return 2 * n }\n",
		"cgo": "package flow\n\n// static int twice(void *n) { return 2 * *(int *)n; }\nimport \"C\"\nimport \"unsafe\"\n" + flow +
			"func double(n int) int {\n+\tn = int(C.twice(unsafe.Pointer(&n))); if n == 0 { mu.Lock() } // gap: the shared variable mu\n+\treturn n // ran\n}\n",
	} {
		for _, flag := range []string{"-cover=false", "-coverpkg=./..."} {
			t.Run(name+flag, func(t *testing.T) {
				t.Parallel()
				change := story{"go.mod": "module example.com/m\n\ngo 1.24\n", "app/app_test.go": test, "flow/flow.go": code}
				in := change.input(t, parsers.GoRace)
				in.GoSpans = reachOfTests(t, in, ".", flag)
				change.check(t, Build(t.Context(), in))
			})
		}
	}
}

func TestAPackageIsTypeCheckedOnceForAllItsFiles(t *testing.T) {
	t.Parallel()
	change := story{"go.mod": "module example.com/m\n\ngo 1.24\n"}
	for i := range 30 {
		change[fmt.Sprintf("f%d.go", i)] = fmt.Sprintf("package m\n\nfunc F%d(c chan int) {\n-\tc <- 1\n+\tclose(c)\n}\n", i)
	}
	in := change.input(t, parsers.GoRace)
	checker := newTypeChecker(in.Change)
	for _, file := range in.Change.Files {
		if len(checker.touches(t.Context(), file, false)) != 1 || len(checker.touches(t.Context(), file, true)) != 1 {
			t.Errorf("%s: the channel operation was not found in both versions", file.Path)
		}
	}
	// Each check parses the changed files, and the folder is parsed once besides.
	parsed := 0
	checker.positions.Iterate(func(file *token.File) bool {
		if strings.HasPrefix(file.Name(), in.Change.Root) {
			parsed++
		}
		return true
	})
	if parsed != 3*30 {
		t.Errorf("%d files were parsed, want %d", parsed, 3*30)
	}
}

func TestGo(t *testing.T) {
	t.Parallel()
	in := goStory.input(t, parsers.GoRace)
	in.GoSpans = reachOfTests(t, in, "my service")
	goStory.check(t, Build(t.Context(), in))

	var err error
	in.Job = "service"
	in.Policy, err = policy.Parse([]byte(`
required_jobs: {service: {paths: [my service]}, tool: {paths: [tool]}}
waivers: [{function: Store.Edited, reason: later}]`))
	if err != nil {
		t.Fatal(err)
	}
	for _, gap := range Build(t.Context(), in).Gaps {
		if gap.Path == "tool/main.go" || (gap.Waiver != "") != (gap.Function == "(*Store).Edited") {
			t.Errorf("with a policy: got %+v", gap)
		}
	}
}

func TestSleepWarnings(t *testing.T) {
	t.Parallel()
	in := story{
		"a.go":      "package a\nfunc Put() {\n+\ttime.Sleep(1)\n}\nfunc Poll() {\n+\ttime.Sleep(1)\n}\nfunc Get() {\n\ttime.Sleep(1)\n+\t// time.Sleep(2)\n}\n",
		"a_test.go": "package a\nfunc TestPut() {\n+\ttime.Sleep(1)\n}\n",
	}.input(t, parsers.GoRace)
	frame := func(function, file string) parsers.Frame {
		return parsers.Frame{Function: "example.com/a." + function, File: filepath.Join(in.Dir, file), Line: 3}
	}
	conflict := parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{
		{Stack: []parsers.Frame{frame("Put", "a.go"), frame("TestPut", "a_test.go")}}, {Stack: []parsers.Frame{frame("Get", "a.go")}},
	}}
	got := SleepWarnings(in.Change, triage.Checkout{Root: in.Dir}, []parsers.Conflict{conflict})
	if len(got) != 1 || !strings.HasPrefix(got[0], "a.go:3 adds a sleep to Put") {
		t.Errorf("got %q, want one warning, for Put", got)
	}
}
