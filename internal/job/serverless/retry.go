package serverless

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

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
	for try := 0; ; try++ {
		verdict, err := p.postOnce(ctx, own)
		// A try that could not read the earlier attempts does not undo one that could.
		read = cmp.Or(verdict, read)
		wait, final := firstWait<<try, err == nil || ctx.Err() != nil || try+1 == tries
		if refusal, refused := errors.AsType[*github.Error](err); refused && !refusal.RetryAt.IsZero() {
			wait = time.Until(refusal.RetryAt)
		} else if refused && refusal.Status < http.StatusInternalServerError {
			final = true
		}
		switch {
		case !final && wait <= longestWait:
			sleep(ctx, wait)
		case read == nil:
			return decideAlone(own, err), err
		default:
			return *read, err
		}
	}
}

func sleep(ctx context.Context, wait time.Duration) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}
