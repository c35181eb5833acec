package explain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

// nativeAnswer is in the form of the comments in testdata/native.
func nativeAnswer(conflict parsers.Conflict) []string {
	answer := []string{cmp.Or(conflict.Variable, "?")}
	for _, access := range conflict.Accesses {
		locks := cmp.Or(strings.Join(access.Locks, " "), "-")
		if access.Locks == nil {
			locks = "?"
		} else if access.ReadLocks != nil {
			locks = "read " + locks
		}
		answer = append(answer, locks)
	}
	facts, guard := cmp.Or(conflict.Explanation, &parsers.Explanation{}), "-"
	if facts.Guard != nil {
		guard = fmt.Sprintf("%d of %d %s", facts.Guard.Held, facts.Guard.Total, facts.Guard.Lock)
	}
	return append(answer, cmp.Or(string(facts.Shape), "-"), guard)
}

func TestRacesInCAndCPlusPlusAreExplained(t *testing.T) {
	t.Parallel()
	const dir = "testdata/native"
	for file, compilers := range map[string][][]string{"races.c": {{"gcc"}, {"clang-19", "clang"}}, "races.cc": {{"g++"}}} {
		for _, compiler := range compilers {
			t.Run(compiler[0], func(t *testing.T) {
				t.Parallel()
				program := filepath.Join(t.TempDir(), "races")
				testenv.Command{Dir: dir}.MustRun(t, testenv.Tool(t, compiler...), "-g", "-fsanitize=thread", file, "-o", program)
				conflicts, _, err := parsers.Parse(strings.NewReader(testenv.Command{}.Run(t, program).Stderr))
				source, unread := os.ReadFile(filepath.Join(dir, file))
				if err != nil || unread != nil {
					t.Fatal(err, unread)
				}
				explainer, met := New(Source{Root: dir}), map[string]bool{}
				for _, conflict := range conflicts {
					explained := explainer.Explain(t.Context(), conflict)
					_, want, marked := strings.Cut(explained.Accesses[0].Code, "// race: ")
					got := nativeAnswer(explained)
					if !marked || !slices.EqualFunc(got, strings.Split(want, "; "), func(got, want string) bool { return got == want || want == "*" }) {
						t.Errorf("at %s\n got %s", explained.Accesses[0].Code, strings.Join(got, "; "))
					}
					met[explained.Accesses[0].Code] = true

					slices.Reverse(conflict.Accesses)
					if swapped := explainer.Explain(t.Context(), conflict); swapped.Variable != explained.Variable {
						t.Errorf("%q is %q with the accesses swapped", explained.Variable, swapped.Variable)
					}
				}
				if want := strings.Count(string(source), "// race: "); len(met) != want {
					t.Errorf("%d of %d races were reported", len(met), want)
				}
			})
		}
	}
}
