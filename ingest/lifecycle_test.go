package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func hashOf(n int) string { return strings.Repeat(fmt.Sprintf("%04x", n), 10) }

// at is a job of the default branch on the first of a line of commits, each the child of the next.
// The last one's parents are unknown.
func at(line []int, races ...string) job {
	ancestry := triage.Ancestry{}
	for i, commit := range line[:len(line)-1] {
		ancestry[hashOf(commit)] = []string{hashOf(line[i+1])}
	}
	return job{
		Origin: triage.Origin{Commit: hashOf(line[0]), Branch: "main"}, races: races,
		record: map[string]any{"repository": triage.RepositoryFacts{Ancestry: ancestry}},
	}
}

func (j job) in(pr int, trust triage.Trust) job {
	j.PR, j.Branch, j.Trust = pr, "topic", trust
	return j
}

func (d *desk) track(do func(*clusters.Tracker) error) error {
	return d.store.Update(func(tx *store.Tx) error { return do(clusters.Open(tx, d.project, time.Now())) })
}

func (d *desk) decide(id triage.ID, decision triage.Decision) (cluster triage.Cluster) {
	d.t.Helper()
	err := d.track(func(t *clusters.Tracker) (err error) {
		cluster, err = t.Apply(id, decision, "on call")
		return err
	})
	if err != nil {
		d.t.Fatalf("%s: %v", decision.Action, err)
	}
	return cluster
}

func (d *desk) cluster(id triage.ID) triage.Cluster {
	return read(d, func(tx *store.Tx) (triage.Cluster, error) { return tx.Cluster(id) })
}

func (d *desk) expect(id triage.ID, state triage.ClusterState, when string) triage.Cluster {
	d.t.Helper()
	cluster := d.cluster(id)
	if cluster.State != state {
		d.t.Fatalf("%s, cluster %s is %s, want %s", when, id, cluster.State, state)
	}
	return cluster
}

func (d *desk) groups(id triage.ID, by triage.SplitBy) []triage.VariantGroup {
	cluster := d.cluster(id)
	return read(d, func(tx *store.Tx) ([]triage.VariantGroup, error) {
		variants, err := clusters.Open(tx, d.project, time.Now()).Variants(cluster)
		return triage.GroupVariants(variants, by), err
	})
}

// splitLatest splits off the line pair or call path that was seen last.
func (d *desk) splitLatest(id triage.ID, by triage.SplitBy) triage.Cluster {
	d.t.Helper()
	return d.decide(id, triage.Decision{Action: triage.Split, SplitBy: by, Keys: []string{d.groups(id, by)[0].Key}})
}

// log uploads a bare log of the default branch, and returns the clusters that it went to.
func (d *desk) log(text string) (ids []triage.ID) {
	d.t.Helper()
	run := d.send(triage.Origin{Branch: "main", RunID: fmt.Sprint(d.runCount())}, text)
	for _, occurrence := range read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) }) {
		ids = append(ids, occurrence.Cluster)
	}
	return ids
}

func raceAt(function string, line int) string {
	return strings.Replace(testenv.RaceLog(function), "ring.go:41", fmt.Sprint("ring.go:", line), 1)
}

