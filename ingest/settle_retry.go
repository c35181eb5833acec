package ingest

import (
	"errors"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// The wait between tries doubles, since a log that is lost for good fails each time.
const (
	firstRetryWait = time.Minute
	lastRetryWait  = time.Hour
)

// retries paces the runs that could not be read. A server's first try is at its start. Pipeline.settling guards it.
type retries struct {
	left []triage.ID
	due  time.Time
	wait time.Duration
}

// markUnreadable keeps a run that cannot be read from staying green, and from holding up the others.
func (in *intake) markUnreadable() error {
	known, err := store.Read(in.store, func(tx *store.Tx) (bool, error) { return tx.IsUnreadable(in.run.ID), nil })
	if err != nil || known {
		return err
	}
	in.retries.due, in.retries.wait = in.now().Add(firstRetryWait), firstRetryWait
	return in.store.Update(func(tx *store.Tx) (err error) {
		if in.before.Result == triage.Passed {
			err = tx.SaveVerdict(in.project, in.run.ID, triage.Incomplete, []triage.Reason{{
				Code: triage.CodeArtifactMissing, Message: "a suppression has changed, and the stored log cannot be read to judge the run again",
				Remedy: "The server keeps trying. If this stays, run the job again, and run 'racedesk check'.",
			}})
		}
		return errors.Join(err, tx.SetUnreadable(in.run.ID, true))
	})
}

// retryUnreadable goes through those runs, newest first, when their time has come.
func (s *settlement) retryUnreadable() (finished bool, err error) {
	r := &s.retries
	if len(r.left) == 0 && !s.now().Before(r.due) {
		if r.left, err = store.Read(s.store, func(tx *store.Tx) ([]triage.ID, error) { return tx.UnreadableRuns(), nil }); err != nil {
			return false, err
		}
		r.wait = min(max(2*r.wait, firstRetryWait), lastRetryWait)
		r.due = s.now().Add(r.wait)
	}
	for ; len(r.left) > 0 && s.count < s.limit; s.count++ {
		last := len(r.left) - 1
		if err := s.rejudge(s.ctx, r.left[last]); err != nil {
			return false, err
		}
		r.left = r.left[:last]
	}
	return len(r.left) == 0, nil
}
