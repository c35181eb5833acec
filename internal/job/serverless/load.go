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
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// Load judges the folder of a run or of a proof again. One without a record is an incomplete run of the job.
func Load(dir string, job ci.Job, name string, now time.Time) (Share, error) {
	if _, err := os.Stat(filepath.Join(dir, evidence.ProofFile)); err == nil {
		return loadProof(dir, job, name, now)
	}
	return loadRun(dir, job, name, now)
}

// loadProof gives the run after the change, under a name that cannot stand in for a required job.
func loadProof(dir string, job ci.Job, name string, now time.Time) (Share, error) {
	text, err := os.ReadFile(filepath.Join(dir, evidence.ProofFile))
	if err != nil {
		return Share{}, err
	}
	redactor, err := redact.New(nil, nil)
	if err != nil {
		return Share{}, err
	}
	proof, err := evidence.DecodeProof(bytes.NewReader(text), redactor)
	if err != nil {
		return Share{}, err
	}
	before, err := evidence.Load(filepath.Join(dir, evidence.BeforeDir))
	if err != nil {
		return Share{}, err
	}
	before.Now = now
	share, err := loadRun(filepath.Join(dir, evidence.AfterDir), job, name, now)
	if err != nil {
		return Share{}, err
	}
	if proof.Judge(triage.Decide(before), share.Verdict); share.Run.Trust.Foreign() {
		proof.Distrust()
	}
	share.Run.Job += " (after the fix)"
	share.Proofs, share.Required = []triage.StoredProof{{Proof: proof.Brief()}}, nil
	return share, nil
}

func loadRun(dir string, job ci.Job, name string, now time.Time) (Share, error) {
	loaded, err := evidence.Load(dir)
	if err != nil {
		return Share{}, err
	}
	loaded.Now = now
	verdict := triage.Decide(loaded)
	record := cmp.Or(loaded.Record, &triage.Record{})
	share := Share{Run: record.Run(), Verdict: verdict, Record: loaded.Record, URL: job.RunURL}
	share.Run.Result, share.Run.Reasons = verdict.Result, verdict.Reasons
	share.Run.Origin = job.FillUpload(triage.Origin{Job: name}, loaded.Record)
	if share.Run.Commit == "" {
		return Share{}, errors.New("the evidence is not of the commit that this job runs for: use the pull_request, push or merge_group event")
	}
	text, _ := os.ReadFile(filepath.Join(dir, evidence.PolicyFile))
	if rules, err := policy.Parse(text); err == nil {
		share.Required = triage.RequiredJobs(rules.RequiredJobs, record.ChangedPaths)
	}
	return share, nil
}
