package ingest

import (
	"fmt"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func onMain(commit string, attempt int) triage.Origin {
	return triage.Origin{Commit: commit, Branch: "main", Job: "race", Attempt: attempt}
}

func inPR(commit, job string) triage.Origin {
	return triage.Origin{Commit: commit, Branch: "main", PR: 9, Job: job}
}

// marks gives the run's baseline marks, after checking that its rebuilt verdict has the same.
func (d *desk) marks(run triage.Run) string {
	d.t.Helper()
	verdict, err := d.Verdict(d.t.Context(), run)
	if err != nil {
		d.t.Fatal(err)
	}
	var marks []triage.Novelty
	for i, occurrence := range read(d, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) }) {
		if marks = append(marks, occurrence.Baseline); verdict.Findings[i].Baseline != occurrence.Baseline {
			d.t.Errorf("stored %s, rebuilt %s", occurrence.Baseline, verdict.Findings[i].Baseline)
		}
	}
	return fmt.Sprint(marks)
}

func TestBaselineMarks(t *testing.T) {
	d, pulls := newDesk(t), 0
	expect := func(what, jobName string, record map[string]any, want string) {
		t.Helper()
		pulls++
		run := d.run(job{Origin: inPR(fmt.Sprintf("%07d", pulls), jobName), races: []string{"Push", "Pop"}, record: record})
		if got := d.marks(run); got != want || run.Result != triage.Failed {
			t.Errorf("%s: %s %s, want %s", what, run.Result, got, want)
		}
	}
	expect("no runs", "race", nil, "[unknown unknown]")
	expect("only pull requests", "race", nil, "[unknown unknown]")
	d.send(onMain("9999999", 1), testenv.RaceLog("Pop"))
	expect("a bare log", "race", nil, "[unknown pre-existing]")

	d.run(job{Origin: onMain("aaaaaaa", 1), races: []string{"Push"}})
	d.run(job{Origin: onMain("aaaaaaa", 2)})
	expect("a clean rerun of the base", "race", nil, "[pre-existing new]")
	expect("another job", "other", nil, "[unknown unknown]")
	expect("another detector", "race", map[string]any{"detector": "tsan"}, "[unknown unknown]")

	d.run(job{Origin: onMain("bbbbbbb", 1)})
	d.run(job{Origin: onMain("aaaaaaa", 3), races: []string{"Push"}})
	expect("the latest commit", "race", nil, "[new new]")
	expect("the base commit", "race", map[string]any{"base_commit": "aaaaaaa0123456789"}, "[pre-existing new]")
}

func TestCleanRerunDoesNotUndoAReport(t *testing.T) {
	d := newDesk(t)
	d.run(job{Origin: onMain("aaaaaaa", 1), races: []string{"Push"}})
	rerun := d.run(job{Origin: onMain("aaaaaaa", 2)})
	if codes(rerun.Reasons) != "finding" || rerun.RaceCount != 0 || d.clusters()[0].Occurrences != 1 {
		t.Errorf("rerun = %+v", rerun)
	}
	if verdict, err := d.Verdict(t.Context(), rerun); err != nil || len(verdict.Findings) != 1 || verdict.Findings[0].EarlierRun != "run 1" {
		t.Errorf("rebuilt %+v, %v", verdict.Findings, err)
	}
	for _, origin := range []triage.Origin{onMain("bbbbbbb", 1), {Commit: "aaaaaaa", Job: "other"}} {
		if run := d.run(job{Origin: origin}); run.Result != triage.Passed {
			t.Errorf("%+v: %v", origin, run.Reasons)
		}
	}
}

const twoJobs = "required_jobs:\n  race:\n  tsan:\n    paths: ['native/**']\n"

