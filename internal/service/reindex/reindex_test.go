package reindex_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// oldPipeline files bare logs as a racedesk with other rules for fingerprints would have.
type oldPipeline struct {
	*servicetest.Desk
	fingerprint func(parsers.Frame) string
}

func (d oldPipeline) Ingest(ctx context.Context, upload ingest.Upload) (triage.Run, bool, error) {
	var reader evidence.Reader
	text, err := d.Store.NewLog()
	d.Must(err)
	d.Must(errors.Join(reader.Read("output.log", upload.Body, text), text.Close(), text.Keep()))
	defer text.Discard()
	defer text.Filed()
	e := verdicts.Evaluation{Project: d.Project, Logs: reader.Logs(), Run: triage.Run{
		Origin: upload.Origin, ReceivedAt: d.Now(), Logs: []triage.RunLog{{Name: "output.log", SHA256: text.SHA256(), Size: text.Size()}},
	}}
	for i, report := range e.Logs[0].Reports {
		e.Logs[0].Reports[i].Fingerprint = "v0-" + d.fingerprint(report.Conflict.Accesses[0].Stack[0])
	}
	d.Must(d.Verdicts.Judge(ctx, &e))
	err = d.Store.Update(func(tx *store.Tx) error {
		d.Must(e.Save(tx, []byte(text.SHA256())))
		return clusters.Open(tx, d.Project, d.Now()).File(e.Run, nil, e.Verdict.Reports(e.Logs, nil))
	})
	return e.Run, true, err
}

func underFingerprints(d *servicetest.Desk, fingerprint func(parsers.Frame) string, upload func()) {
	defer func(today servicetest.Pipeline) { d.Pipeline = today }(d.Pipeline)
	d.Pipeline = oldPipeline{d, fingerprint}
	upload()
}

func reindex(d *servicetest.Desk) triage.Reindexing {
	d.T.Helper()
	result, err := d.Reindexer.Reindex(d.T.Context(), d.Project)
	if err != nil {
		d.T.Fatal(err)
	}
	return result
}

func TestReindexKeepsEveryDecisionAndID(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	var part triage.Cluster
	underFingerprints(d, servicetest.FunctionOf, func() {
		for _, function := range []string{"Push", "Pop", "Peek", "Grow"} {
			d.Log(testenv.RaceLog(function))
		}
		d.Log(servicetest.RaceAt("Push", 45))
		part = d.SplitLatest(1, triage.ByLines)
	})
	d.Decide(1, triage.Decision{Action: triage.Assign, Owners: []string{"@acme/queue"}})
	d.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(3)})
	d.Decide(3, triage.Decision{Action: triage.Merge, Into: 2})
	// After the upgrade and before the reindex, a known race arrives as a new cluster.
	stray := d.Log(testenv.RaceLog("Pop"))[0]
	d.Decide(stray, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.Suppress(4)

	result := reindex(d)
	d.ReevaluateAll()
	if result.Changed != 5 || len(result.Renames) != 4 || len(result.Created) != 0 || !slices.Equal(result.Merged, []triage.ID{stray}) || len(result.Rules) != 1 {
		t.Errorf("result = %+v", result)
	}
	if first := d.WantState(1, triage.ClusterFixed, "after the reindex"); !first.Assigned || first.Occurrences != 1 || !strings.HasPrefix(first.Fingerprints[0], "v1-") {
		t.Errorf("cluster 1 = %+v", first)
	}
	if second := d.Cluster(2); second.Occurrences != 3 || second.Severity != "high" || d.Cluster(stray).MergedInto != 2 {
		t.Errorf("cluster 2 = %+v", second)
	}
	got := d.Log(testenv.RaceLog("Push", "Pop", "Peek", "Grow") + servicetest.RaceAt("Push", 45))
	if want := []triage.ID{1, 2, 2, 4, part.ID}; !slices.Equal(got, want) {
		t.Errorf("a later upload went to %v, want %v", got, want)
	}
	d.WantState(4, triage.ClusterSuppressed, "under its new fingerprint")
	if again := reindex(d); again.Changed != 0 {
		t.Errorf("a second reindex gave %+v", again)
	}
	if undone := d.Decide(3, triage.Decision{Action: triage.Undo}); undone.Occurrences != 2 {
		t.Errorf("the undone merge gave %+v", undone)
	}
}

func TestReindexGivesAPlanItsNewFingerprint(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	underFingerprints(d, servicetest.FunctionOf, func() { d.Log(testenv.RaceLog("Push")) })
	d.AddPlan(1, 41, 19)
	reindex(d)
	now := d.Cluster(1).Fingerprints[0]
	if diff := cmp.Diff(servicetest.Plan(now, 41, 19), d.PlanOf(1)); diff != "" || !strings.HasPrefix(now, "v1-") {
		t.Errorf("under %s: %s", now, diff)
	}
	d.WantConsistent("after the reindex")
}

