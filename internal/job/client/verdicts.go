package client

import (
	"context"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/racedesk/racedesk/triage"
)

const longestPoll = 5 * time.Second

// BaselineQuery says which runs are comparable.
type BaselineQuery struct {
	Job, Detector string
	// Commit is the base commit. With no run of it, the default branch's latest stands in.
	Commit string
	// Head is the commit that was tested, whose own runs are no baseline.
	Head string
	// Fingerprints are the races to look for in the runs of the base's ancestors too.
	Fingerprints []string
}

// Baseline returns what the server's runs of the base branch reported.
func (c *Client) Baseline(ctx context.Context, project string, of BaselineQuery) (*triage.Baseline, error) {
	query := url.Values{"project": {project}, "job": {of.Job}, "detector": {of.Detector}, "commit": {of.Commit}, "head": {of.Head}, "fingerprint": of.Fingerprints}
	var baseline triage.Baseline
	if err := c.getWatched(ctx, "/baseline", query, &baseline); err != nil {
		return nil, err
	}
	return &baseline, nil
}

// AwaitCommit returns the verdict over all jobs of a commit, once none is missing, one has failed,
// or the time is up. It retries while the server is down, and tells waiting of each job that it starts to wait for.
func (c *Client) AwaitCommit(ctx context.Context, project, commit string, timeout time.Duration, waiting func(string)) (triage.CommitVerdict, error) {
	deadline, told := time.Now().Add(timeout), map[string]bool{}
	waits := backoff.ExponentialBackOff{InitialInterval: c.firstWait, Multiplier: 2, MaxInterval: longestPoll}
	for {
		var verdict triage.CommitVerdict
		err := c.getWatched(ctx, "/commits/"+url.PathEscape(commit), inProject(project), &verdict)
		if err == nil && (verdict.Result == "" || verdict.Commit == "") {
			err = c.notRacedesk()
		}
		if again := IsRetryable(err) || err == nil && verdict.Waiting(); !again || !time.Now().Before(deadline) {
			return verdict, err
		}
		for _, reason := range verdict.Reasons {
			if reason.Code == triage.CodeJobMissing && !told[reason.Message] {
				told[reason.Message] = true
				waiting(reason.Message)
			}
		}
		select {
		case <-time.After(min(waits.NextBackOff(), time.Until(deadline))):
		case <-ctx.Done():
			return verdict, ctx.Err()
		}
	}
}
