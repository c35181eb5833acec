package clusters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestOnlyACommitThatContainsTheFixReopensACluster(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push"))
	d.Run(servicetest.At([]int{3, 2, 1}))
	err := d.Track(func(t *clusters.Tracker) error {
		_, err := t.Apply(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(1)}, "on call")
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "run 1 reported it") {
		t.Errorf("a fix from before a report gave %v", err)
	}
	d.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(3)[:7]})

	d.Run(servicetest.At([]int{20, 2}, "Push").InPull(7, triage.Own))
	if fix := d.WantState(1, triage.ClusterFixed, "after an older branch").Fix; fix.Older != 1 || len(fix.Unplaced) != 0 {
		t.Errorf("the older branch left %+v", fix)
	}
	d.Run(servicetest.At([]int{30, 3}, "Push").InPull(8, triage.Fork))
	d.WantState(1, triage.ClusterFixed, "after a fork")

	d.Run(servicetest.At([]int{6, 5}, "Push"))
	if fix := d.WantState(1, triage.ClusterFixed, "after a shallow clone").Fix; len(fix.Unplaced) != 1 {
		t.Errorf("the shallow clone left %+v", fix)
	}
	d.Run(servicetest.At([]int{5, 4, 3}))
	if got := d.WantState(1, triage.ClusterRegressed, "once the gap is closed").Fix.Regression.Commit; got != servicetest.Hash(6) {
		t.Errorf("it regressed at %s", got)
	}
}

func TestAReportFiledDuringAMergeIsHeldAgainstTheFixAfterUndo(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push"))
	d.Run(servicetest.At([]int{3, 2}, "Pop"))
	d.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(3)})
	d.Decide(1, triage.Decision{Action: triage.Merge, Into: 2})
	d.Run(servicetest.At([]int{9, 8}, "Push"))
	d.Decide(1, triage.Decision{Action: triage.Undo})
	if fix := d.WantState(1, triage.ClusterFixed, "after the undo").Fix; len(fix.Unplaced) != 1 || fix.Unplaced[0].Commit != servicetest.Hash(9) {
		t.Errorf("the report of unknown ancestry left %+v", fix)
	}
}

func TestAProofCountsOnceItsCommitIsOnTheDefaultBranch(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push", "Pop"))
	for id, commit := range map[triage.ID]int{1: 10, 2: 20} {
		proof := storetest.AddProof(t, d.Store, d.Project, servicetest.Hash(commit))
		if err := d.Track(func(t *clusters.Tracker) error { return t.Verify(id, proof, servicetest.Hash(commit), "ci") }); err != nil {
			t.Fatal(err)
		}
	}
	d.Run(servicetest.At([]int{10, 2}).InPull(7, triage.Own))
	d.Run(servicetest.At([]int{3, 2}))
	forged := servicetest.At([]int{4, 10})
	forged.Trust = triage.Fork
	d.Run(forged)
	d.WantState(1, triage.ClusterFixProposed, "before the merge")

	d.Run(servicetest.At([]int{11, 10}))
	if fix := d.WantState(1, triage.ClusterFixed, "after the merge").Fix; fix.Proof == 0 {
		t.Errorf("the fix is %+v", fix)
	}
	if follower := d.WantState(2, triage.ClusterFixProposed, "after another's merge"); follower.Follows != 0 {
		t.Error("an open cluster is hidden under a fixed one")
	}
	if err := d.Track(func(t *clusters.Tracker) error { return t.Merged([]string{servicetest.Hash(20)}, servicetest.Hash(12)) }); err != nil {
		t.Fatal(err)
	}
	d.WantState(2, triage.ClusterFixed, "after a squash")
	d.Run(servicetest.At([]int{13, 12}, "Pop"))
	d.WantState(2, triage.ClusterRegressed, "after a child of the squash")
}

func TestTheRateCountsOnlyComparableRuns(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{1}))
	d.Run(servicetest.At([]int{50}, "Push").InPull(7, triage.Own))
	if cluster := d.Cluster(1); !cluster.PullRequestOnly || cluster.Blocked != 1 {
		t.Errorf("after a pull request: %+v", cluster.Seen)
	}
	d.Run(servicetest.At([]int{2}, "Push"))
	before := d.Cluster(1)
	for commit := range 3 {
		d.Run(servicetest.At([]int{10 + commit}))
	}
	d.Run(servicetest.At([]int{60}).InPull(8, triage.Own))
	for i, other := range []map[string]any{
		{"test_target": "./cart"}, {"detector": "tsan"}, {"ending": "timed-out"}, {"command": []string{"go", "test", "-run", "TestOther"}},
	} {
		d.Run(servicetest.Job{Origin: servicetest.At([]int{20 + i}).Origin, Record: other})
	}
	cluster := d.WantState(1, triage.ClusterNew, "after clean runs")
	if diff := cmp.Diff(before, cluster); diff != "" || cluster.PullRequestOnly {
		t.Errorf("clean runs touched the cluster, or it is still kept apart: %s", diff)
	}
	rate := servicetest.Read(d, func(tx *store.Tx) (triage.Rate, error) {
		return clusters.Open(tx, d.Project, time.Now()).Rate(cluster), nil
	})
	if want := (triage.Rate{Reports: 1, Runs: 4, CleanBefore: 1, CleanSince: 3, Luck: 27.0 / 64}); rate != want {
		t.Errorf("rate = %+v, want %+v", rate, want)
	}
}