func TestReindexPartsAndJoinsClustersWithoutWideningARule(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	underFingerprints(d, func(frame parsers.Frame) string { return triage.ID(frame.Line).String() }, func() {
		d.Log(servicetest.RaceAt("Push", 41))
		d.Log(servicetest.RaceAt("Pop", 41))
		d.Log(servicetest.RaceAt("Grow", 50))
		d.Log(servicetest.RaceAt("Grow", 51))
	})
	d.Decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
	d.Suppress(2)

	result := reindex(d)
	d.ReevaluateAll()
	if !slices.Equal(result.Created, []triage.ID{4}) || !slices.Equal(result.Merged, []triage.ID{3}) || len(result.RulesToWiden) != 1 {
		t.Fatalf("result = %+v", result)
	}
	if created := d.Cluster(4); created.Severity != "high" || !strings.Contains(created.Title, "Pop") || d.Cluster(1).Occurrences != 1 {
		t.Errorf("the new cluster = %+v", created)
	}
	d.Log(servicetest.RaceAt("Grow", 51))
	if joined := d.WantState(2, triage.ClusterNew, "with a race that no rule was approved for"); joined.Occurrences != 3 {
		t.Errorf("the joined cluster = %+v", joined)
	}
}

func TestAReindexThatIsCutOffEndsAsOneThatIsNot(t *testing.T) {
	testenv.SkipIfShort(t, "starts over for each point of failure")
	prepare := func() *servicetest.Desk {
		d := servicetest.New(t, ingest.New)
		underFingerprints(d, func(frame parsers.Frame) string { return triage.ID(frame.Line).String() }, func() {
			for _, log := range []string{servicetest.RaceAt("Push", 41), servicetest.RaceAt("Pop", 41), servicetest.RaceAt("Grow", 50), servicetest.RaceAt("Grow", 51), servicetest.RaceAt("Peek", 60)} {
				d.Log(log)
			}
		})
		d.Decide(1, triage.Decision{Action: triage.SetSeverity, Severity: "high"})
		d.Suppress(2)
		d.Suppress(4)
		return d
	}
	approved := func(d *servicetest.Desk) (all [][]string) {
		return servicetest.Read(d, func(tx *store.Tx) ([][]string, error) {
			rules, err := tx.AllRules(d.Project, false)
			for _, rule := range rules {
				all = append(all, rule.Fingerprints)
			}
			return all, err
		})
	}
	model := prepare()
	reindex(model)
	model.ReevaluateAll()
	for steps := 1; ; steps++ {
		d, when := prepare(), fmt.Sprintf("after %d steps", steps)
		_, err := d.Reindexer.Reindex(d.InTinySteps(steps), d.Project)
		if err == nil && steps > 10 {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: %v", when, err)
		}
		d.WantConsistent(when)
		err = d.Track(func(tracker *clusters.Tracker) error {
			_, err := tracker.Apply(2, triage.Decision{Action: triage.Merge, Into: 1}, "on call")
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "a reindex of acme/shop is under way") {
			t.Errorf("%s, a merge gave %v", when, err)
		}
		d.Restart()
		d.ReevaluateAll()
		d.WantClustersOf(model, when)
		if diff := cmp.Diff(approved(model), approved(d)); diff != "" {
			t.Errorf("%s, the rules differ:\n%s", when, diff)
		}
	}
}

func TestAReindexHoldsMovedReportsAgainstAFix(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	underFingerprints(d, servicetest.FunctionOf, func() { d.Log(testenv.RaceLog("Push")) })
	d.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(3)})
	// Too many follow the report from the fixed commit for it to be among the recent ones.
	for n := range 60 {
		d.Send(triage.Origin{Commit: servicetest.Hash(3 + min(n, 1)), RunID: fmt.Sprint(n)}, testenv.RaceLog("Push"))
	}
	d.InTinySteps(0)
	reindex(d)
	d.WantState(1, triage.ClusterRegressed, "after the reindex")
}

func TestRunsThatReindexTellsApartAreAllRead(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	underFingerprints(d, func(parsers.Frame) string { return "all" }, func() {
		for _, function := range []string{"Push", "Pop", "Peek"} {
			origin := triage.Origin{Commit: "3f9d0b2", Branch: "main", Job: "go"}
			upload := ingest.Upload{Project: d.Project.Name, Origin: origin, Body: strings.NewReader(testenv.RaceLog(function))}
			if _, _, err := d.Pipeline.Ingest(t.Context(), upload); err != nil {
				t.Fatal(err)
			}
		}
	})
	reindex(d)
	baseline, err := store.Read(d.Store, func(tx *store.Tx) (triage.Baseline, error) {
		return baselines.Find(tx, d.Project, baselines.Query{Job: "go"})
	})
	if err != nil || len(baseline.Fingerprints) != 3 {
		t.Errorf("the baseline is %+v, %v", baseline, err)
	}
}
