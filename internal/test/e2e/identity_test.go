package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// specFiles has specs as Ginkgo does: closures outside any function. $SPEC names the one to run.
var specFiles = map[string]string{
	".gitignore": "/out*\n",
	"go.mod":     "module example.com/shop\n\ngo 1.25\n",
	"Makefile":   "test:\n\tgo test -race .\n\techo done\n",
	"suite_test.go": `package shop

import (
	"os"
	"runtime"
	"testing"
)

var specs = map[string]func(){}

func It(text string, body func()) bool { specs[text] = body; return true }

func TestSuite(t *testing.T) { specs[os.Getenv("SPEC")]() }

//go:noinline
func twice(f func()) {
	turn := make(chan int, 1)
	go func() { f(); turn <- 1 }()
	for len(turn) == 0 {
		runtime.Gosched()
	}
	f()
}
`,
	"till_test.go": `package shop

var coins, notes int

var _ = It("pays", func() {
	twice(func() {
		coins = 1
	})
})

var _ = It("refunds", func() {
	twice(func() {
		coins = 2
	})
})
`,
}

func TestARuleIsForOneSpecAndOneVariable(t *testing.T) {
	repo, server := testenv.NewRepo(t, specFiles), testenv.StartServer(t)
	spec := func(name string, env ...string) testenv.Command {
		return testenv.Command{Dir: repo.Dir, Env: append([]string{"GORACE=atexit_sleep_ms=0", "SPEC=" + name}, env...)}
	}
	edit := func(from, to string) {
		testenv.WriteFiles(t, repo.Dir, map[string]string{"till_test.go": strings.Replace(specFiles["till_test.go"], from, to, 1)})
	}
	const run, shop = "run --suppressions racedesk.supp --out ", " --project acme/shop "
	admin := spec("", server.Env()...)

	printed := expectCLI(t, spec("pays"), "run --out out -- go test -race .", 1, "# variable: coins").Stdout
	expectCLI(t, admin, "suppressions adopt --yes --owner @acme/till out", 0)
	adopted, err := os.ReadFile(filepath.Join(repo.Dir, "racedesk.supp"))
	if aim := regexp.MustCompile(`(?s)# remove-when:.*`).Find(adopted); err != nil || aim == nil || !strings.Contains(printed, string(aim)) {
		t.Errorf("%v: adopt wrote\n%s\nand run printed\n%s", err, adopted, printed)
	}
	expectCLI(t, admin, "upload --branch main"+shop+"out", 1)
	expectCLI(t, admin, "suppressions adopt --yes --owner @acme/till"+shop, 0)
	expectCLI(t, admin, "suppressions export"+shop, 0, "# variable: coins")
	expectCLI(t, spec("refunds"), run+"out-other -- go test -race .", 1)

	// The compiler now gives each closure the number of the one below it.
	edit("var _ =", "var _ = It(\"opens\", func() { twice(func() {}) })\n\nvar _ =")
	expectCLI(t, spec("pays"), run+"out-moved -- make", 0)
	expectCLI(t, admin, "upload --branch main --job moved"+shop+"out-moved", 0)

	edit("coins = 1\n", "coins = 1\n\t\tnotes = 1\n")
	expectCLI(t, spec("pays", "GORACE=atexit_sleep_ms=0 suppressions=racedesk.supp"), "run --out out-native -- go test -race .", 1, "this race is on notes")
	expectCLI(t, spec("pays"), "run --out out-hidden -- env GORACE=suppressions=racedesk.supp go test -race .", 3, "cannot tell the races")
	expectCLI(t, spec("pays"), "run --out out-second -- go test -race .", 1)
	expectCLI(t, admin, "upload --branch main --job second"+shop+"out-second", 1, "this race is on notes")
	expectCLI(t, admin, "suppressions review --fail-on drifting"+shop, 1)
	widen := strings.NewReader(`{"action": "widen", "revision": 1, "why": "also old", "clusters": ["1"]}`)
	if status, answer := server.Do(t, http.MethodPost, "/api/v1/suppressions/1/changes", widen); status != http.StatusOK {
		t.Fatalf("widening: %d %s", status, answer)
	}
	expectCLI(t, admin, "upload --branch main --job second"+shop+"out-second", 0)
}
