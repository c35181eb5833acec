package clusters_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestABulkUndoAllocatesInProportionToItsClusters(t *testing.T) {
	allocations := func(count int) float64 {
		d := servicetest.New(t, ingest.New)
		var ids []triage.ID
		for n := range count {
			ids = append(ids, d.Log(testenv.RaceLog(fmt.Sprint("Push", n)))...)
		}
		if _, err := d.Clusters.ApplyAll(t.Context(), d.Project, ids, triage.Decision{Action: triage.Merge}, "on call"); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		parts, err := d.Clusters.ApplyAll(t.Context(), d.Project, ids[1:], triage.Decision{Action: triage.Undo}, "on call")
		if runtime.ReadMemStats(&after); err != nil || len(parts) != count-1 {
			t.Fatalf("the undo gave %d clusters, %v", len(parts), err)
		}
		for _, part := range parts {
			if part.Occurrences != 1 || len(part.Fingerprints) != 1 {
				t.Fatalf("the undo left %+v", part)
			}
		}
		d.WantConsistent("after the undo")
		return float64(after.Mallocs - before.Mallocs)
	}
	ratio := allocations(200) / allocations(20)
	if t.Logf("ten times the clusters take %.1f times the allocations", ratio); ratio > 15 {
		t.Fail()
	}
}

func TestABulkUndoEndsAsOneUndoAfterAnother(t *testing.T) {
	for seed := range uint64(6) {
		model, d, random := servicetest.New(t, ingest.New), servicetest.New(t, ingest.New), rand.New(rand.NewPCG(seed, 2))
		for step := range 12 {
			origin, log := triage.Origin{RunID: fmt.Sprint(step), Branch: "main"}, servicetest.RandomReport(random)+servicetest.RandomReport(random)
			model.Send(origin, log)
			d.Send(origin, log)
		}
		apply := func(desk *servicetest.Desk, id triage.ID, decision triage.Decision) (next triage.Cluster, err error) {
			err = desk.Track(func(tracker *clusters.Tracker) (err error) {
				next, err = tracker.Apply(id, decision, "on call")
				return err
			})
			return next, err
		}
		// Even seeds merge and odd ones split, also what was merged or split before.
		var ids []triage.ID
		for range 8 {
			all := model.AllClusters()
			id := all[random.IntN(len(all))].ID
			decision := triage.Decision{Action: triage.Merge, Into: all[random.IntN(len(all))].ID}
			if seed%2 == 1 {
				decision = triage.Decision{Action: triage.Split, SplitBy: triage.ByLines, Keys: []string{model.Groups(id, triage.ByLines)[0].Key}}
			}
			next, err := apply(model, id, decision)
			if _, other := apply(d, id, decision); err != nil || other != nil {
				continue
			}
			if seed%2 == 1 {
				id = next.ID
			}
			ids = append(ids, id)
		}
		for _, id := range ids {
			if _, err := apply(model, id, triage.Decision{Action: triage.Undo}); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := d.Clusters.ApplyAll(t.Context(), d.Project, ids, triage.Decision{Action: triage.Undo}, "on call"); err != nil || len(ids) < 2 {
			t.Fatalf("seed %d, undoing %v: %v", seed, ids, err)
		}
		d.WantConsistent(fmt.Sprint("seed ", seed))
		d.WantClustersOf(model, fmt.Sprint("seed ", seed))
	}
}
