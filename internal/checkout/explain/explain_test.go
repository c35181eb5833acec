package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const shop = `package shop

import "sync"

type Stock struct {
	mu         sync.RWMutex
	left, sold int
}

func (s *Stock) Take() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left-- // write
}

func (s *Stock) Left() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.left // read
}

func Sell(s *Stock) {
	var wg sync.WaitGroup
	wg.Add(1)
	go s.Take() // start
	wg.Wait()
	s.Left() // call
}
`

// shopRace is a report for the lines of a text that are marked as in shop.
func shopRace(text string) parsers.Conflict {
	frame := func(function, mark string) parsers.Frame {
		before, _, _ := strings.Cut(text, "// "+mark)
		return parsers.Frame{Function: "example.com/shop." + function, File: "/ci/shop/shop.go", Line: strings.Count(before, "\n") + 1}
	}
	return parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{
		{Op: parsers.Read, Stack: []parsers.Frame{frame("(*Stock).Left", "read"), frame("Sell", "call")}},
		{Op: parsers.Write, Stack: []parsers.Frame{frame("(*Stock).Take", "write")}, Creation: []parsers.Frame{frame("Sell", "start")}},
	}}
}

func shopIn(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Setenv("PATH", "")
	root := t.TempDir()
	files["go.mod"] = "module example.com/shop\n"
	testenv.WriteFiles(t, root, files)
	return root
}

