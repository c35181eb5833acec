package explain

import (
	"fmt"
	"strings"
	"testing"
)

const macroHeader = `#ifndef LIST_H
#define LIST_H
#define HEAD(name, type) struct name { struct type *first, **last; }
#define FIRST(h) ((h)->first)
#define PUSH(h, e) do { (e)->next = 0; *(h)->last = (e); (h)->last = &(e)->next; } while (0)
typedef void *RING[2];
#define NEXT(r) (*(RING **) &((*(r))[0]))
#define PREV(r) (*(RING **) &((*(r))[1]))
#define LINK(h, r) do { NEXT(r) = (h); NEXT(PREV(h)) = (r); PREV(h) = (r); } while (0)
#define UNLINK(r) (NEXT(PREV(r)) = NEXT(r))
#define BUMP(s, what) ((s)->n_##what++)
#define BOTH(s) (BUMP(s, in), BUMP(s, out))
#define RESET(s) do { (s)->flags = 0; (s)->owner = 0; } while (0)
#define SET(p, ...) (*(p) = (__VA_ARGS__))
#define COMMON int flags; struct shop *owner;
#define COUNTER(what) void count_##what(struct shop *s) { BUMP(s, what); } void clear(struct shop *s) { s->flags = 0; }
#ifdef FAST
#define TALLY(s) ((s)->n_in++)
#define CHECK(x)
#define n_lost n_out
#else
#define TALLY(s) ((s)->n_out++)
#define CHECK(x) do { if (!(x)) abort(); } while (0)
#endif
#define LOOP(s) LOOP(s)
struct job { struct job *next; RING ring; };
struct shop { COMMON long n_in, n_out, n_lost; HEAD(jobs, job) waiting; RING idle; };
#endif
`

func TestRacesInMacrosAreNamedWhereThatIsSure(t *testing.T) {
	doubling := "#define X0(s) BUMP(s, in);\n"
	for i := range 40 {
		doubling += fmt.Sprintf("#define X%d(s) X%d(s) X%[2]d(s)\n", i+1, i)
	}
	for name, c := range map[string]struct{ read, write, want string }{
		"a pasted member":                {"BUMP(s, in);", "BUMP(s, in);", "shop.n_in"},
		"the one that both touch":        {"BOTH(s);", "BUMP(s, out), BUMP(s, lost);", "shop.n_out"},
		"two that both touch":            {"BOTH(s);", "BOTH(s);", ""},
		"the one of that size":           {"use(*p);", "RESET(s);", "shop.owner"},
		"an address":                     {"use(*p);", "SET(&s->n_out, 1, 2);", "shop.n_out"},
		"a pointer beside a variable":    {"BOTH(s);", "SET(p, 1), BUMP(s, in);", ""},
		"a pointer that is given anew":   {"use(*p);", "long *q = &s->n_in; (q) = p; SET(q, 1);", ""},
		"a head that a macro declares":   {"use(FIRST(&s->waiting));", "PUSH(&s->waiting, j);", "shop.waiting"},
		"a list that both work on":       {"use(NEXT(NEXT(&s->idle)));", "LINK(&s->idle, &j->ring);", "shop.idle"},
		"a node's neighbour":             {"use(*p);", "UNLINK(&j->ring);", ""},
		"what the build decides":         {"TALLY(s);", "TALLY(s);", ""},
		"a statement that may be off":    {"CHECK(s->n_in);", "*p = 1;", "shop.n_in"},
		"a name that the build replaces": {"use(*p);", "BUMP(s, lost);", "shop.n_lost"},
		"a library's macro":              {"use(*p);", "FD_SET(1, p); BUMP(s, in);", ""},
		"one that never ends":            {"LOOP(s);", "LOOP(s);", ""},
		"one that is too much to follow": {"X12(s);", "X12(s);", ""},
		"one that is too long":           {"X40(s);", "X40(s);", ""},
	} {
		const head = "(struct shop *s, struct job *j, long *p) {\n"
		root := shopIn(t, map[string]string{
			"list.h": macroHeader + doubling,
			"a.c":    "#include \"list.h\"\nvoid get" + head + c.read + "\n}\nvoid put" + head + c.write + "\n}\n",
		})
		got := New(Source{Root: root}).Explain(t.Context(), tsanRace(t, []string{"get /ci/a.c:3"}, []string{"put /ci/a.c:6"}))
		if got.Variable != c.want || !strings.HasPrefix(got.Accesses[0].Code, c.read) {
			t.Errorf("%s: got %q at %q, want %q", name, got.Variable, got.Accesses[0].Code, c.want)
		}
	}
}

func TestAFunctionThatAMacroDefinesIsRead(t *testing.T) {
	root := shopIn(t, map[string]string{"list.h": macroHeader, "a.c": "#include \"list.h\"\nCOUNTER(in)\nvoid *make(void) {\n int n[2]; return calloc(1, 8);\n}\n"})
	for _, write := range [][]string{{"count_in /ci/a.c:2"}, {"calloc <null>", "make /ci/a.c:4"}} {
		if got := New(Source{Root: root}).Explain(t.Context(), tsanRace(t, []string{"count_in /ci/a.c:2"}, write)); got.Variable != "shop.n_in" || !got.Explanation.Expanded || got.Accesses[0].Code != "COUNTER(in)" {
			t.Errorf("against %s: got %q", write[0], got.Variable)
		}
	}
}

func TestAHeadersDefaultCountsOnlyIfNothingReplacesIt(t *testing.T) {
	header := "#ifndef STEP\n#define STEP(s) ((s)->n_in++)\n#endif\nstruct shop { long n_in, n_out; };\nstatic void put(struct shop *s) {\nSTEP(s);\n}\n"
	for before, want := range map[string]string{"": "shop.n_in", "#define STEP(s) ((s)->n_out++)\n": ""} {
		root := shopIn(t, map[string]string{"list.h": header, "a.c": "void get(struct shop *s) { put(s); }\n" + before + "#include \"list.h\"\n"})
		stack := []string{"put /ci/list.h:6", "get /ci/a.c:1"}
		if got := New(Source{Root: root}).Explain(t.Context(), tsanRace(t, stack, stack)); got.Variable != want {
			t.Errorf("after %q: got %q, want %q", before, got.Variable, want)
		}
	}
}