func TestOnlyACommitThatContainsTheFixReopensACluster(t *testing.T) {
	d := newDesk(t)
	d.run(at([]int{2, 1}, "Push"))
	d.run(at([]int{3, 2, 1}))
	err := d.track(func(t *clusters.Tracker) error {
		_, err := t.Apply(1, triage.Decision{Action: triage.MarkFixed, Commit: hashOf(1)}, "on call")
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "run 1 reported it") {
		t.Errorf("a fix from before a report gave %v", err)
	}
	d.decide(1, triage.Decision{Action: triage.MarkFixed, Commit: hashOf(3)[:7]})

	d.run(at([]int{20, 2}, "Push").in(7, triage.Own))
	if fix := d.expect(1, triage.ClusterFixed, "after an older branch").Fix; fix.Older != 1 || len(fix.Unplaced) != 0 {
		t.Errorf("the older branch left %+v", fix)
	}
	d.run(at([]int{30, 3}, "Push").in(8, triage.Fork))
	d.expect(1, triage.ClusterFixed, "after a fork")

	d.run(at([]int{6, 5}, "Push"))
	if fix := d.expect(1, triage.ClusterFixed, "after a shallow clone").Fix; len(fix.Unplaced) != 1 {
		t.Errorf("the shallow clone left %+v", fix)
	}
	d.run(at([]int{5, 4, 3}))
	if got := d.expect(1, triage.ClusterRegressed, "once the gap is closed").Fix.Regression.Commit; got != hashOf(6) {
		t.Errorf("it regressed at %s", got)
	}
}

func TestAReportFiledDuringAMergeIsHeldAgainstTheFixAfterUndo(t *testing.T) {
	d := newDesk(t)
	d.run(at([]int{2, 1}, "Push"))
	d.run(at([]int{3, 2}, "Pop"))
	d.decide(1, triage.Decision{Action: triage.MarkFixed, Commit: hashOf(3)})
	d.decide(1, triage.Decision{Action: triage.Merge, Into: 2})
	d.run(at([]int{9, 8}, "Push"))
	d.decide(1, triage.Decision{Action: triage.Undo})
	if fix := d.expect(1, triage.ClusterFixed, "after the undo").Fix; len(fix.Unplaced) != 1 || fix.Unplaced[0].Commit != hashOf(9) {
		t.Errorf("the report of unknown ancestry left %+v", fix)
	}
}

func TestAProofCountsOnceItsCommitIsOnTheDefaultBranch(t *testing.T) {
	d := newDesk(t)
	d.run(at([]int{2, 1}, "Push", "Pop"))
	for id, commit := range map[triage.ID]int{1: 10, 2: 20} {
		proof := storetest.AddProof(t, d.store, d.project, hashOf(commit))
		if err := d.track(func(t *clusters.Tracker) error { return t.Verify(id, proof, hashOf(commit), "ci") }); err != nil {
			t.Fatal(err)
		}
	}
	d.run(at([]int{10, 2}).in(7, triage.Own))
	d.run(at([]int{3, 2}))
	forged := at([]int{4, 10})
	forged.Trust = triage.Fork
	d.run(forged)
	d.expect(1, triage.ClusterFixProposed, "before the merge")

	d.run(at([]int{11, 10}))
	if fix := d.expect(1, triage.ClusterFixed, "after the merge").Fix; fix.Proof == 0 {
		t.Errorf("the fix is %+v", fix)
	}
	if follower := d.expect(2, triage.ClusterFixProposed, "after another's merge"); follower.Follows != 0 {
		t.Error("an open cluster is hidden under a fixed one")
	}
	if err := d.track(func(t *clusters.Tracker) error { return t.Merged([]string{hashOf(20)}, hashOf(12)) }); err != nil {
		t.Fatal(err)
	}
	d.expect(2, triage.ClusterFixed, "after a squash")
	d.run(at([]int{13, 12}, "Pop"))
	d.expect(2, triage.ClusterRegressed, "after a child of the squash")
}

func TestTheRateCountsOnlyComparableRuns(t *testing.T) {
	d := newDesk(t)
	d.run(at([]int{1}))
	d.run(at([]int{50}, "Push").in(7, triage.Own))
	if cluster := d.cluster(1); !cluster.PullRequestOnly || cluster.Blocked != 1 {
		t.Errorf("after a pull request: %+v", cluster.Seen)
	}
	d.run(at([]int{2}, "Push"))
	before := d.cluster(1)
	for commit := range 3 {
		d.run(at([]int{10 + commit}))
	}
	d.run(at([]int{60}).in(8, triage.Own))
	for i, other := range []map[string]any{
		{"test_target": "./cart"}, {"detector": "tsan"}, {"ending": "timed-out"}, {"command": []string{"go", "test", "-run", "TestOther"}},
	} {
		d.run(job{Origin: at([]int{20 + i}).Origin, record: other})
	}
	cluster := d.expect(1, triage.ClusterNew, "after clean runs")
	if diff := cmp.Diff(before, cluster); diff != "" || cluster.PullRequestOnly {
		t.Errorf("clean runs touched the cluster, or it is still kept apart: %s", diff)
	}
	rate := read(d, func(tx *store.Tx) (triage.Rate, error) {
		return clusters.Open(tx, d.project, time.Now()).Rate(cluster), nil
	})
	if want := (triage.Rate{Reports: 1, Runs: 4, CleanBefore: 1, CleanSince: 3, Luck: 27.0 / 64}); rate != want {
		t.Errorf("rate = %+v, want %+v", rate, want)
	}
}

func TestMergesAndSplitsHoldAndUndoExactly(t *testing.T) {
	d := newDesk(t)
	d.log(testenv.RaceLog("Push", "Pop", "Peek"))
	d.log(raceAt("Push", 45))
	d.log(testenv.RaceLog("Pop"))
	before := d.clusters()
	if d.cluster(2).Follows != 0 || d.cluster(3).Follows != 1 {
		t.Errorf("folded wrongly: %+v", before)
	}

	if whole := d.decide(1, triage.Decision{Action: triage.Merge, Into: 2}); whole.Occurrences != 3 || len(d.clusters()) != 2 || d.cluster(3).Follows != 2 {
		t.Errorf("after the merge: %+v", d.clusters())
	}
	d.decide(1, triage.Decision{Action: triage.Undo})
	part := d.splitLatest(1, triage.ByLines)
	if part.Occurrences != 1 || part.Location != "queue/ring.go:45" || d.cluster(1).Occurrences != 1 {
		t.Errorf("after the split: %+v", d.clusters())
	}
	d.decide(part.ID, triage.Decision{Action: triage.Undo})
	after := d.clusters()
	after[1].Merged = nil
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("undoing changed the clusters: %s", diff)
	}

	part = d.splitLatest(1, triage.ByLines)
	d.decide(1, triage.Decision{Action: triage.Merge, Into: 2})
	otherCaller := strings.Replace(raceAt("Push", 45), "+0x44\n", "+0x44\n  example.com/shop/queue.Drain()\n      /build/shop/queue/drain.go:9 +0x1\n", 1)
	if got, want := d.log(otherCaller+raceAt("Push", 41)), []triage.ID{part.ID, 2}; !slices.Equal(got, want) {
		t.Errorf("a later upload went to %v, want %v", got, want)
	}
	byPath := d.splitLatest(part.ID, triage.ByPath)
	if got, want := d.log(otherCaller+raceAt("Push", 45)), []triage.ID{byPath.ID, part.ID}; !slices.Equal(got, want) {
		t.Errorf("after a split by path an upload went to %v, want %v", got, want)
	}
}

