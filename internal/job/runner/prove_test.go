package runner

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestClassifyChange(t *testing.T) {
	code := func(body string) string { return "package a\n\nfunc f() {\n\t" + body + "\n\tn++\n}\n" }
	for name, test := range map[string]struct {
		after       map[string]string
		with        []string
		code, tests int
		sleeps      []string
	}{
		"prose and policy": {after: map[string]string{"README.md": "text", policy.FileName: "{}"}},
		"comment":          {after: map[string]string{"a.go": code("// Safe.")}},
		"lock":             {after: map[string]string{"a.go": code("mu.Lock()")}, code: 1},
		"sleep":            {after: map[string]string{"a.go": code("time.Sleep(time.Second)")}, sleeps: []string{"a.go"}},
		"test":             {after: map[string]string{"a_test.go": code("")}, tests: 1},
		"test helper":      {after: map[string]string{"help.go": "package a\n\nfunc Twice(t *testing.T) {}\n"}, tests: 1},
		"Rust test module": {after: map[string]string{"a.rs": "#[cfg(test)]\nmod tests {\n#[test]\nfn a() {}\n}\n"}, tests: 1},
		"makefile":         {after: map[string]string{"Makefile": "test:\n\tgo test -parallel 1\n"}, tests: 1},
		"command's script": {after: map[string]string{"ci/check.sh": "go test -parallel 1\n", "other.sh": "true\n"}, code: 1, tests: 1},
		"build's script":   {after: map[string]string{"build.sh": "cc -DONE_THREAD a.c\n"}, tests: 1},
		"carried test":     {after: map[string]string{"a_test.go": code("")}, with: []string{"a_test.go"}},
	} {
		repo, base := change(t, map[string]string{"a.go": code("")}, test.after)
		p := &prover{ProofOptions: ProofOptions{
			Each: Options{Command: []string{"sh", "-c", "./ci/check.sh fast"}, Dir: repo.Dir, Out: t.TempDir()}, Before: base, After: "HEAD", Runs: 1, Budget: time.Minute, With: test.with,
			Build: "sh build.sh",
		}}
		if err := errors.Join(p.prepare(t.Context()), p.classifyChange(t.Context())); err != nil {
			t.Fatal(err)
		}
		got := p.proof.Change
		if diff := cmp.Diff([]any{test.code, test.tests, test.sleeps}, []any{got.Code, got.Tests, got.Sleeps}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAFixtureThatLeavesGitIsAChangeToTests(t *testing.T) {
	repo := testenv.NewRepo(t, map[string]string{"a.go": "package a\n", "orders.json": "{}"})
	repo.Git(t, "rm", "--quiet", "orders.json")
	repo.Commit(t, nil)
	p := &prover{ProofOptions: ProofOptions{
		Each: Options{Command: []string{"true"}, Dir: repo.Dir, Out: t.TempDir()}, Before: "HEAD~", After: "HEAD", Runs: 1, Budget: time.Minute,
	}}
	if err := errors.Join(p.prepare(t.Context()), p.classifyChange(t.Context())); err != nil || p.proof.Change.Code != 0 || len(p.earlierTests.undone) != 1 {
		t.Errorf("got %+v, with %v brought back: %v", p.proof.Change, p.earlierTests.undone, err)
	}
}

func TestRunsAreNotTakenForSerialWhereTestsChooseTheirProcessors(t *testing.T) {
	for name, c := range map[string]struct {
		file, text, command string
		want                bool
	}{
		"the command":    {"a.go", "package a", "go test -race -cpu 4", true},
		"a makefile":     {"Makefile", "test:\n\tGOMAXPROCS=4 go test -race", "make test", true},
		"a test":         {"a_test.go", "var _ = runtime.GOMAXPROCS(16)", "go test -race", true},
		"only a reading": {"a.go", "var n = runtime.GOMAXPROCS(0) // per-cpu", "go test -race -cpuprofile=x", false},
	} {
		repo := testenv.NewRepo(t, map[string]string{c.file: c.text})
		p := &prover{ProofOptions: ProofOptions{
			Each: Options{Command: strings.Fields(c.command), Dir: repo.Dir, Out: t.TempDir()}, Before: "HEAD", After: "HEAD", Runs: 1, Budget: time.Minute,
		}}
		if err := p.prepare(t.Context()); err != nil || p.setsProcessors(t.Context()) != c.want {
			t.Errorf("%s: want %v (%v)", name, c.want, err)
		}
	}
}

func TestWithReplacesATestWhoseDataChanges(t *testing.T) {
	const test = "package a\n\nconst locks = false\n\nfunc TestA(t *testing.T) { Hit(locks) }\n"
	for later, replaced := range map[string]int{strings.Replace(test, "false", "true", 1): 1, test + "\nfunc TestB(t *testing.T) {}\n": 0} {
		repo, base := change(t, map[string]string{"a_test.go": test}, map[string]string{"a_test.go": later})
		p := &prover{ProofOptions: ProofOptions{
			Each: Options{Command: []string{"true"}, Dir: repo.Dir, Out: t.TempDir()}, Before: base, After: "HEAD", Runs: 1, Budget: time.Minute, With: []string{"a_test.go"},
		}}
		if err := errors.Join(p.prepare(t.Context()), p.classifyChange(t.Context())); err != nil || len(p.replaced) != replaced {
			t.Errorf("got %v, %v for:\n%s", p.replaced, err, later)
		}
	}
}

func TestAProofStartsWhereItsCommitLeftTheDefaultBranch(t *testing.T) {
	repo := testenv.NewRepo(t, nil)
	fork := repo.Git(t, "rev-parse", "HEAD")
	racy := repo.Commit(t, map[string]string{"a.go": "package a\n"})
	branch := func(name string) string {
		repo.Git(t, "switch", "--quiet", "--create", name, fork)
		return repo.Commit(t, map[string]string{name + ".go": "package a\n"})
	}
	draft, amended := branch("draft"), branch("amended")
	for name, test := range map[string]struct{ before, after, want string }{
		"a branch from before the race": {racy, draft, fork},
		"swapped commits":               {draft, fork, fork},
		"an amended commit":             {draft, amended, draft},
		"a descendant":                  {fork, racy, fork},
	} {
		p := &prover{ProofOptions: ProofOptions{
			Each: Options{Command: []string{"true"}, Dir: repo.Dir, Out: t.TempDir()}, Before: test.before, After: test.after, Runs: 1, Budget: time.Minute,
		}}
		if err := p.prepare(t.Context()); err != nil || p.proof.Before.Commit != test.want {
			t.Errorf("%s: got %s, %v", name, p.proof.Before.Commit, err)
		}
	}
}

func TestTimeoutFollowsTheSlowestRun(t *testing.T) {
	for _, test := range []struct{ given, slowest, want time.Duration }{
		{0, 0, 10 * time.Minute},
		{0, time.Second, time.Minute},
		{0, 30 * time.Second, 5 * time.Minute},
		{time.Second, time.Hour, time.Second},
	} {
		p := &prover{ProofOptions: ProofOptions{Each: Options{Timeout: test.given}}, slowest: test.slowest}
		if got := p.timeout(); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestWhenASideStopsEarly(t *testing.T) {
	const before, after = evidence.BeforeDir, evidence.AfterDir
	for name, test := range map[string]struct {
		side   side
		trials int
		code   triage.Code
		stops  bool
	}{
		"a hang after the fix":         {side{name: after, hangs: 1}, 1, triage.CodeTimeout, true},
		"one hang before it":           {side{name: before, hangs: 1}, 1, triage.CodeTimeout, false},
		"only hangs before it":         {side{name: before, hangs: maxHangs}, 3, triage.CodeTimeout, true},
		"hangs beside the target":      {side{name: before, hangs: maxHangs, failed: 1}, 4, triage.CodeTimeout, false},
		"the first run fails to build": {side{name: before}, 1, triage.CodeBuildFailed, true},
		"a later run fails to build":   {side{name: before}, 2, triage.CodeBuildFailed, false},
		"a finding":                    {side{name: after}, 1, triage.CodeFinding, false},
	} {
		test.side.ProofSide = &triage.ProofSide{Trials: make([]triage.ProofRun, test.trials)}
		if got := test.side.stopReason(triage.Verdict{Reasons: []triage.Reason{{Code: test.code, Message: "why"}}}); (got != "") != test.stops {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
