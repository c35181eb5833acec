package csource

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// What the names mean is tested in explain, on real reports.
func FuzzEveryNameIsInTheSource(f *testing.F) {
	seeds := []string{
		"typedef struct { mtx_t mu; int n, *p; void (*cb)(int); } S;\nS g;\nint *get(S *s) { return &s->n; }\nvoid f(S *s) {\n mtx_lock(&s->mu);\n if (!g.n) *get(s) = s->p[1]++;\n}",
		"struct A : B<int> { std::mutex m; std::map<int, A*> v;\n void f() {\n  std::unique_lock l(m); l.unlock();\n  for (auto &[k, a] : v) go([&, p = a] {\n static_cast<A*>(p)->v.at(k)->f(); }); } };",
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
	tree, err := sources.Open(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	project := New(tree, func(name string) *syntax.File { return syntax.Parse(syntax.C, []byte(tree.Text(name))) })
	for _, name := range tree.Files {
		for line := range strings.Count(tree.Text(name), "\n") + 1 {
			spot, found := project.SpotAt(name, parsers.Frame{Function: "operator()", Line: line + 1})
			if !found {
				continue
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
