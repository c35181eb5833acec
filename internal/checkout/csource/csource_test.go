package csource

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// What the names mean is tested in explain, on real reports.
func FuzzEveryNameIsInTheSource(f *testing.F) {
	seeds := []string{
		"typedef struct { mtx_t mu; int n, *p; void (*cb)(int); } S;\nS g;\nint *get(S *s) { return &s->n; }\nvoid f(S *s) {\n mtx_lock(&s->mu);\n if (!g.n) *get(s) = s->p[1]++;\n}",
		"struct A : B<int> { std::mutex m; std::map<int, A*> v;\n void f() {\n  std::unique_lock l(m); l.unlock();\n  for (auto &[k, a] : v) go([&, p = a] {\n static_cast<A*>(p)->v.at(k)->f(); }); } };",
		"#define N(q, ...) (*(Q **)&((*(q))[0] __VA_ARGS__))\n#define F(a) N(a##1) = #a\ntypedef void *Q[2];\nvoid f(Q *q1) {\n Q l; F(q); N(N(&l))++; }",
		"using T = T; struct C : C {};\nint *r(int *a) { return r(a); }\nvoid lock(C c) {\n auto a = a; int *b = r(b);\n lock(c); *a = *b + c.x; }",
	}
	dir := f.TempDir()
	fuzzing.Run(f, seeds, func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, "a.cc"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		eachReference(t, dir, func(reference Reference, source string) {
			if word := reference.Name[strings.LastIndexByte(reference.Name, '.')+1:]; !strings.Contains(source, word) {
				t.Errorf("%q is not in the source", reference.Name)
			}
		})
	})
}

// eachReference asks all that can be asked of every line in a folder.
func eachReference(t *testing.T, dir string, see func(reference Reference, source string)) {
	t.Helper()
	project, tree := projectIn(t, dir)
	for _, name := range tree.Files {
		for line := range strings.Count(tree.Text(name), "\n") + 1 {
			spot, found := project.SpotAt(name, parsers.Frame{Function: "operator()", Line: line + 1})
			if !found {
				continue
			}
			// A macro may paste a name together, so these need not be in the source.
			if expanded, found := project.Expanded().SpotAt(name, parsers.Frame{Function: "operator()", Line: line + 1}); found {
				Accesses([]Spot{expanded, expanded})
			}
			stack := []Spot{spot, spot}
			LocksAt(stack, nil)
			MutexAt(stack)
			for _, reference := range References(stack) {
				see(reference, tree.Text(name))
				LocksAt(stack, &reference)
				if spot.IsCheckThenAct(reference); reference.Name != "" && len(tree.Files) == 1 {
					project.Uses(reference.Variable)
				}
			}
		}
	}
}

func TestUsesAreCountedOnlyIfThatIsSureAndQuick(t *testing.T) {
	locked := func(lines int) string {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "int v%d = 1; mtx_lock(&mu); total += v%d; mtx_unlock(&mu);\n", i, i)
		}
		return text.String()
	}
	for name, c := range map[string]struct {
		body string
		want int
	}{
		"a long function":     {locked(200), 200},
		"a generated one":     {locked(5000), 0},
		"a lock with no name": {locked(3) + "world_lock();\ntotal++;\n", 0},
	} {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{"a.c": "int total; mtx_t mu;\nvoid add(void) {\n" + c.body + "}\n"})
		project, _ := projectIn(t, dir)
		if uses := project.Uses(Variable{Name: "total", Scope: parsers.Global}); len(uses) != c.want || project.steps > 2*maxSteps {
			t.Errorf("%s: %d uses in %d steps", name, len(uses), project.steps)
		}
	}
}

func projectIn(t *testing.T, dir string) (*Project, *sources.Tree) {
	t.Helper()
	tree, err := sources.Open(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	return New(tree, func(name string) *syntax.File { return syntax.Parse(syntax.C, []byte(tree.Text(name))) }), tree
}
