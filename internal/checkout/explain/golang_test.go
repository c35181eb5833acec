package explain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

const racesDir = "testdata/races"

// racesIn runs a module's tests under the race detector.
func racesIn(t *testing.T, dir string) []parsers.Conflict {
	t.Helper()
	log := testenv.Command{Dir: dir}.Run(t, "go", "test", "-race", "-vet=off", "-count=1", ".").Stdout
	conflicts, _, err := parsers.Parse(strings.NewReader(log))
	if err != nil || conflicts == nil {
		t.Fatalf("no race (%v):\n%s", err, log)
	}
	return conflicts
}

// summary has the form of the comments in testdata/races.
func summary(conflict parsers.Conflict) string {
	var sides []string
	for _, access := range conflict.Accesses {
		locks := slices.Clone(access.Locks)
		for i, name := range locks {
			if slices.Contains(access.ReadLocks, name) {
				locks[i] = "read " + name
			}
		}
		if access.Locks == nil {
			locks = []string{"?"}
		}
		sides = append(sides, cmp.Or(strings.Join(locks, ", "), "none"))
	}
	slices.Sort(sides)
	facts := cmp.Or(conflict.Explanation, &parsers.Explanation{})
	parts := []string{strings.TrimSpace(string(facts.Container) + " " + cmp.Or(conflict.Variable, "?")), strings.Join(sides, " | "), string(facts.Shape)}
	if facts.Guard != nil {
		parts = append(parts, fmt.Sprintf("%d of %d hold %s", facts.Guard.Held, facts.Guard.Total, facts.Guard.Lock))
	}
	return strings.TrimSuffix(strings.Join(parts, "; "), "; ")
}

func wanted(t *testing.T) map[string]string {
	t.Helper()
	want := map[string]string{}
	files, _ := filepath.Glob(filepath.Join(racesDir, "*_test.go"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`// (.*)\nfunc (Test\w+)`).FindAllStringSubmatch(string(text), -1) {
			want[match[2]] = match[1]
		}
	}
	return want
}

// moved spells a conflict's paths as another machine would.
func moved(conflict parsers.Conflict, from, to string) parsers.Conflict {
	conflict.Accesses = slices.Clone(conflict.Accesses)
	for i := range conflict.Accesses {
		for _, stack := range []*[]parsers.Frame{&conflict.Accesses[i].Stack, &conflict.Accesses[i].Creation} {
			*stack = slices.Clone(*stack)
			for j, frame := range *stack {
				if rest, ok := strings.CutPrefix(frame.File, from); ok {
					(*stack)[j].File = to + rest
				}
			}
		}
	}
	return conflict
}

func TestGoRaces(t *testing.T) {
	root, _ := filepath.Abs(racesDir)
	conflicts, want := racesIn(t, root), wanted(t)
	for name, vary := range map[string]func(*testing.T, parsers.Conflict) parsers.Conflict{
		"as reported": func(_ *testing.T, c parsers.Conflict) parsers.Conflict { return c },
		"the other way round, on Windows": func(_ *testing.T, c parsers.Conflict) parsers.Conflict {
			c = moved(c, root, `D:\a\shop\store`)
			slices.Reverse(c.Accesses)
			return c
		},
		"with no go command to find imports": func(t *testing.T, c parsers.Conflict) parsers.Conflict {
			t.Setenv("PATH", "")
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			explainer, seen := New(Source{Root: root}), map[string]bool{}
			for _, conflict := range conflicts {
				test, _, _ := strings.Cut(conflict.Test, "/")
				seen[test] = true
				got := summary(explainer.Explain(t.Context(), vary(t, conflict)))
				needsImports := test == "TestElementOfAList" && os.Getenv("PATH") == ""
				if got != want[test] && (!needsImports || got != "?; none | none") {
					t.Errorf("%s: got %q, want %q", test, got, want[test])
				}
			}
			// A few need the scheduler's help, which a busy machine may deny.
			if len(seen) < len(want)-3 {
				t.Errorf("only %d of %d tests raced", len(seen), len(want))
			}
		})
	}
}