func TestASplitFollowsLinesThatMove(t *testing.T) {
	d := newDesk(t)
	send := func(line int, code string) triage.ID {
		source := triage.Source{
			{File: "queue/ring.go", Line: line, Start: line, Text: code}, {File: "queue/ring.go", Line: 60, Start: 60, Text: "return r.n"},
		}
		run := d.send(triage.Origin{}, testenv.Zip(t, map[string]string{
			"output.log": raceAt("Push", line), "record.json": testenv.ScriptRecord(map[string]any{"repository": triage.RepositoryFacts{Source: source}}),
		}))
		return read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) })[0].Cluster
	}
	send(41, "r.head++")
	send(42, "r.tail++")
	part := d.splitLatest(1, triage.ByLines)
	if head, tail := send(42, "r.head++"), send(43, "\tr.tail++"); head != 1 || tail != part.ID {
		t.Errorf("one line further down, they went to %s and %s", head, tail)
	}
}

func TestOwnersFollowTheDefaultBranchUnlessAssigned(t *testing.T) {
	d := newDesk(t)
	with := func(j job, text string) {
		j.record = map[string]any{"repository": triage.RepositoryFacts{Codeowners: &text}}
		d.run(j)
	}
	with(at([]int{1}, "Push", "Pop"), "/queue/ @acme/old")
	d.decide(2, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/oncall"}})
	with(at([]int{2}), "/queue/ @acme/new")
	with(at([]int{3}).in(7, triage.Own), "* @acme/proposed")
	with(at([]int{1}), "/queue/ @acme/old")
	if got := fmt.Sprint(d.cluster(1).Owners, d.cluster(2).Owners, d.decide(2, triage.Decision{Action: triage.Assign}).Owners); got != "[@acme/new] [@acme/oncall] [@acme/new]" {
		t.Errorf("owners = %s", got)
	}
}
