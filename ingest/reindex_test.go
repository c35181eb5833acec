package ingest

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// underFingerprints makes uploads as a racedesk with other rules for fingerprints would have.
func underFingerprints(fingerprint func(parsers.Frame) string, upload func()) {
	defer func(today []func(*intake) error) { steps = today }(steps)
	read := slices.IndexFunc(steps, func(step func(*intake) error) bool {
		return reflect.ValueOf(step).Pointer() == reflect.ValueOf((*intake).readLogs).Pointer()
	})
	steps = slices.Insert(slices.Clone(steps), read+1, func(in *intake) error {
		for _, log := range in.logs {
			for i, report := range log.Reports {
				log.Reports[i].Fingerprint = "v0-" + fingerprint(report.Conflict.Accesses[0].Stack[0])
			}
		}
		return nil
	})
	upload()
}

func functionOf(frame parsers.Frame) string {
	return frame.Function[strings.LastIndex(frame.Function, ".")+1:]
}

func (d *desk) reindex() triage.Reindexing {
	d.t.Helper()
	result, err := d.Reindex(d.t.Context(), d.project)
	if err != nil {
		d.t.Fatal(err)
	}
	return result
}

// suppress approves a rule for one cluster, and has the stored runs follow.
func (d *desk) suppress(id triage.ID) {
	d.t.Helper()
	entry := suppressions.Entry{Rule: suppressions.Rule{
		Target: suppressions.ByCluster, Fingerprints: d.cluster(id).Fingerprints, Owner: "@acme/queue", Reason: "The fix is under way.",
		Removal: suppressions.Condition{Kind: suppressions.FixVerified}, ExpiresAt: time.Now().Add(time.Hour),
	}}
	err := d.store.Update(func(tx *store.Tx) error {
		if err := tx.SaveRule(d.project, &entry); err != nil {
			return err
		}
		return tx.QueueReevaluation(id)
	})
	if err != nil {
		d.t.Fatal(err)
	}
	d.settleAll()
}

func (d *desk) settleAll() {
	d.t.Helper()
	if finished, err := d.Reevaluate(d.t.Context(), 1000); !finished {
		d.t.Fatalf("runs are left unsettled: %v", err)
	}
}

func TestReindexKeepsEveryDecisionAndID(t *testing.T) {
	d := newDesk(t)
	var part triage.Cluster
	underFingerprints(functionOf, func() {
		for _, function := range []string{"Push", "Pop", "Peek", "Grow"} {
			d.log(testenv.RaceLog(function))
		}
		d.log(raceAt("Push", 45))
		part = d.splitLatest(1, triage.ByLines)
	})
	d.decide(1, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/queue"}})
	d.decide(1, triage.Decision{Action: triage.MarkFixed, Commit: hashOf(3)})
	d.decide(3, triage.Decision{Action: triage.Merge, Into: 2})
	// After the upgrade and before the reindex, a known race arrives as a new cluster.
	stray := d.log(testenv.RaceLog("Pop"))[0]
	d.decide(stray, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.suppress(4)

	result := d.reindex()
	d.settleAll()
	if result.Changed != 5 || len(result.Renames) != 4 || len(result.Created) != 0 || !slices.Equal(result.Merged, []triage.ID{stray}) || len(result.Rules) != 1 {
		t.Errorf("result = %+v", result)
	}
	if first := d.expect(1, triage.ClusterFixed, "after the reindex"); !first.Assigned || first.Occurrences != 1 || !strings.HasPrefix(first.Fingerprints[0], "v1-") {
		t.Errorf("cluster 1 = %+v", first)
	}
	if second := d.cluster(2); second.Occurrences != 3 || second.Severity != "high" || d.cluster(stray).MergedInto != 2 {
		t.Errorf("cluster 2 = %+v", second)
	}
	got := d.log(testenv.RaceLog("Push", "Pop", "Peek", "Grow") + raceAt("Push", 45))
	if want := []triage.ID{1, 2, 2, 4, part.ID}; !slices.Equal(got, want) {
		t.Errorf("a later upload went to %v, want %v", got, want)
	}
	d.expect(4, triage.ClusterSuppressed, "under its new fingerprint")
	if again := d.reindex(); again.Changed != 0 {
		t.Errorf("a second reindex gave %+v", again)
	}
	if undone := d.decide(3, triage.Decision{Action: triage.Undo}); undone.Occurrences != 2 {
		t.Errorf("the undone merge gave %+v", undone)
	}
}

func TestReindexPartsAndJoinsClustersWithoutWideningARule(t *testing.T) {
	d := newDesk(t)
	underFingerprints(func(frame parsers.Frame) string { return triage.ID(frame.Line).String() }, func() {
		d.log(raceAt("Push", 41))
		d.log(raceAt("Pop", 41))
		d.log(raceAt("Grow", 50))
		d.log(raceAt("Grow", 51))
	})
	d.decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.suppress(2)

	result := d.reindex()
	d.settleAll()
	if !slices.Equal(result.Created, []triage.ID{4}) || !slices.Equal(result.Merged, []triage.ID{3}) || len(result.RulesToWiden) != 1 {
		t.Fatalf("result = %+v", result)
	}
	if created := d.cluster(4); created.Severity != "high" || !strings.Contains(created.Title, "Pop") || d.cluster(1).Occurrences != 1 {
		t.Errorf("the new cluster = %+v", created)
	}
	d.log(raceAt("Grow", 51))
	if joined := d.expect(2, triage.ClusterNew, "with a race that no rule was approved for"); joined.Occurrences != 3 {
		t.Errorf("the joined cluster = %+v", joined)
	}
}

func TestAMergeWidensNoRule(t *testing.T) {
	d := newDesk(t)
	d.log(testenv.RaceLog("Push", "Pop"))
	d.suppress(1)
	d.decide(2, triage.Decision{Action: triage.Merge, Into: 1})
	d.log(testenv.RaceLog("Push"))
	d.expect(1, triage.ClusterNew, "with one of two fingerprints excused")
	d.decide(2, triage.Decision{Action: triage.Undo})
	d.expect(1, triage.ClusterSuppressed, "after the undo")
}
