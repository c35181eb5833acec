package verdicts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func asJSON(t *testing.T, verdict triage.Verdict) string {
	t.Helper()
	text, err := json.Marshal(verdict)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestACachedRunHasTheVerdictOfItsLogs(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Verdicts.RememberSmallRuns()
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(), "internal/server/demo/recorded/*/output.log"))
	if len(paths) == 0 {
		t.Fatal("there are no logs")
	}
	files := map[string]string{}
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprint(i, ".log")] = string(text)
	}
	restarted := verdicts.New(d.Store, d.Now)
	full := admit.NewLimiter("the test", 0, 0, 0)
	d.Verdicts.Rereading = admit.Lanes{Small: full, Medium: full, Large: full}
	for _, run := range []triage.Run{d.Send(triage.Origin{}, testenv.Zip(t, files)), d.Run(servicetest.Job{Races: []string{"Push", "Pop"}})} {
		want, err := restarted.OfRun(t.Context(), run)
		if err != nil || len(want.Findings) == 0 {
			t.Fatalf("%d findings, error %v", len(want.Findings), err)
		}
		if got, err := d.Verdicts.OfRun(t.Context(), run); err != nil || asJSON(t, got) != asJSON(t, want) {
			t.Errorf("run %s has another verdict, or the error %v", run.ID, err)
		}
	}
}

func TestTheLeastRecentlyUsedRunIsEvicted(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Verdicts.RememberSmallRuns()
	used := d.Send(triage.Origin{}, testenv.RaceLog("Push"))
	d.Verdicts.LimitMemory(2.5)
	unused := d.Send(triage.Origin{}, testenv.RaceLog("Pop"))
	d.Verdicts.Remembers(used)
	d.Send(triage.Origin{}, testenv.RaceLog("Peek"))
	if !d.Verdicts.Remembers(used) || d.Verdicts.Remembers(unused) {
		t.Fatal("the wrong run was forgotten")
	}
	if verdict, err := d.Verdicts.OfRun(t.Context(), unused); err != nil || verdict.RaceCount != 1 || !d.Verdicts.Remembers(unused) {
		t.Errorf("%d races, error %v, or it is not remembered again", verdict.RaceCount, err)
	}
}
