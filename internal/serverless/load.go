package serverless

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/racedesk/racedesk/internal/ci"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/policy"
	"github.com/racedesk/racedesk/triage"
)

// Load judges a run's folder again. One without a record is an incomplete run of the job.
func Load(dir string, job ci.Job, name string, now time.Time) (Share, error) {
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
