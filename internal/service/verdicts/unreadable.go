package verdicts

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

// retries paces the runs that could not be read. A server's first try is at its start.
type retries struct {
	left []triage.ID
	due  time.Time
	wait time.Duration
}

// markUnreadable keeps a run that cannot be read from staying green, and from holding up the others.
func (s *Service) markUnreadable(project triage.Project, run triage.Run) error {
	known, err := store.Read(s.store, func(tx *store.Tx) (bool, error) { return tx.IsUnreadable(run.ID), nil })
	if err != nil || known {
		return err
	}
	s.retries.due, s.retries.wait = s.now().Add(firstRetryWait), firstRetryWait
	verdict := triage.DecideUpload(triage.Evidence{}, triage.Receipt{Previous: &run, Unreadable: true})
	return s.store.Update(func(tx *store.Tx) (err error) {
		if verdict.Result != run.Result {
			err = saveVerdict(tx, project, run, verdict)
		}
		return errors.Join(err, tx.SetUnreadable(run.ID, true))
	})
}

// retryUnreadable goes through those runs, newest first, when their time has come.
func (r *round) retryUnreadable() (finished bool, err error) {
	queue := &r.retries
	if len(queue.left) == 0 && !r.now().Before(queue.due) {
		if queue.left, err = store.Read(r.store, func(tx *store.Tx) ([]triage.ID, error) { return tx.UnreadableRuns(), nil }); err != nil {
			return false, err
		}
		queue.wait = min(max(2*queue.wait, firstRetryWait), lastRetryWait)
		queue.due = r.now().Add(queue.wait)
	}
	for ; len(queue.left) > 0 && r.count < r.limit; r.count++ {
		last := len(queue.left) - 1
		if err := r.reevaluate(r.ctx, queue.left[last]); err != nil {
			return false, err
		}
		queue.left = queue.left[:last]
	}
	return len(queue.left) == 0, nil
}
