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
	if facts.Container == parsers.Pointer {
		answer[0] = "*" + answer[0]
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

// tsanRace is a report with a stack for each access, whose frames read "FUNCTION FILE:LINE".
func tsanRace(t *testing.T, read, write []string) parsers.Conflict {
	t.Helper()
	stack := func(frames []string) (text string) {
		for i, frame := range frames {
			text += fmt.Sprintf("    #%d %s (a+0x1)\n", i, frame)
		}
		return text + "\n"
	}
	conflicts, _, err := parsers.Parse(strings.NewReader("WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 8 at 0x10 by main thread:\n" + stack(read) +
		"  Previous write of size 8 at 0x10 by thread T1:\n" + stack(write) + "SUMMARY: ThreadSanitizer: data race\n"))
	if err != nil || len(conflicts) != 1 {
		t.Fatal(conflicts, err)
	}
	return conflicts[0]
}

func TestAWriteInMemcpyIsNotPutOnTheWrongOperand(t *testing.T) {
	root := shopIn(t, map[string]string{"a.c": `#define AT(x) (*(x)->at)
struct job { const char *name; char **at; long first, second; };
long peek(struct job *j) { return AT(j); }
long second(struct job *j) { return j->second; }
void reset(struct job *j) {
  j->first = 0;
  j->second = 0;
}
void copy(struct job *j) { memcpy(AT(j), j->name, 8); }
int same(struct job *j) { return strcmp(j->name, AT(j)); }
`})
	merged := []string{"__tsan_memset <null>", "reset /ci/a.c:6"}
	for name, c := range map[string]struct {
		read, write []string
		want        string
	}{
		"merged assignments":           {[]string{"peek /ci/a.c:3"}, merged, ""},
		"the other access settles it":  {[]string{"second /ci/a.c:4"}, merged, "job.second"},
		"a constant that is only read": {[]string{"strcmp <null>", "same /ci/a.c:10"}, []string{"__tsan_memcpy <null>", "copy /ci/a.c:9"}, ""},
	} {
		got := New(Source{Root: root}).Explain(t.Context(), tsanRace(t, c.read, c.write))
		if got.Variable != c.want || got.Accesses[1].Code == "" {
			t.Errorf("%s: got %q at %q, want %q", name, got.Variable, got.Accesses[1].Code, c.want)
		}
	}
}
