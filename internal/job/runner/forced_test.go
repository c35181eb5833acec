package runner

import (
	"strconv"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

type poolTests struct{ schedule.Program }

func (poolTests) Name() string { return "pool" }

func TestAHuntLogsARaceOnceForEachPairOfLines(t *testing.T) {
	var log strings.Builder
	f := &forcedRuns{run: &run{}, log: &log, logged: map[string]bool{}}
	for _, line := range []int{10, 11, 10} {
		conflict := parsers.Conflict{Detector: parsers.GoRace, Kind: parsers.DataRace, Accesses: []parsers.Access{
			{Op: parsers.Write, Stack: []parsers.Frame{{Function: "pool.Reboot", File: "/m/pool.go", Line: line}}},
			{Op: parsers.Read, Stack: []parsers.Frame{{Function: "pool.work", File: "/m/pool.go", Line: line + 20}}},
		}}
		f.take(poolTests{}, triage.Plan{}, schedule.Result{Conflicts: []parsers.Conflict{conflict}, Reports: []string{"at " + strconv.Itoa(line)}})
	}
	if text := log.String(); strings.Count(text, "at 10") != 1 || strings.Count(text, "at 11") != 1 || len(f.sum.Forced) != 1 {
		t.Errorf("forced %v, and logged:\n%s", f.sum.Forced, text)
	}
}