func TestWhatTheChangeDid(t *testing.T) {
	const readLock = "\ts.mu.RLock()\n\tdefer s.mu.RUnlock()\n"
	unlocked := strings.Replace(shop, readLock, "", 1)
	for name, c := range map[string]struct{ before, after, want string }{
		"removed lock":   {shop, unlocked, "removed-sync s.mu.RLock 17"},
		"weakened lock":  {shop, strings.NewReplacer(".Lock", ".RLock", ".Unlock", ".RUnlock").Replace(shop), "removed-sync s.mu.Lock 11"},
		"early unlock":   {shop, strings.Replace(shop, "defer s.mu.RUnlock", "s.mu.RUnlock", 1), "added-unlock s.mu.RUnlock 18"},
		"removed helper": {strings.Replace(unlocked, "\ts.Left()", "\ts.rlock()\n\ts.Left()", 1), unlocked, "removed-sync s.rlock 25"},
		"removed wait":   {unlocked, strings.Replace(unlocked, "\twg.Wait()\n", "", 1), "removed-sync wg.Wait 24"},
		"added go":       {strings.Replace(unlocked, "go s.Take", "s.Take", 1), unlocked, "added-thread go 23"},
		"added wg.Go":    {strings.Replace(unlocked, "go s.Take", "s.Take", 1), strings.Replace(unlocked, "go s.Take()", "wg.Go(s.Take)", 1), "added-thread wg.Go 23"},
		"added access":   {strings.Replace(unlocked, "return s.left", "return s.sold", 1), unlocked, "added-access  17"},
		"edited access":  {strings.Replace(unlocked, "s.left--", "s.left -= 2", 1), unlocked, ""},
		"renamed mutex":  {strings.ReplaceAll(unlocked, "mu", "lock"), unlocked, ""},
		"renamed owner":  {strings.ReplaceAll(unlocked, "Sell", "Vend"), unlocked, ""},
		"moved lines":    {unlocked, strings.ReplaceAll(unlocked, "{\n", "{\n\n\t// Note.\n"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			clone := testenv.NewRepo(t, map[string]string{"go.mod": "module example.com/shop\n", "shop.go": c.before})
			testenv.WriteFiles(t, clone.Dir, map[string]string{"shop.go": c.after})
			repo, err := git.Open(t.Context(), clone.Dir)
			if err != nil {
				t.Fatal(err)
			}
			change, err := diff.Load(t.Context(), repo, "HEAD")
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", "")
			explained := New(Source{Root: clone.Dir, Change: change}).Explain(t.Context(), shopRace(c.after))
			if explained.Variable != "Stock.left" {
				t.Fatalf("the variable is %q", explained.Variable)
			}
			var edits []string
			for _, edit := range explained.Explanation.Edits {
				edits = append(edits, fmt.Sprintf("%s %s %d", edit.Kind, edit.Code, edit.Line))
			}
			if got := strings.Join(edits, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestLayoutDoesNotChangeTheName(t *testing.T) {
	for name, text := range map[string]string{
		"moved":        strings.ReplaceAll(shop, "\n\n", "\n\n// Note.\n\n"),
		"one line":     strings.Replace(shop, "{\n\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n\ts.left-- // write\n}", "{ s.mu.Lock(); s.left--; s.mu.Unlock() } // write", 1),
		"split":        strings.Replace(shop, "return s.left", "return s.sold +\n\t\ts.\n\t\t\tleft", 1),
		"from Windows": "\ufeff" + strings.ReplaceAll(shop, "\n", "\r\n"),
		"half written": shop + "\nfunc broken( {\n",
	} {
		got := New(Source{Root: shopIn(t, map[string]string{"shop.go": text})}).Explain(t.Context(), shopRace(text))
		if got.Variable != "Stock.left" || !slices.Equal(got.Accesses[1].Locks, []string{"s.mu"}) {
			t.Errorf("%s: got %s", name, summary(got))
		}
	}
}

func TestOtherSourceIsNotTakenForTheReports(t *testing.T) {
	outside := shopIn(t, map[string]string{"shop.go": shop})
	linked := shopIn(t, map[string]string{})
	if err := os.Symlink(filepath.Join(outside, "shop.go"), filepath.Join(linked, "shop.go")); err != nil {
		t.Fatal(err)
	}
	for name, root := range map[string]string{
		"a file outside the checkout": shopIn(t, map[string]string{}),
		"a link out of the checkout":  linked,
		"another type":                shopIn(t, map[string]string{"shop.go": strings.ReplaceAll(shop, "Stock", "Shelf")}),
		"two files that fit":          shopIn(t, map[string]string{"a/shop.go": shop, "b/shop.go": shop}),
		"a later version":             shopIn(t, map[string]string{"shop.go": strings.NewReplacer("left-", "sold-", "s.left", "s.sold", "\ts.Left", "\n\ts.Left").Replace(shop)}),
		"no folder":                   filepath.Join(outside, "none"),
	} {
		got := New(Source{Root: root}).Explain(t.Context(), moved(shopRace(shop), "/ci/shop", outside))
		if summary(got) != "?; ? | ?" || got.Accesses[0].Code != "" {
			t.Errorf("%s: got %s at %q", name, summary(got), got.Accesses[0].Code)
		}
	}
}

func TestNoCodeKeepsTheLinesOut(t *testing.T) {
	source := Source{Root: shopIn(t, map[string]string{"shop.go": shop}), Checkout: triage.Checkout{Root: "/ci/shop"}}
	if got := New(source).Explain(t.Context(), shopRace(shop)).Accesses[1].Code; got != "s.left-- // write" {
		t.Errorf("the line is %q", got)
	}
	source.NoCode = true
	if got := New(source).Explain(t.Context(), shopRace(shop)); got.Accesses[1].Code != "" || got.Variable == "" {
		t.Errorf("got %s at %q", summary(got), got.Accesses[1].Code)
	}
}

func TestLinesAreRedacted(t *testing.T) {
	text := strings.Replace(shop, "s.left-- // write", "s.left -= 4711 // write", 1)
	redactor, err := redact.New([]string{"4711"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	source := Source{Root: shopIn(t, map[string]string{"shop.go": text}), Redactor: redactor}
	if got := New(source).Explain(t.Context(), shopRace(text)).Accesses[1].Code; got != "s.left -= [REDACTED] // write" {
		t.Errorf("the line is %q", got)
	}
}

func TestWorkIsBounded(t *testing.T) {
	explainer := New(Source{Root: shopIn(t, map[string]string{"shop.go": shop})})
	if explainer.opened {
		t.Error("the checkout was read with no conflict")
	}
	for range 100 {
		explainer.Explain(t.Context(), shopRace(shop))
	}
	if len(explainer.known) != 1 {
		t.Errorf("one race was examined %d times", len(explainer.known))
	}
	for line := range maxExamined + 100 {
		conflict := shopRace(shop)
		conflict.Accesses[1].Stack = append(conflict.Accesses[1].Stack, parsers.Frame{Function: "testing.tRunner", File: "testing/testing.go", Line: line})
		explainer.Explain(t.Context(), conflict)
	}
	if len(explainer.known) != maxExamined || explainer.Explain(t.Context(), shopRace(shop)).Variable == "" {
		t.Errorf("%d races were examined, or a known one was forgotten", len(explainer.known))
	}
}

func TestTheRuntimesMapCheckHasOneSide(t *testing.T) {
	root := shopIn(t, map[string]string{"shop.go": "package shop\n\ntype Till struct {\n\tsums map[int]int\n\tday  int\n}\n\nfunc (t *Till) Add() { t.sums[t.day]++ }\n"})
	conflicts, _, _ := parsers.Parse(strings.NewReader("fatal error: concurrent map writes\n\ngoroutine 7 [running]:\n" +
		"internal/runtime/maps.fatal({0x4a1, 0x0})\n\t/usr/local/go/src/runtime/panic.go:1046 +0x18\n" +
		"example.com/shop.(*Till).Add(...)\n\t/ci/shop/shop.go:8\n\n"))
	if got := summary(New(Source{Root: root}).Explain(t.Context(), conflicts[0])); got != "map Till.sums; none" {
		t.Errorf("got %s", got)
	}
}

// The detector sees this only if the test ends during the call, which a test cannot arrange.
func TestLogAfterTheTestHasEnded(t *testing.T) {
	root := shopIn(t, map[string]string{"shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestLate(t *testing.T) {\n\tgo func() {\n\t\tt.Log(1)\n\t}()\n}\n"})
	library := func(function string) parsers.Frame {
		return parsers.Frame{Function: "testing." + function, File: "/usr/local/go/src/testing/testing.go", Line: 1}
	}
	late := parsers.Frame{Function: "example.com/shop.TestLate.func1", File: "/ci/shop/shop_test.go", Line: 7}
	conflict := parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{
		{Op: parsers.Read, Stack: []parsers.Frame{library("(*common).destination"), library("(*common).Log"), late}},
		{Op: parsers.Write, Stack: []parsers.Frame{library("tRunner.func1")}},
	}}
	if got := summary(New(Source{Root: root}).Explain(t.Context(), conflict)); got != "t; none | none; use-after-test" {
		t.Errorf("got %s", got)
	}
}
