package gate_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// The logger's lock orders the write before the read, unless the writer is held.
// On one processor each sleep gives the writer a turn, however busy the machine is.
const (
	banner = `package store

import "sync"

var (
	logging sync.Mutex
	lines   int
	banner  string
)

func note() { logging.Lock(); lines++; logging.Unlock() }

func Load(text string) {
	banner = text
	note()
}

func Greet() string {
	note()
	return banner
}
`
	bannerTest = `package store

import (
	"runtime"
	"testing"
	"time"
)

var _ = runtime.GOMAXPROCS(1)

func TestGreet(t *testing.T) {
	done := make(chan bool)
	go func() { Load("hello"); close(done) }()
	time.Sleep(5 * time.Millisecond)
	time.Sleep(15 * time.Millisecond)
	if Greet() == "" {
		CHECK
	}
	<-done
}
`
)

var guardedBanner = strings.NewReplacer(
	"\tbanner = text\n", "\tlogging.Lock()\n\tbanner = text\n\tlogging.Unlock()\n",
	"\treturn banner\n", "\tlogging.Lock()\n\tdefer logging.Unlock()\n\treturn banner\n",
).Replace(banner)

func bannerModule(code, check string, more ...string) map[string]string {
	return goModule(cleanTest, append(more, "store/banner.go", code, "store/banner_test.go", strings.Replace(bannerTest, "CHECK", check, 1))...)
}

// latePlan holds the writer until the reader has passed.
func latePlan(statement string) string {
	return `{"format": 1, "program": "example.com/shop/store", "tests": ["TestGreet"], "pauses": [
		{"at": {"file": "store/banner.go", "function": "Load", "statement": "` + statement + `", "line": 1}, "hold_ms": 1000}]}`
}

func TestARareRaceIsHuntedReproducedAndProvenFixed(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, bannerModule(banner, "", ".gitignore", "*.plan.json\n"))
	racedesk := func(status int, line string) string {
		t.Helper()
		got := testenv.Command{Dir: repo.Dir}.Run(t, testenv.Binary(t), strings.Fields(line+" -- go test -race ./...")...)
		if got.Status != status {
			t.Fatalf("racedesk %s exited with %d, want %d:\n%s%s", line, got.Status, status, got.Stdout, got.Stderr)
		}
		return got.Stdout
	}
	wantText(t, racedesk(1, "hunt --runs 12"), "data race at store/banner.go", "10 further schedules", "sync sites held")
	var found triage.Reproduction
	if err := json.Unmarshal([]byte(racedesk(0, "reproduce --format json --save banner.plan.json racedesk-out")), &found); err != nil {
		t.Fatal(err)
	}
	if !found.Reproduced || found.Hits.Hits < 18 || found.Runs != 20 || found.SearchRuns < 2 || len(found.Plan.Steps) < 2 || found.Plan.Tests[0] != "TestGreet" {
		t.Errorf("%+v", found)
	}
	wantText(t, racedesk(1, "run --plan banner.plan.json"), found.Fingerprint)
	if changed := repo.Git(t, "status", "--porcelain"); changed != "" {
		t.Errorf("the tree has changed: %s", changed)
	}

	repo.Commit(t, pairs("store/banner.go", "// Every line moves.\n\n"+guardedBanner))
	wantText(t, racedesk(0, "run --plan banner.plan.json"), "1 plan replayed")
	wantText(t, racedesk(0, "prove --before HEAD~1 --after HEAD --runs 5 --plan banner.plan.json"), "verified")
}

func TestGoPlans(t *testing.T) {
	t.Parallel()
	plan, late := []string{"--plan", "late.json"}, latePlan("banner = text")
	with := func(code, check string, more ...string) map[string]string {
		if code == guardedBanner {
			return bannerModule(code, check, append([]string{"late.json", latePlan("logging.Lock()")}, more...)...)
		}
		return bannerModule(code, check, append(more, "late.json", late)...)
	}
	notApplied := codes(triage.CodePlanNotApplied)
	dependency := pairs("go.mod", "module example.com/shop\n\ngo 1.16\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ./_lib\n",
		"_lib/go.mod", "module example.com/lib\n", "_lib/banner.go", strings.Replace(banner, "package store", "package lib", 1),
		"store/banner.go", "package store\n\nimport \"example.com/lib\"\n\nvar Load, Greet = lib.Load, lib.Greet\n",
		"late.json", strings.Replace(late, `"store/banner.go"`, `"banner.go", "package": "example.com/lib"`, 1))
	inDependency := with(banner, "")
	maps.Copy(inDependency, dependency)
	runRows(t, []row{
		{name: "a test that fails only under pauses", files: with(guardedBanner, "t.Error()"), flags: plan, command: goTest(), check: func(t *testing.T, got outcome) {
			wantText(t, got.packet, "sensitive to timing", "TestGreet")
		}},
		{name: "one that hangs", files: with(guardedBanner, "select {}"), flags: plan, command: goTest(), check: func(t *testing.T, got outcome) {
			wantText(t, got.packet, "sensitive to timing", "TestGreet")
		}},
		{name: "one that panics", files: with(guardedBanner, `panic("empty")`), flags: plan, command: goTest(), want: codes(triage.CodeTestFailed), allow: codes(triage.CodeCrashed)},
		{
			name: "a broken invariant", flags: append(plan, "--workload", "greet"), command: []string{"go", "test", "./..."}, want: codes(triage.CodeFinding),
			files: with(guardedBanner, "t.Error()", ".racedesk.yaml", "workloads: {greet: {stress: true, shared_resource: the banner, operations: [load, greet]}}"),
		},
		{name: "a committed plan, under make and coverage", files: with(banner, "", ".racedesk.yaml", "plans: ['*.json']", "Makefile", "t:\n\tgo test -race -cover ./...\n"),
			tools: []string{"make"}, command: []string{"make"}, want: codes(triage.CodeFinding)},
		{name: "code in a dependency", files: inDependency, flags: plan, command: goTest(), want: codes(triage.CodeFinding)},
		{name: "a statement that is gone", files: bannerModule(banner, "", "late.json", latePlan("close(queue)")), flags: plan, command: goTest(), want: notApplied, check: func(t *testing.T, got outcome) {
			wantText(t, got.Stdout, "close(queue)", "racedesk reproduce --save late.json")
		}},
		{name: "a statement that is not reached", files: with(strings.Replace(banner, "\tbanner = text\n", "\tif text == \"\" {\n\t\tbanner = text\n\t}\n", 1), ""), flags: plan, command: goTest(), want: notApplied},
		{name: "a committed plan whose package is gone", command: goTest(), want: notApplied,
			files: with(banner, "", ".racedesk.yaml", "plans: ['*.json']", "go.mod", "module example.com/shop/v2\n\ngo 1.24\n")},
		{
			name: "an invariant that fails only when its test runs alone", flags: append(plan, "--workload", "greet"), command: []string{"go", "test", "./..."},
			files: with(guardedBanner, "t.Error()", ".racedesk.yaml", "workloads: {greet: {stress: true, shared_resource: the banner, operations: [load, greet]}}",
				"store/a_test.go", "package store\n\nimport \"testing\"\n\nvar ready bool\n\nfunc TestSetUp(*testing.T) { ready = true }\n\nfunc TestGreeting(t *testing.T) { if Load(\"hi\"); !ready { t.Fail() } }\n",
				"late.json", strings.Replace(latePlan("logging.Lock()"), "TestGreet", "TestGreeting", 1)),
		},
		{name: "a package that is not tested", files: with(banner, "", "other/a_test.go", "package other\n\nimport \"testing\"\n\nfunc TestA(*testing.T) {}\n"), flags: plan,
			command: []string{"go", "test", "-race", "./other"}, want: notApplied},
	})
}