func TestOnlyTheDefaultBranchSetsThePolicy(t *testing.T) {
	d, weaker := newDesk(t), "required_jobs: {}\n"
	d.run(job{Origin: onMain("0000000", 1), policy: weaker})
	d.run(job{Origin: onMain("aaaaaaa", 1), policy: twoJobs})
	for what, next := range map[string]job{
		"a pull request from a branch called main": {Origin: inPR("bbbbbbb", "race"), policy: weaker},
		"another branch":           {Origin: triage.Origin{Commit: "ccccccc", Branch: "topic"}, policy: weaker},
		"a rerun of an old commit": {Origin: onMain("0000000", 2), policy: weaker},
		"a run with no policy":     {Origin: onMain("ddddddd", 1)},
		"a policy that is invalid": {Origin: onMain("eeeeeee", 1), policy: "required: 3\n"},
	} {
		d.run(next)
		if kept := read(d, func(tx *store.Tx) (store.Policy, error) { return tx.Policy(d.project) }); kept.Text != twoJobs {
			t.Fatalf("%s set the policy to %q", what, kept.Text)
		}
	}
	d.change(triage.ProjectChange{DefaultBranch: new("trunk")})
	d.run(job{Origin: triage.Origin{Commit: "fffffff", Branch: "refs/heads/trunk"}, policy: weaker})
	if kept := read(d, func(tx *store.Tx) (store.Policy, error) { return tx.Policy(d.project) }); kept.Text != weaker {
		t.Errorf("the named default branch left the policy at %q", kept.Text)
	}
}

func TestRequiredJobs(t *testing.T) {
	d := newDesk(t)
	d.run(job{Origin: onMain("aaaaaaa", 1), policy: twoJobs})
	expect := func(commit, want string) {
		t.Helper()
		verdict := read(d, func(tx *store.Tx) (triage.CommitVerdict, error) { return CommitVerdict(tx, d.project, commit) })
		if got := fmt.Sprint(verdict.Result, " ", verdict.Required, " ", codes(verdict.Reasons)); got != want {
			t.Errorf("%s: %q, want %q", commit, got, want)
		}
	}
	d.run(job{Origin: inPR("bbbbbbb", "race"), record: map[string]any{"changed_paths": []string{"queue/ring.go"}}})
	expect("bbbbbbb0123", "passed [race] ")
	d.run(job{Origin: inPR("ccccccc", "race"), record: map[string]any{"changed_paths": []string{"native/ring.cc"}}, policy: "required_jobs: {}\n"})
	expect("ccccccc", "incomplete [race tsan] job-missing")
	d.run(job{Origin: inPR("ccccccc", "tsan")})
	expect("ccccccc", "passed [race tsan] ")
	d.run(job{Origin: inPR("ddddddd", "race")})
	expect("ddddddd", "incomplete [race tsan] job-missing")
}

func TestCommittedRulesApplyWithinTheDefaultBranchsLimit(t *testing.T) {
	d := newDesk(t)
	send := func(commit string) triage.Run {
		return d.send(inPR(commit, "race"), testenv.Zip(t, map[string]string{
			"record.json": testenv.ScriptRecord(map[string]any{
				"commit": commit, "result": "failed", "exit_code": 66, "race_count": 1, "first_conflict": "queue/ring.go:41", "max_suppression_days": 400,
			}),
			"output.log": testenv.CleanLog + testenv.RaceLog("Push"),
			"suppressions.json": fmt.Sprintf(`{"items": [{"pattern": "race:queue.Push", "owner": "@acme/queue", "reason": "being rewritten",
				"removal_condition": {"kind": "manual", "text": "the rewrite lands"}, "expires_at": %q}]}`, time.Now().AddDate(0, 0, 300).Format(time.RFC3339)),
		}))
	}
	excused := send("bbbbbbb")
	verdict, err := d.Verdict(t.Context(), excused)
	if err != nil || excused.Result != triage.Passed || verdict.SuppressedCount != 1 || len(d.clusters()) != 1 {
		t.Fatalf("run %+v, rebuilt %+v, %v", excused, verdict, err)
	}
	d.run(job{Origin: onMain("aaaaaaa", 1), policy: twoJobs})
	if run := send("ccccccc"); run.Result != triage.Failed {
		t.Errorf("a pull request raised its own limit: %+v", run)
	}
}
