package serverless

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/triage"
)

// Load judges the folder of a run or of a proof again. One without a record is an incomplete run of the job.
func Load(dir string, job ci.Job, name string, now time.Time) (JobResult, error) {
	if evidence.IsProof(dir) {
		return loadProof(dir, job, name, now)
	}
	return loadRun(dir, job, name, now)
}

// loadProof gives the run after the change, under a name that cannot stand in for a required job.
func loadProof(dir string, job ci.Job, name string, now time.Time) (JobResult, error) {
	text, err := os.ReadFile(filepath.Join(dir, evidence.ProofFile))
	if err != nil {
		return JobResult{}, err
	}
	proof, err := evidence.DecodeProof(bytes.NewReader(text), nil)
	if err != nil {
		return JobResult{}, err
	}
	before, err := evidence.Load(filepath.Join(dir, evidence.BeforeDir))
	if err != nil {
		return JobResult{}, err
	}
	before.Now = now
	result, err := loadRun(filepath.Join(dir, evidence.AfterDir), job, name, now)
	if err != nil {
		return JobResult{}, err
	}
	proof.JudgeUpload(triage.Decide(before), result.Verdict, result.Run.Trust)
	result.Run.Job += " (after the fix)"
	result.Proofs, result.Required = []triage.StoredProof{{Proof: proof.Brief()}}, nil
	return result, nil
}

func loadRun(dir string, job ci.Job, name string, now time.Time) (JobResult, error) {
	loaded, err := evidence.Load(dir)
	if err != nil {
		return JobResult{}, err
	}
	loaded.Now = now
	verdict := triage.Decide(loaded)
	record := cmp.Or(loaded.Record, &triage.Record{})
	result := JobResult{Run: record.Run(), Verdict: verdict, Record: loaded.Record, URL: job.RunURL}
	result.Run.Result, result.Run.Reasons = verdict.Result, verdict.Reasons
	result.Run.Origin = job.FillUpload(triage.Origin{Job: name}, loaded.Record)
	if result.Run.Commit == "" {
		return JobResult{}, errors.New("the evidence is not of the commit that this job runs for: use the pull_request, push or merge_group event")
	}
	text, _ := os.ReadFile(filepath.Join(dir, evidence.PolicyFile))
	if rules, err := policy.Parse(text); err == nil {
		result.Required = triage.RequiredJobs(rules.RequiredJobs, record.ChangedPaths)
	}
	return result, nil
}
