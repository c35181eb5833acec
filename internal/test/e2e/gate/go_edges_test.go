package gate_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const (
	lockedLibrary = "package lib\n\nimport \"sync\"\n\nvar mu sync.Mutex\nvar n int\n\nfunc Add() {\n\tmu.Lock()\n\tn++\n\tmu.Unlock()\n}\n"
	racyLibrary   = "package lib\n\nvar n int\n\nfunc Add() {\n\tn++\n}\n"
	usesLibrary   = `package app

import (
	"testing"
	"time"

	"example.com/lib"
)

func TestAdd(t *testing.T) {
	done := make(chan bool)
	go func() { lib.Add(); close(done) }()
	time.Sleep(50 * time.Millisecond)
	lib.Add()
	<-done
}
`
)

func TestGoEdges(t *testing.T) {
	t.Parallel()
	workspace := pairs("go.work", "go 1.24\n\nuse (\n\t./app\n\t./lib\n)\n", "app/go.mod", "module example.com/app\n\ngo 1.24\n", "app/app_test.go", usesLibrary,
		"lib/go.mod", "module example.com/lib\n\ngo 1.24\n", "lib/lib.go", lockedLibrary)
	vendored := func(library string) map[string]string {
		return pairs("go.mod", "module example.com/app\n\ngo 1.24\n\nrequire example.com/lib v1.2.0\n", "app_test.go", usesLibrary,
			"vendor/modules.txt", "# example.com/lib v1.2.0\n## explicit; go 1.24\nexample.com/lib\n", "vendor/example.com/lib/lib.go", library)
	}
	const fuzz = "go test -race -vet=off -run='^$' -fuzz=Fuzz -fuzztime=20x -fuzzminimizetime=1x -parallel=1 ./store"
	fuzzed := goModule(`func FuzzInput(f *testing.F) { f.Add(1); f.Fuzz(func(t *testing.T, n int) { if n != 1 { collide() } }) }`, "race.supp", bumpRule(30))
	found, base := codes(triage.CodeFinding), []string{"--base", "base"}
	runRows(t, []row{
		{
			name: "a benchmark with no time", command: goTest("-run=^$", "-bench=.", "-benchtime=1x"),
			files: goModule(`func BenchmarkQuiet(b *testing.B) { b.ReportMetric(0, "ns/op") }
func BenchmarkOwnUnit(b *testing.B) { b.ReportMetric(0, "ns/op"); b.ReportMetric(2.5, "orders"); println("noise") }`),
			check: wantTests(2, 0),
		},
		{
			name: "a benchmark that prints half a line", command: goTest("-run=^$", "-bench=.", "-benchtime=2x", "-json"),
			files: goModule(`func BenchmarkDots(b *testing.B) { b.Run("a", func(b *testing.B) { b.ReportMetric(0, "ns/op"); print("sent 5") }) }`),
			check: wantTests(1, 0),
		},
		{
			name: "a race that only a fuzz worker meets", script: fuzz, files: fuzzed, want: found, allow: codes(triage.CodeTestFailed),
			check: func(t *testing.T, got outcome) { wantText(t, got.packet, "store.Bump", "store/store.go:") },
		},
		{
			name: "a suppressed race that stops the fuzzer", script: fuzz, files: fuzzed, flags: []string{"--suppressions", "race.supp"}, want: codes(triage.CodeCrashed),
			check: func(t *testing.T, got outcome) {
				if wantText(t, got.Stdout, "fuzzing stops at the first race"); strings.Contains(got.Stdout, "--no-reruns") {
					t.Errorf("a remedy that does not apply:\n%s", got.Stdout)
				}
				d := deskIn(t, got.repo)
				d.sh(0, blanks.Replace(d.quoted(got.Stdout, "GORACE"))+" racedesk run --suppressions race.supp -- "+fuzz)
			},
		},
		{
			name: "a change to another module of a workspace", files: workspace, change: pairs("lib/lib.go", racyLibrary), flags: base,
			command: []string{"go", "test", "-race", "./app/..."}, want: found,
			check: func(t *testing.T, got outcome) {
				wantText(t, got.packet, "data race at `lib/lib.go:6`", "the global `n`", "This change removed the `mu.Lock`")
			},
		},
		{
			name: "a workspace under -trimpath", files: workspace, change: pairs("lib/lib.go", racyLibrary),
			command: []string{"go", "test", "-race", "-trimpath", "./app/..."}, want: found,
			check: func(t *testing.T, got outcome) { wantText(t, got.packet, "data race at `lib/lib.go:6`") },
		},
		{
			name: "a workspace's change that a test reaches", files: workspace, change: pairs("lib/lib.go", lockedLibrary+"\nfunc init() { mu.Lock(); mu.Unlock() }\n"),
			flags: base, command: []string{"go", "test", "-race", "work"},
		},
		{
			name: "a race in a vendored module", files: vendored(lockedLibrary), change: vendored(racyLibrary), flags: base, command: goTest(), want: found,
			check: func(t *testing.T, got outcome) {
				if wantText(t, got.packet, "lib.Add"); got.record.Dependencies["example.com/lib"] != "v1.2.0" {
					t.Errorf("dependencies: %v", got.record.Dependencies)
				}
				again := testenv.Command{Dir: got.repo.Dir}.Run(t, testenv.Binary(t), "reproduce", "--budget", "2m", "--save", "a.plan.json", got.out, "--", "go", "test", "-race", ".")
				if again.Status != 0 {
					t.Errorf("reproduce: %s%s", again.Stdout, again.Stderr)
				}
			},
		},
	})
}
