package triage_test

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

func TestLocateGivesOwnCodeRelativeToTheRoot(t *testing.T) {
	const library = "bytes.(*Buffer).Write@/go/src/bytes/buffer.go < x.dev/lru.Add@/w/till/vendor/x.dev/lru/lru.go < "
	known := triage.Checkout{Root: "/w/till", Workdir: "native", Modules: map[string]string{"a.dev/till": "", "a.dev/till/v2": "next"}}
	guessed := triage.Checkout{Name: "till"}
	for _, c := range []struct {
		checkout    triage.Checkout
		stack, want string
	}{
		{known, library + "a.dev/till/q.F@/w/till/q/ring.go", "q/ring.go"},
		{known, "b.dev/o.F@/w/till-tools/o.go < a.dev/till/q.F@/w/till/q/ring.go", "q/ring.go"},
		{known, "a.dev/till/q.F@a.dev/till/q/ring.go", "q/ring.go"},
		{known, "a.dev/till/v2/q.F@a.dev/till/v2/q/ring.go", "next/q/ring.go"},
		{known, "f@./src/../a.c", "native/a.c"},
		{known, "sync/atomic.AddInt64@/go/src/runtime/race_amd64.s started by a.dev/till/q.F@/w/till/q/ring.go", "q/ring.go"},
		{known, "b.dev/o.F@/elsewhere/o.go", "/elsewhere/o.go"},
		{triage.Checkout{Root: `D:\a\till`}, `f@D:\a\till\src\a.c`, "src/a.c"},
		{guessed, "a.dev/till/q.F@/builds/7/q/ring.go", "q/ring.go"},
		{guessed, "a.dev/till/q.F@a.dev/till/q/ring.go", "q/ring.go"},
		{guessed, "f@/home/runner/work/till/till/src/a.c", "src/a.c"},
		{guessed, "f@/builds/7/src/a.c", "/builds/7/src/a.c"},
	} {
		got := c.checkout.Locate(conflictOf(parsers.TSan, parsers.DataRace, c.stack))
		if !strings.HasPrefix(got, c.want+":") {
			t.Errorf("%s: got %q, want %s", c.stack, got, c.want)
		}
	}
}
