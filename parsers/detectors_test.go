package parsers_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

func TestEveryReportOfRealThreadSanitizer(t *testing.T) {
	for name, find := range map[string]func(testing.TB) string{
		"gcc":   func(t testing.TB) string { return testenv.Tool(t, "g++") },
		"clang": testenv.Clang,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := filepath.Join(t.TempDir(), "reports")
			testenv.Command{}.MustRun(t, find(t), "-fsanitize=thread", "-g", "-pthread", "-o", program, "testdata/programs/cpp/reports.cc")
			report := func(t *testing.T, name, options string) parsers.Conflict {
				if name != "leak" {
					options += " atexit_sleep_ms=0"
				}
				return only(t, testenv.Command{Env: []string{"TSAN_OPTIONS=" + options}}.Run(t, program, name).Stderr)
			}
			checkKinds(t, report)
			checkOptions(t, report)
		})
	}
}

type reporter func(t *testing.T, name, options string) parsers.Conflict

func checkKinds(t *testing.T, report reporter) {
	for name, want := range map[string]struct {
		kind     parsers.Kind
		accesses int
		location string
	}{
		"global":     {parsers.DataRace, 2, "global"},
		"descriptor": {parsers.DataRace, 2, "fd"},
		"vptr":       {parsers.VptrRace, 2, "heap"},
		"freed":      {parsers.UseAfterFree, 2, ""},
		"inversion":  {parsers.LockOrderInversion, 2, ""},
		"unlock":     {parsers.MutexMisuse, 1, "global"},
		"destroy":    {parsers.MutexMisuse, 2, "global"},
		"leak":       {parsers.ThreadLeak, 1, ""},
		"signal":     {parsers.SignalMisuse, 1, ""},
		"errno":      {parsers.SignalMisuse, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := report(t, name, "")
			location := ""
			if c.Location != nil && want.location != "" {
				location = c.Location.Kind
			}
			same(t, []any{want.kind, want.accesses, want.location, true}, []any{c.Kind, len(c.Accesses), location, c.Complete})
			for _, access := range c.Accesses {
				if !inReports(slices.Concat(access.Stack, access.Creation)) {
					t.Errorf("no frame of the program in %+v", access)
				}
			}
		})
	}
}

func inReports(stack []parsers.Frame) bool {
	return slices.ContainsFunc(stack, func(f parsers.Frame) bool { return filepath.Base(f.File) == "reports.cc" && f.Line > 0 })
}

func checkOptions(t *testing.T, report reporter) {
	for _, edge := range report(t, "inversion", "second_deadlock_stack=1 color=always print_summary=0").Accesses {
		if edge.Acquires == edge.Holds[0].Mutex || !inReports(edge.Holds[0].Stack) || !inReports(edge.Creation) {
			t.Errorf("edge of an inversion: %+v", edge)
		}
	}
	if top := report(t, "vptr", "demangle=0 symbolize_vs_style=1").Accesses[0].Stack[0]; top.Function != "Shape::~Shape()" || top.Line == 0 {
		t.Errorf("with demangle=0: %+v", top)
	}
	bare := report(t, "global", "symbolize=0")
	if top := bare.Accesses[0].Stack[0]; top.Module != "reports" || top.Offset == "" || top.Function != "" || bare.Hint == "" {
		t.Errorf("with symbolize=0: %+v, hint %q", top, bare.Hint)
	}
}

func TestGoOwnRaceSuite(t *testing.T) {
	t.Parallel()
	goroot := strings.TrimSpace(testenv.Command{}.MustRun(t, "go", "env", "GOROOT"))
	suite := testenv.Command{Dir: filepath.Join(goroot, "src", "runtime", "race", "testdata")}
	files, _ := filepath.Glob(filepath.Join(suite.Dir, "*_test.go"))
	if len(files) == 0 {
		testenv.Missing(t, "this Go installation has no src/runtime/race/testdata")
	}
	program := filepath.Join(t.TempDir(), "suite.test")
	suite.MustRun(t, "go", append([]string{"test", "-race", "-vet=off", "-c", "-o", program}, files...)...)
	suite.Env = []string{"GOMAXPROCS=1", "GORACE=suppress_equal_stacks=0 suppress_equal_addresses=0"}
	output, _ := suite.Prepare(t, program, "-test.v").CombinedOutput()

	reports, found := strings.Count(string(output), "WARNING: DATA RACE\n"), 0
	for _, conflict := range parse(t, string(output)).Conflicts {
		// The suite's racy maps can, rarely, bring the runtime down as well.
		if conflict.Detector == parsers.GoRace {
			found++
			if !conflict.Complete {
				t.Errorf("incomplete: %+v", conflict)
			}
		}
	}
	if found != reports || reports == 0 {
		t.Errorf("got %d conflicts from %d reports", found, reports)
	}
}
