package ingest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// inTinySteps ends each transaction as early as it can be, and gives a context that ends after some of them.
func inTinySteps(t *testing.T, steps int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(func() { stepBudget = clusters.Step; cancel() })
	stepBudget = func() clusters.Budget {
		if steps--; steps == 0 {
			cancel()
		}
		return func() bool { return true }
	}
	return ctx
}

func quickDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.store.SkipSyncs()
	return d
}

func (d *desk) wantConsistent(when string) {
	d.t.Helper()
	if report, err := d.store.Check(d.t.Context()); err != nil || !report.Consistent {
		d.t.Fatalf("%s: %v\n%s", when, err, strings.Join(report.Problems, "\n"))
	}
}

// restart forgets all that is not stored, and finishes what was cut off.
func (d *desk) restart() {
	d.t.Helper()
	d.Pipeline = New(d.store, time.Now)
	if err := d.Resume(d.t.Context()); err != nil {
		d.t.Fatal(err)
	}
	if left := read(d, func(tx *store.Tx) (bool, error) {
		return tx.IsReindexing(d.project) || len(tx.RecountingClusters()) > 0, nil
	}); left {
		d.t.Fatal("work is left after Resume")
	}
}

func (d *desk) wantClustersOf(model *desk, when string) {
	d.t.Helper()
	if diff := cmp.Diff(model.clusters(), d.clusters(), cmpopts.IgnoreTypes(time.Time{}), cmpopts.EquateEmpty()); diff != "" {
		d.t.Fatalf("%s, the clusters differ from those of one transaction:\n%s", when, diff)
	}
}

func TestRegroupingThatIsCutOffEndsAsOneTransactionWould(t *testing.T) {
	testenv.SkipIfShort(t, "starts over for each point of failure")
	for seed := range uint64(3) {
		model, d, random, cutOff := quickDesk(t), quickDesk(t), rand.New(rand.NewPCG(seed, 1)), 0
		for step := range 100 {
			if step < 10 || random.IntN(3) == 0 {
				origin, log := triage.Origin{RunID: fmt.Sprint(step), Branch: "main"}, randomReport(random)+randomReport(random)
				model.send(origin, log)
				d.send(origin, log)
				continue
			}
			pick := func() triage.ID { return triage.ID(1 + random.IntN(int(model.clusters()[0].ID))) }
			id, split := pick(), triage.Decision{Action: triage.Split, SplitBy: triage.ByLines}
			if groups := model.groups(id, split.SplitBy); len(groups) > 0 {
				split.Keys = []string{groups[random.IntN(len(groups))].Key}
			}
			decision := []triage.Decision{split, {Action: triage.Merge, Into: pick()}, {Action: triage.Undo}}[random.IntN(3)]
			apply := func(tracker *clusters.Tracker) ([]triage.ID, error) {
				cluster, err := tracker.Apply(id, decision, "on call")
				return []triage.ID{cluster.ID}, err
			}
			want := model.track(func(tracker *clusters.Tracker) error { _, err := apply(tracker); return err })
			_, err := d.Decide(inTinySteps(t, 1+random.IntN(12)), d.project, apply)
			if errors.Is(err, context.Canceled) {
				err, cutOff = nil, cutOff+1
			}
			when := fmt.Sprintf("seed %d, step %d, %s", seed, step, decision.Action)
			if fmt.Sprint(err) != fmt.Sprint(want) {
				t.Fatalf("%s: error %v, want %v", when, err, want)
			}
			if err == nil {
				d.wantConsistent(when)
			}
			// Otherwise the next uploads and decisions meet the unfinished work.
			if random.IntN(4) == 0 {
				d.restart()
				d.wantClustersOf(model, when)
			}
		}
		if cutOff < 5 {
			t.Errorf("seed %d cut off only %d decisions", seed, cutOff)
		}
	}
}

