package ingest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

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

func TestARememberedRunHasTheVerdictOfItsLogs(t *testing.T) {
	d := newDesk(t)
	d.parsed.leastText = 0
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
	restarted := New(d.store, d.now)
	d.capacity.rereading = lanes{fullLimiter(), fullLimiter(), fullLimiter()}
	for _, run := range []triage.Run{d.send(triage.Origin{}, testenv.Zip(t, files)), d.run(job{races: []string{"Push", "Pop"}})} {
		want, err := restarted.Verdict(t.Context(), run)
		if err != nil || len(want.Findings) == 0 {
			t.Fatalf("%d findings, error %v", len(want.Findings), err)
		}
		if got, err := d.Verdict(t.Context(), run); err != nil || asJSON(t, got) != asJSON(t, want) {
			t.Errorf("run %s has another verdict, or the error %v", run.ID, err)
		}
	}
}

func TestTheRunThatWasUsedLongestAgoIsForgotten(t *testing.T) {
	d := newDesk(t)
	d.parsed.leastText = 0
	used := d.send(triage.Origin{}, testenv.RaceLog("Push"))
	d.parsed.room = d.parsed.size * 5 / 2
	unused := d.send(triage.Origin{}, testenv.RaceLog("Pop"))
	d.parsed.get(used.Logs)
	d.send(triage.Origin{}, testenv.RaceLog("Peek"))
	if d.parsed.get(used.Logs) == nil || d.parsed.get(unused.Logs) != nil {
		t.Fatal("the wrong run was forgotten")
	}
	if verdict, err := d.Verdict(t.Context(), unused); err != nil || verdict.RaceCount != 1 || d.parsed.get(unused.Logs) == nil {
		t.Errorf("%d races, error %v, or it is not remembered again", verdict.RaceCount, err)
	}
}
