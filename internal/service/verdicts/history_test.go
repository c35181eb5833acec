package verdicts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func TestCleanRerunDoesNotUndoAReport(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Races: []string{"Push"}})
	rerun := d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 2)})
	if servicetest.Codes(rerun.Reasons) != "finding" || rerun.RaceCount != 0 || d.AllClusters()[0].Occurrences != 1 {
		t.Errorf("rerun = %+v", rerun)
	}
	if verdict, err := d.Verdicts.OfRun(t.Context(), rerun); err != nil || len(verdict.Findings) != 1 || verdict.Findings[0].EarlierRun != "run 1" {
		t.Errorf("rebuilt %+v, %v", verdict.Findings, err)
	}
	for _, origin := range []triage.Origin{servicetest.OnMain("bbbbbbb", 1), {Commit: "aaaaaaa", Job: "other"}} {
		if run := d.Run(servicetest.Job{Origin: origin}); run.Result != triage.Passed {
			t.Errorf("%+v: %v", origin, run.Reasons)
		}
	}
}

func TestOnlyTheDefaultBranchSetsThePolicy(t *testing.T) {
	d, weaker := servicetest.New(t, ingest.New), "required_jobs: {}\n"
	d.Run(servicetest.Job{Origin: servicetest.OnMain("0000000", 1), Policy: weaker})
	d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Policy: servicetest.TwoJobs})
	for what, next := range map[string]servicetest.Job{
		"a pull request from a branch called main": {Origin: servicetest.InPR("bbbbbbb", "race"), Policy: weaker},
		"another branch":           {Origin: triage.Origin{Commit: "ccccccc", Branch: "topic"}, Policy: weaker},
		"a rerun of an old commit": {Origin: servicetest.OnMain("0000000", 2), Policy: weaker},
		"a run with no policy":     {Origin: servicetest.OnMain("ddddddd", 1)},
		"a policy that is invalid": {Origin: servicetest.OnMain("eeeeeee", 1), Policy: "required: 3\n"},
	} {
		d.Run(next)
		if kept := servicetest.Read(d, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(d.Project) }); kept.Text != servicetest.TwoJobs {
			t.Fatalf("%s set the policy to %q", what, kept.Text)
		}
	}
	d.ChangeProject(triage.ProjectChange{DefaultBranch: new("trunk")})
	d.Run(servicetest.Job{Origin: triage.Origin{Commit: "fffffff", Branch: "refs/heads/trunk"}, Policy: weaker})
	if kept := servicetest.Read(d, func(tx *store.Tx) (store.BranchFile, error) { return tx.Policy(d.Project) }); kept.Text != weaker {
		t.Errorf("the named default branch left the policy at %q", kept.Text)
	}
}

func TestRequiredJobs(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Policy: servicetest.TwoJobs})
	expect := func(commit, want string) {
		t.Helper()
		verdict := servicetest.Read(d, func(tx *store.Tx) (triage.CommitVerdict, error) { return verdicts.OfCommit(tx, d.Project, commit) })
		if got := fmt.Sprint(verdict.Result, " ", verdict.Required, " ", servicetest.Codes(verdict.Reasons)); got != want {
			t.Errorf("%s: %q, want %q", commit, got, want)
		}
	}
	d.Run(servicetest.Job{Origin: servicetest.InPR("bbbbbbb", "race"), Record: map[string]any{"changed_paths": []string{"queue/ring.go"}}})
	expect("bbbbbbb0123", "passed [race] ")
	d.Run(servicetest.Job{Origin: servicetest.InPR("ccccccc", "race"), Record: map[string]any{"changed_paths": []string{"native/ring.cc"}}, Policy: "required_jobs: {}\n"})
	expect("ccccccc", "incomplete [race tsan] job-missing")
	d.Run(servicetest.Job{Origin: servicetest.InPR("ccccccc", "tsan")})
	expect("ccccccc", "passed [race tsan] ")
	d.Run(servicetest.Job{Origin: servicetest.InPR("ddddddd", "race")})
	expect("ddddddd", "incomplete [race tsan] job-missing")
}

func TestCommittedRulesApplyWithinTheDefaultBranchsLimit(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	send := func(commit string) triage.Run {
		return d.Send(servicetest.InPR(commit, "race"), testenv.Zip(t, map[string]string{
			"record.json": testenv.ScriptRecord(map[string]any{
				"commit": commit, "result": "failed", "exit_code": 66, "race_count": 1, "first_conflict": "queue/ring.go:41", "max_suppression_days": 400,
			}),
			"output.log": testenv.CleanLog + testenv.RaceLog("Push"),
			"suppressions.json": fmt.Sprintf(`{"items": [{"pattern": "race:queue.Push", "owner": "@acme/queue", "reason": "being rewritten",
				"removal_condition": {"kind": "manual", "text": "the rewrite lands"}, "expires_at": %q}]}`, time.Now().AddDate(0, 0, 300).Format(time.RFC3339)),
		}))
	}
	excused := send("bbbbbbb")
	verdict, err := d.Verdicts.OfRun(t.Context(), excused)
	if err != nil || excused.Result != triage.Passed || verdict.SuppressedCount != 1 || len(d.AllClusters()) != 1 {
		t.Fatalf("run %+v, rebuilt %+v, %v", excused, verdict, err)
	}
	d.Run(servicetest.Job{Origin: servicetest.OnMain("aaaaaaa", 1), Policy: servicetest.TwoJobs})
	if run := send("ccccccc"); run.Result != triage.Failed {
		t.Errorf("a pull request raised its own limit: %+v", run)
	}
}

func TestRerunsOfACommitAreReadOnceAndHideNoReport(t *testing.T) {
	st := storetest.Open(t, t.TempDir())
	pipeline := ingest.New(service.New(st, time.Now, nil))
	for n := range 12 {
		origin, function := triage.Origin{Commit: "3f9d0b2", Branch: "main", Job: "go", RunID: fmt.Sprint(n)}, "Push"
		switch n + 1 {
		case 6:
			function = "Rare"
		case 9:
			origin.Job = "other"
		}
		upload := ingest.Upload{Project: "acme/shop", Origin: origin, Body: strings.NewReader(testenv.RaceLog(function))}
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
		return baselines.Find(tx, project, baselines.Query{Job: "go"})
	})
	if err != nil || len(baseline.Fingerprints) != 2 || !slices.Equal(read, []triage.ID{1, 2, 6, 9}) {
		t.Errorf("the runs read are %v, and the baseline is %+v, %v", read, baseline, err)
	}
}