func TestMergesAndSplitsHoldAndUndoExactly(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Log(testenv.RaceLog("Push", "Pop", "Peek"))
	d.Log(servicetest.RaceAt("Push", 45))
	d.Log(testenv.RaceLog("Pop"))
	before := d.AllClusters()
	if d.Cluster(2).Follows != 0 || d.Cluster(3).Follows != 1 {
		t.Errorf("folded wrongly: %+v", before)
	}

	if whole := d.Decide(1, triage.Decision{Action: triage.Merge, Into: 2}); whole.Occurrences != 3 || len(d.AllClusters()) != 2 || d.Cluster(3).Follows != 2 {
		t.Errorf("after the merge: %+v", d.AllClusters())
	}
	d.Decide(1, triage.Decision{Action: triage.Undo})
	part := d.SplitLatest(1, triage.ByLines)
	if part.Occurrences != 1 || part.Location != "queue/ring.go:45" || d.Cluster(1).Occurrences != 1 {
		t.Errorf("after the split: %+v", d.AllClusters())
	}
	d.Decide(part.ID, triage.Decision{Action: triage.Undo})
	after := d.AllClusters()
	after[2].Workings.Rejoined = nil
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("undoing changed the clusters: %s", diff)
	}

	part = d.SplitLatest(1, triage.ByLines)
	d.Decide(1, triage.Decision{Action: triage.Merge, Into: 2})
	otherCaller := strings.Replace(servicetest.RaceAt("Push", 45), "+0x44\n", "+0x44\n  example.com/shop/queue.Drain()\n      /build/shop/queue/drain.go:9 +0x1\n", 1)
	if got, want := d.Log(otherCaller+servicetest.RaceAt("Push", 41)), []triage.ID{part.ID, 2}; !slices.Equal(got, want) {
		t.Errorf("a later upload went to %v, want %v", got, want)
	}
	byPath := d.SplitLatest(part.ID, triage.ByPath)
	if got, want := d.Log(otherCaller+servicetest.RaceAt("Push", 45)), []triage.ID{byPath.ID, part.ID}; !slices.Equal(got, want) {
		t.Errorf("after a split by path an upload went to %v, want %v", got, want)
	}
}

func TestASplitFollowsLinesThatMove(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	send := func(line int, code string) triage.ID {
		source := triage.Source{
			{File: "queue/ring.go", Line: line, Start: line, Text: code}, {File: "queue/ring.go", Line: 60, Start: 60, Text: "return r.n"},
		}
		run := d.Send(triage.Origin{}, testenv.Zip(t, map[string]string{
			"output.log": servicetest.RaceAt("Push", line), "record.json": testenv.ScriptRecord(map[string]any{"repository": triage.RepositoryFacts{Source: source}}),
		}))
		return servicetest.Read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) })[0].Cluster
	}
	send(41, "r.head++")
	send(42, "r.tail++")
	part := d.SplitLatest(1, triage.ByLines)
	if head, tail := send(42, "r.head++"), send(43, "\tr.tail++"); head != 1 || tail != part.ID {
		t.Errorf("one line further down, they went to %s and %s", head, tail)
	}
}

func TestOwnersFollowTheDefaultBranchUnlessAssigned(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	with := func(j servicetest.Job, text string) {
		j.Record = map[string]any{"repository": triage.RepositoryFacts{Codeowners: &text}}
		d.Run(j)
	}
	with(servicetest.At([]int{1}, "Push", "Pop"), "/queue/ @acme/old")
	d.Decide(2, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/oncall"}})
	with(servicetest.At([]int{2}), "/queue/ @acme/new")
	with(servicetest.At([]int{3}).InPull(7, triage.Own), "* @acme/proposed")
	with(servicetest.At([]int{1}), "/queue/ @acme/old")
	if got := fmt.Sprint(d.Cluster(1).Owners, d.Cluster(2).Owners, d.Decide(2, triage.Decision{Action: triage.Assign}).Owners); got != "[@acme/new] [@acme/oncall] [@acme/new]" {
		t.Errorf("owners = %s", got)
	}
}

func TestAMergeWidensNoRule(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Log(testenv.RaceLog("Push", "Pop"))
	d.Suppress(1)
	d.Decide(2, triage.Decision{Action: triage.Merge, Into: 1})
	d.Log(testenv.RaceLog("Push"))
	d.WantState(1, triage.ClusterNew, "with one of two fingerprints excused")
	d.Decide(2, triage.Decision{Action: triage.Undo})
	d.WantState(1, triage.ClusterSuppressed, "after the undo")
}
