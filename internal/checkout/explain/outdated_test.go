package explain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
)

func TestAFrameThatDoesNotFitItsLineStopsAllNames(t *testing.T) {
	const till = `long sold, left;
void count(void) {
  sold++;
  left++;
}
void rest(void) {}
void work(void) {
  rest();
  count();
}
`
	inC := func(frames ...string) parsers.Conflict { return tsanRace(t, frames, frames) }
	for name, c := range map[string]struct {
		file, text string
		conflict   parsers.Conflict
		want       string
	}{
		"Go as it was":           {"shop.go", shop, shopRace(shop), "Stock.left"},
		"another call":           {"shop.go", strings.Replace(shop, "s.Left() //", "s.Take() //", 1), shopRace(shop), ""},
		"no go statement":        {"shop.go", strings.Replace(shop, "go s.Take", "s.Take", 1), shopRace(shop), ""},
		"one function renamed":   {"shop.go", strings.Replace(shop, ") Take(", ") Grab(", 1), shopRace(shop), ""},
		"C as it was":            {"a.c", till, inC("count /ci/a.c:4:7", "work /ci/a.c:9:3"), "left"},
		"a line added":           {"a.c", "\n" + till, inC("count /ci/a.c:4", "work /ci/a.c:9"), ""},
		"a caller that has left": {"a.c", till, inC("count /ci/a.c:4", "work /ci/a.c:6"), ""},
		"no token at the column": {"a.c", till, inC("count /ci/a.c:4:5"), ""},
	} {
		explainer := New(Source{Root: shopIn(t, map[string]string{c.file: c.text})})
		got, outdated := explainer.Explain(t.Context(), c.conflict), explainer.Outdated(t.Context(), c.conflict, time.Time{})
		if got.Variable != c.want || (outdated == c.file) != (c.want == "") || c.want == "" && (got.Accesses[0].Code != "" || got.Accesses[0].Locks != nil) {
			t.Errorf("%s: got %s at %q, and %q is outdated", name, summary(got), got.Accesses[0].Code, outdated)
		}
	}
}

func TestAFileThatWasEditedAfterTheLogIsOutdated(t *testing.T) {
	root := filepath.Join(testenv.NewRepo(t, map[string]string{"shop/go.mod": "module example.com/shop\n", "shop/shop.go": shop}).Dir, "shop")
	there, here := shopRace(shop), moved(shopRace(shop), "/ci/shop", root)
	expect := func(name string, conflict parsers.Conflict, logIsLater time.Duration, want string) {
		t.Helper()
		info, err := os.Stat(filepath.Join(root, "shop.go"))
		if err != nil {
			t.Fatal(err)
		}
		if got := New(Source{Root: root}).Outdated(t.Context(), conflict, info.ModTime().Add(logIsLater)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	expect("checked out for another machine's log", there, -time.Hour, "")
	expect("written since a log from here", here, -time.Hour, "shop.go")
	testenv.WriteFiles(t, root, map[string]string{"shop.go": strings.ReplaceAll(shop, "s.left", "s.sold")})
	expect("edited since another machine's log", there, -time.Hour, "shop.go")
	expect("edited before the log", here, time.Hour, "")
}
