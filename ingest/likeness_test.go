package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

func TestRerunsOfACommitAreReadOnceAndHideNoReport(t *testing.T) {
	st := storetest.Open(t, t.TempDir())
	pipeline := New(st, time.Now)
	for n := range 12 {
		origin, function := triage.Origin{Commit: "3f9d0b2", Branch: "main", Job: "go", RunID: fmt.Sprint(n)}, "Push"
		switch n + 1 {
		case 6:
			function = "Rare"
		case 9:
			origin.Job = "other"
		}
		upload := Upload{Project: "acme/shop", Origin: origin, Body: strings.NewReader(testenv.RaceLog(function))}
		if _, _, err := pipeline.Ingest(t.Context(), upload); err != nil {
			t.Fatal(err)
		}
	}
	var read []triage.ID
	baseline, err := store.Read(st, func(tx *store.Tx) (triage.Baseline, error) {
		project, err := tx.Project("acme/shop")
		if err != nil {
			return triage.Baseline{}, err
		}
		for run, err := range tx.DistinctCommitRuns(project, "3f9d0b2") {
			if err != nil {
				return triage.Baseline{}, err
			}
			read = append(read, run.ID)
		}
		return Baseline(tx, project, BaselineQuery{Job: "go"})
	})
	if err != nil || len(baseline.Fingerprints) != 2 || !slices.Equal(read, []triage.ID{1, 2, 6, 9}) {
		t.Errorf("the runs read are %v, and the baseline is %+v, %v", read, baseline, err)
	}
}

func TestRunsThatReindexTellsApartAreAllRead(t *testing.T) {
	d := newDesk(t)
	underFingerprints(func(parsers.Frame) string { return "all" }, func() {
		for _, function := range []string{"Push", "Pop", "Peek"} {
			origin := triage.Origin{Commit: "3f9d0b2", Branch: "main", Job: "go"}
			upload := Upload{Project: d.project.Name, Origin: origin, Body: strings.NewReader(testenv.RaceLog(function))}
			if _, _, err := d.Ingest(t.Context(), upload); err != nil {
				t.Fatal(err)
			}
		}
	})
	d.reindex()
	baseline, err := store.Read(d.store, func(tx *store.Tx) (triage.Baseline, error) { return Baseline(tx, d.project, BaselineQuery{Job: "go"}) })
	if err != nil || len(baseline.Fingerprints) != 3 {
		t.Errorf("the baseline is %+v, %v", baseline, err)
	}
}
