package serverless

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/triage"
)

const (
	tries     = 4
	firstWait = time.Second
	// longestWait is the longest rate limit that is worth a runner's time.
	longestWait = 2 * time.Minute
)

// Post adds the job's check and rewrites the comment. Also with an error it returns the job's
// verdict, in which a finding of an earlier attempt still counts.
func (p Poster) Post(ctx context.Context, own JobResult) (triage.CommitVerdict, error) {
	var read *triage.CommitVerdict
	var err error
	waits := &backoff.ExponentialBackOff{InitialInterval: firstWait, Multiplier: 2, MaxInterval: longestWait}
	_, _ = backoff.Retry(ctx, func() (verdict *triage.CommitVerdict, _ error) {
		verdict, err = p.postOnce(ctx, own)
		// A try that could not read the earlier attempts does not undo one that could.
		read = cmp.Or(verdict, read)
		return verdict, forRetry(err)
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
	if read == nil {
		return decideAlone(own, err), err
	}
	return *read, err
}

// forRetry tells backoff.Retry whether to try again after an error, and when.
func forRetry(err error) error {
	refusal, refused := errors.AsType[*github.Error](err)
	switch {
	case !refused, refusal.RetryAt.IsZero() && refusal.Status >= http.StatusInternalServerError:
		return err
	case refusal.RetryAt.IsZero(), time.Until(refusal.RetryAt) > longestWait:
		return backoff.Permanent(err)
	}
	return &backoff.RetryAfterError{Duration: time.Until(refusal.RetryAt)}
}

func sleep(ctx context.Context, wait time.Duration) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}