// Code that is right under every schedule must stay quiet, whatever its shape.
func TestAHuntRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, goModule("", "go.mod", "module example.com/shop\n\ngo 1.25\n"))
	repo.Commit(t, pairs("store/shapes.go", `package store

import (
	"context"
	"sync"
)

type Box[T any] struct {
	mu    sync.Mutex
	value T
}

func (b *Box[T]) Set(value T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.value = value
}

func Sum(ctx context.Context, in <-chan int, out chan<- float64) (total int) {
outer:
	for {
		select {
		case n, ok := <-in:
			if !ok {
				break outer
			}
			total += n
		case out <- 1:
		case <-ctx.Done():
			return -1
		}
	}
again:
	select {
	case <-ctx.Done():
		goto again
	case out <- 2:
	default:
	}
	if total < 0 {
		goto again
	}
	return total
}

func Must(ctx context.Context) int { panic(ctx.Err()) }
`, "store/shapes_test.go", `package store

import (
	"sync"
	"testing"
	"testing/synctest"
)

func shapes(t *testing.T) {
	var box Box[int]
	var wg sync.WaitGroup
	in := make(chan int)
	wg.Go(func() { in <- 1; box.Set(1); in <- 2; close(in) })
	box.Set(2)
	if total := Sum(t.Context(), in, nil); total != 3 {
		panic(total)
	}
	wg.Wait()
}

func TestShapes(t *testing.T) { shapes(t) }
func TestBubble(t *testing.T) { synctest.Test(t, shapes) }
`))
	got := outcome{out: t.TempDir()}
	got.Outcome = testenv.Command{Dir: repo.Dir}.Run(t, testenv.Binary(t), "hunt", "--runs", "16", "--base", "HEAD~1", "--out", got.out, "--", "go", "test", "-race", "./...")
	got.readFolder(t)
	sum := got.record.Schedules
	if sum == nil || sum.Runs != 14 || sum.SitesHeld == 0 || len(sum.Plans)+len(sum.Sensitive)+len(sum.Crashed) > 0 || got.record.RaceCount > 0 {
		t.Fatalf("%+v\n%s%s", sum, got.Stdout, got.Stderr)
	}
	if len(sum.Shared) == 0 || sum.Shared[0].State != "value" || !sum.Shared[0].Held {
		t.Errorf("shared lines: %+v", sum.Shared)
	}
}

func TestBadPlansAndFlagsAreNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for text, want := range map[string]string{
		strings.Replace(latePlan("x"), "hold_ms", "hold", 1):            `unknown field "hold"`,
		strings.Replace(latePlan("x"), "1000", "99999999", 1):           "past a limit",
		strings.Replace(latePlan("x"), `"format": 1`, `"format": 7`, 1): "its format is 7",
	} {
		if err := os.WriteFile(filepath.Join(dir, "plan.json"), []byte("\uFEFF"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := (testenv.Command{Dir: dir}).Run(t, testenv.Binary(t), "run", "--plan", "plan.json", "--", "true"); got.Status != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("want %q: %+v", want, got)
		}
	}
	for _, line := range []string{"hunt --shard 3/2 -- true", "hunt --shard 1/2x -- true", "hunt --runs 1 -- true", "reproduce -- true", "reproduce plan.json true", "reproduce plan.json -- true"} {
		if got := (testenv.Command{Dir: dir}).Run(t, testenv.Binary(t), strings.Fields(line)...); got.Status != 2 || got.Stderr == "" {
			t.Errorf("%s: %+v", line, got)
		}
	}
}