func TestARuleThatChangesDuringAMergeReachesEveryRun(t *testing.T) {
	d := quickDesk(t)
	d.log(testenv.RaceLog("Push"))
	for n := range 5 {
		d.run(job{Origin: triage.Origin{Commit: hashOf(n)}, races: []string{"Pop"}})
	}
	_, err := d.Decide(inTinySteps(t, 1), d.project, func(tracker *clusters.Tracker) ([]triage.ID, error) {
		return tracker.ApplyAll([]triage.ID{1, 2}, triage.Decision{Action: triage.Merge}, "on call")
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the merge was not cut off: %v", err)
	}
	d.suppress(1)
	d.restart()
	d.settleAll()
	if passed := read(d, func(tx *store.Tx) (int, error) { return tx.RunCount(d.project, triage.Passed), nil }); passed != 5 {
		t.Errorf("%d runs follow the rule, want 5", passed)
	}
}

func TestAReindexThatIsCutOffEndsAsOneThatIsNot(t *testing.T) {
	testenv.SkipIfShort(t, "starts over for each point of failure")
	prepare := func() *desk {
		d := quickDesk(t)
		underFingerprints(func(frame parsers.Frame) string { return triage.ID(frame.Line).String() }, func() {
			for _, log := range []string{raceAt("Push", 41), raceAt("Pop", 41), raceAt("Grow", 50), raceAt("Grow", 51), raceAt("Peek", 60)} {
				d.log(log)
			}
		})
		d.decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
		d.suppress(2)
		d.suppress(4)
		return d
	}
	approved := func(d *desk) (all [][]string) {
		return read(d, func(tx *store.Tx) ([][]string, error) {
			rules, err := tx.AllRules(d.project, false)
			for _, rule := range rules {
				all = append(all, rule.Fingerprints)
			}
			return all, err
		})
	}
	model := prepare()
	model.reindex()
	model.settleAll()
	for steps := 1; ; steps++ {
		d, when := prepare(), fmt.Sprintf("after %d steps", steps)
		_, err := d.Reindex(inTinySteps(t, steps), d.project)
		if err == nil && steps > 10 {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: %v", when, err)
		}
		d.wantConsistent(when)
		err = d.track(func(tracker *clusters.Tracker) error {
			_, err := tracker.Apply(2, triage.Decision{Action: triage.Merge, Into: 1}, "on call")
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "a reindex of acme/shop is under way") {
			t.Errorf("%s, a merge gave %v", when, err)
		}
		d.restart()
		d.settleAll()
		d.wantClustersOf(model, when)
		if diff := cmp.Diff(approved(model), approved(d)); diff != "" {
			t.Errorf("%s, the rules differ:\n%s", when, diff)
		}
	}
}

func TestAReindexHoldsMovedReportsAgainstAFix(t *testing.T) {
	d := quickDesk(t)
	underFingerprints(functionOf, func() { d.log(testenv.RaceLog("Push")) })
	d.decide(1, triage.Decision{Action: triage.MarkFixed, Commit: hashOf(3)})
	// Too many follow the report from the fixed commit for it to be among the recent ones.
	for n := range 60 {
		d.send(triage.Origin{Commit: hashOf(3 + min(n, 1)), RunID: fmt.Sprint(n)}, testenv.RaceLog("Push"))
	}
	inTinySteps(t, 0)
	d.reindex()
	d.expect(1, triage.ClusterRegressed, "after the reindex")
}

func TestABulkMergeAllocatesInProportionToItsClusters(t *testing.T) {
	allocations := func(count int) float64 {
		d := quickDesk(t)
		var ids []triage.ID
		for n := range count {
			ids = append(ids, d.log(testenv.RaceLog(fmt.Sprint("Push", n)))...)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		merged, err := d.Decide(t.Context(), d.project, func(tracker *clusters.Tracker) ([]triage.ID, error) {
			return tracker.ApplyAll(ids, triage.Decision{Action: triage.Merge}, "on call")
		})
		if runtime.ReadMemStats(&after); err != nil || len(merged) != 1 || merged[0].Occurrences != count {
			t.Fatalf("the merge gave %+v, %v", merged, err)
		}
		return float64(after.Mallocs - before.Mallocs)
	}
	if ratio := allocations(200) / allocations(20); ratio > 15 {
		t.Errorf("ten times the clusters take %.1f times the allocations", ratio)
	}
}
