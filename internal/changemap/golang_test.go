package changemap

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/policy"
	"github.com/racedesk/racedesk/internal/testenv"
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

func TestGo(t *testing.T) {
	t.Parallel()
	in := goStory.input(t, parsers.GoRace)
	packages := GoPackages(in.Change)
	if want := []string{"example.com/service/store", "example.com/tool"}; !slices.Equal(packages, want) {
		t.Fatalf("packages: got %v, want %v", packages, want)
	}
	in.GoProfiles = []string{filepath.Join(t.TempDir(), "cover.out")}
	testenv.Command{Dir: filepath.Join(in.Dir, "my service")}.MustRun(t, testenv.Tool(t, "go"),
		"test", "-race", "-vet=off", "-coverpkg="+strings.Join(packages, ","), "-coverprofile="+in.GoProfiles[0], "./app")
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
