package clusters_test

import (
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func hunted(commit int, schedules triage.Schedules) servicetest.Job {
	job := servicetest.At([]int{commit}, "Push")
	job.Record["schedules"] = schedules
	return job
}

func TestAClusterKeepsTheBestPlanOfItsOwnRuns(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	fingerprint := d.Cluster(d.Log(testenv.RaceLog("Push"))[0]).Fingerprints[0]
	endless := servicetest.Plan(fingerprint, 41, 20)
	endless.Pauses[0].HoldMS = triage.MaxHoldMS + 1
	for i, c := range []struct {
		plan  triage.Plan
		trust triage.Trust
		want  int
	}{
		{servicetest.Plan(fingerprint, 41, 20), triage.Fork, 0},
		{servicetest.Plan("v1-0123456789", 41, 20), triage.Own, 0},
		{servicetest.Plan(fingerprint, 41, 12), triage.Own, 12},
		{servicetest.Plan(fingerprint, 41, 3), triage.Own, 12},
		{endless, triage.Own, 12},
		{servicetest.Plan(fingerprint, 41, 20), triage.Relayed, 12},
		{servicetest.Plan(fingerprint, 41, 19), triage.Own, 19},
	} {
		d.Run(hunted(i+1, triage.Schedules{Runs: 9, Plans: []triage.Plan{c.plan}}).InPull(7, c.trust))
		if got := d.PlanOf(1).Rate.Hits; got != c.want {
			t.Errorf("after run %d the plan has %d hits, want %d", i, got, c.want)
		}
	}
	d.WantConsistent("with a plan")
}

func TestAPlanFollowsItsRaceThroughSplitsAndMerges(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Log(servicetest.RaceAt("Push", 41))
	other := d.Log(testenv.RaceLog("Pop"))[0]
	d.Log(servicetest.RaceAt("Push", 45))
	d.AddPlan(1, 41, 8)
	d.AddPlan(1, 45, 20)
	want := func(when string, hits map[triage.ID]int) {
		t.Helper()
		for id, hits := range hits {
			if got := d.PlanOf(id).Rate.Hits; got != hits {
				t.Errorf("%s, the plan of cluster %s has %d hits, want %d", when, id, got, hits)
			}
		}
		d.WantConsistent(when)
	}
	want("at first", map[triage.ID]int{1: 20, other: 0})
	part := d.SplitLatest(1, triage.ByLines).ID
	want("after the split", map[triage.ID]int{1: 8, part: 20})
	d.Decide(part, triage.Decision{Action: triage.Merge, Into: other})
	want("after the merge", map[triage.ID]int{1: 8, other: 20})
	d.Decide(part, triage.Decision{Action: triage.Undo})
	want("after the undo", map[triage.ID]int{other: 0, part: 20})
}

func TestForcedReportsAreNoPartOfTheNaturalRate(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	forced := triage.Schedules{Runs: 9, Forced: d.Cluster(d.Log(testenv.RaceLog("Push"))[0]).Fingerprints}
	want := func(when string, reports, runs int) {
		t.Helper()
		cluster := d.Cluster(1)
		d.Must(d.Track(func(tracker *clusters.Tracker) error {
			if rate := tracker.Rate(cluster); rate.Reports != reports || rate.Runs != runs || reports == 0 && rate.Luck != 1 {
				t.Errorf("%s, the rate is %+v, want %d of %d", when, rate, reports, runs)
			}
			return nil
		}))
	}
	d.Run(hunted(1, forced))
	want("after a forced report", 0, 1)
	d.Run(servicetest.At([]int{2}))
	d.Run(hunted(3, triage.Schedules{Runs: 9}))
	want("after a hunt whose own run reported it", 1, 3)
	d.Run(hunted(4, forced))
	want("after another forced report", 1, 4)
	d.Decide(d.Log(testenv.RaceLog("Pop"))[0], triage.Decision{Action: triage.Merge, Into: 1})
	want("when it is counted again", 1, 4)
	d.WantConsistent("with forced reports")
}
