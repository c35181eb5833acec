package suppressions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

// program is a racy binary, and the variable that its detector reads.
type program struct{ path, variable string }

func (p program) run(t *testing.T, defect string, file []byte) ([]parsers.Conflict, parsers.Summary) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	options := p.variable + "=atexit_sleep_ms=0 print_suppressions=1 suppressions=" + path
	outcome := testenv.Command{Env: []string{options}}.Run(t, p.path, defect)
	conflicts, summary, err := parsers.Parse(strings.NewReader(outcome.Stderr))
	if err != nil || len(summary.Problems) > 0 || (outcome.Status == 0) != (len(conflicts) == 0) {
		t.Fatalf("exit status %d, %v, %v\n%s\nwith\n%s", outcome.Status, err, summary.Problems, outcome.Stderr, file)
	}
	return conflicts, summary
}

func TestProposedRulesSilenceTheRealDetectors(t *testing.T) {
	native := []string{"lambda", "global", "internal", "template", "operator", "vector", "inversion", "unlock"}
	cxx := func(compiler string, t *testing.T) program {
		path := filepath.Join(t.TempDir(), "warehouse")
		testenv.Command{}.MustRun(t, compiler, "-std=c++17", "-g", "-fsanitize=thread", "-pthread", "-o", path, "testdata/races.cc")
		return program{path, "TSAN_OPTIONS"}
	}
	for name, toolchain := range map[string]struct {
		build   func(*testing.T) program
		defects []string
	}{
		"gcc":   {func(t *testing.T) program { return cxx(testenv.Tool(t, "g++"), t) }, native},
		"clang": {func(t *testing.T) program { return cxx(testenv.Clang(t), t) }, native},
		"go": {func(t *testing.T) program {
			path := filepath.Join(t.TempDir(), "warehouse")
			testenv.Command{}.MustRun(t, "go", "build", "-race", "-o", path, "testdata/races.go")
			return program{path, "GORACE"}
		}, []string{"generic", "map", "closure"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := toolchain.build(t)
			for _, defect := range toolchain.defects {
				t.Run(defect, func(t *testing.T) { checkSilenced(t, program, defect) })
			}
		})
	}
}

func checkSilenced(t *testing.T, program program, defect string) {
	conflicts, _ := program.run(t, defect, nil)
	if len(conflicts) == 0 {
		t.Fatal("the detector reported nothing")
	}
	terms := Terms{Now: now}
	rule := draftFor(conflicts[0]).Rule
	rule.Owner, rule.Reason = "@acme/depot", "Two lines,\r\n\r\nand a blank one."
	t.Log(rule.Pattern)
	left, summary := program.run(t, defect, Native([]Rule{rule}, nil, "", terms))
	if len(left) > 0 || len(summary.SuppressionHits) != 1 || summary.SuppressionHits[0].Rule != rule.Pattern {
		t.Fatalf("%q left %d reports, with the hits %v", rule.Pattern, len(left), summary.SuppressionHits)
	}

	draft, limited := rule, rule
	draft.Owner, limited.Job = "", "nightly"
	lapsed := append(Native([]Rule{draft, limited}, nil, "", terms), Native([]Rule{rule}, nil, "", Terms{Now: now.Add(100 * 24 * time.Hour)})...)
	if left, _ := program.run(t, defect, lapsed); len(left) == 0 {
		t.Errorf("a draft, an expired rule or another job's silenced the detector:\n%s", lapsed)
	}
}
