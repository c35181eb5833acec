package clusters_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestRegroupingThatIsCutOffEndsAsOneTransactionWould(t *testing.T) {
	testenv.SkipIfShort(t, "starts over for each point of failure")
	for seed := range uint64(3) {
		model, d, random, cutOff := servicetest.New(t, ingest.New), servicetest.New(t, ingest.New), rand.New(rand.NewPCG(seed, 1)), 0
		for step := range 100 {
			if step < 10 || random.IntN(3) == 0 {
				origin, log := triage.Origin{RunID: fmt.Sprint(step), Branch: "main"}, servicetest.RandomReport(random)+servicetest.RandomReport(random)
				model.Send(origin, log)
				d.Send(origin, log)
				continue
			}
			pick := func() triage.ID { return triage.ID(1 + random.IntN(int(model.AllClusters()[0].ID))) }
			id, split := pick(), triage.Decision{Action: triage.Split, SplitBy: triage.ByLines}
			if groups := model.Groups(id, split.SplitBy); len(groups) > 0 {
				split.Keys = []string{groups[random.IntN(len(groups))].Key}
			}
			decision := []triage.Decision{split, {Action: triage.Merge, Into: pick()}, {Action: triage.Undo}}[random.IntN(3)]
			want := model.Track(func(tracker *clusters.Tracker) error { _, err := tracker.Apply(id, decision, "on call"); return err })
			_, err := d.Clusters.Apply(d.InTinySteps(1+random.IntN(12)), d.Project, id, decision, "on call")
			if errors.Is(err, context.Canceled) {
				err, cutOff = nil, cutOff+1
			}
			when := fmt.Sprintf("seed %d, step %d, %s", seed, step, decision.Action)
			if fmt.Sprint(err) != fmt.Sprint(want) {
				t.Fatalf("%s: error %v, want %v", when, err, want)
			}
			if err == nil {
				d.WantConsistent(when)
			}
			// Otherwise the next uploads and decisions meet the unfinished work.
			if random.IntN(4) == 0 {
				d.Restart()
				d.WantClustersOf(model, when)
			}
		}
		if cutOff < 5 {
			t.Errorf("seed %d cut off only %d decisions", seed, cutOff)
		}
	}
}

func TestARuleThatChangesDuringAMergeReachesEveryRun(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Log(testenv.RaceLog("Push"))
	for n := range 5 {
		d.Run(servicetest.Job{Origin: triage.Origin{Commit: servicetest.Hash(n)}, Races: []string{"Pop"}})
	}
	_, err := d.Clusters.ApplyAll(d.InTinySteps(1), d.Project, []triage.ID{1, 2}, triage.Decision{Action: triage.Merge}, "on call")
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the merge was not cut off: %v", err)
	}
	d.Suppress(1)
	d.Restart()
	d.ReevaluateAll()
	if passed := servicetest.Read(d, func(tx *store.Tx) (int, error) { return tx.RunCount(d.Project, triage.Passed), nil }); passed != 5 {
		t.Errorf("%d runs follow the rule, want 5", passed)
	}
}

func TestABulkMergeAllocatesInProportionToItsClusters(t *testing.T) {
	allocations := func(count int) float64 {
		d := servicetest.New(t, ingest.New)
		var ids []triage.ID
		for n := range count {
			ids = append(ids, d.Log(testenv.RaceLog(fmt.Sprint("Push", n)))...)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		merged, err := d.Clusters.ApplyAll(t.Context(), d.Project, ids, triage.Decision{Action: triage.Merge}, "on call")
		if runtime.ReadMemStats(&after); err != nil || len(merged) != 1 || merged[0].Occurrences != count {
			t.Fatalf("the merge gave %+v, %v", merged, err)
		}
		return float64(after.Mallocs - before.Mallocs)
	}
	if ratio := allocations(200) / allocations(20); ratio > 15 {
		t.Errorf("ten times the clusters take %.1f times the allocations", ratio)
	}
}
