// Package outbox carries out the deliveries that wait in the store, until each has been made.
// A delivery may be made twice, after a crash, so each kind must be safe to repeat.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"golang.org/x/sync/errgroup"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const (
	// gatherTime passes between two looks at the outbox, so that a burst of uploads makes one delivery.
	gatherTime   = time.Second
	firstDelay   = 2 * time.Second
	longestDelay = 30 * time.Minute
	// giveUpAfter keeps work for something that is gone, such as a deleted repository, from piling up.
	giveUpAfter = 14 * 24 * time.Hour
	timeLimit   = 15 * time.Minute
	// projectsAtOnce keeps one slow project from holding up the rest.
	projectsAtOnce   = 4
	maxProblemLength = 1000
)

// Kind is one kind of delivery.
type Kind struct {
	// Title says what a delivery is, for the page of deliveries.
	Title func(store.Delivery) string
	// Deliver is never called for two deliveries of one project at once. Its error is shown to users.
	Deliver func(context.Context, triage.Project, store.Delivery) error
	// First puts the kind ahead of the others, for work that brings in what they send out.
	First bool
}

// Worker makes deliveries.
type Worker struct {
	store *store.Store
	now   func() time.Time
	log   *slog.Logger
	kinds map[string]Kind

	waiting, failing atomic.Int64
	failures         atomic.Uint64

	// draining lets one Drain run at a time, and guards the fields below it.
	draining sync.Mutex
	version  uint64
	nextDue  time.Time
}

// New makes a worker that knows no kind yet.
func New(st *store.Store, now func() time.Time, log *slog.Logger) *Worker {
	return &Worker{store: st, now: now, log: log, kinds: map[string]Kind{}}
}

// Handle adds a kind, before the worker runs. Deliveries of other kinds stay stored.
func (w *Worker) Handle(name string, kind Kind) { w.kinds[name] = kind }

// RetryNow makes a project's postponed deliveries due.
func (w *Worker) RetryNow(project triage.Project) error {
	return w.store.Update(func(tx *store.Tx) error { return tx.RetryDeliveriesNow(project) })
}

// Title says what a delivery is.
func (w *Worker) Title(delivery store.Delivery) string {
	if kind, known := w.kinds[delivery.Kind]; known {
		return kind.Title(delivery)
	}
	return delivery.Kind + " " + delivery.Subject + ", which this server is not set up to deliver"
}

type postponed struct {
	cause error
	until time.Time
}

func (p *postponed) Error() string {
	if p.cause == nil {
		return "not due yet"
	}
	return p.cause.Error()
}

func (p *postponed) Unwrap() error { return p.cause }

// NotBefore is the error of a delivery that must not be tried again before a time. With no cause,
// the delivery merely waits and has not failed.
func NotBefore(cause error, until time.Time) error { return &postponed{cause, until} }

// Run makes deliveries until ctx ends.
func (w *Worker) Run(ctx context.Context) {
	for {
		if err := w.Drain(ctx); err != nil && ctx.Err() == nil {
			w.log.Error("cannot work through the outbox", "error", err)
		}
		select {
		case <-time.After(gatherTime):
		case <-ctx.Done():
			return
		}
	}
}

// Drain tries each delivery that is due, once. Its error is the store's: that of a delivery is kept with it.
func (w *Worker) Drain(ctx context.Context) error {
	w.draining.Lock()
	defer w.draining.Unlock()
	due, err := store.Read(w.store, w.findDue)
	var group errgroup.Group
	group.SetLimit(projectsAtOnce)
	for _, deliveries := range due {
		group.Go(func() error {
			for _, delivery := range deliveries {
				if err := w.attempt(ctx, delivery); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return errors.Join(err, group.Wait())
}

// findDue returns the deliveries that are due, by project and in order.
func (w *Worker) findDue(tx *store.Tx) (map[string][]store.Delivery, error) {
	now := w.now()
	if tx.OutboxVersion() == w.version && now.Before(w.nextDue) {
		return nil, nil
	}
	all, err := tx.AllDeliveries()
	if err != nil {
		return nil, err
	}
	w.noteWaiting(all)
	slices.SortFunc(all, func(a, b store.Delivery) int {
		return cmp.Or(cmp.Compare(w.rank(a), w.rank(b)), cmp.Compare(a.Change, b.Change))
	})
	due := map[string][]store.Delivery{}
	w.version, w.nextDue = tx.OutboxVersion(), now.Add(longestDelay)
	for _, delivery := range all {
		if _, known := w.kinds[delivery.Kind]; !known {
			continue
		}
		if delivery.NextAt.Before(w.nextDue) {
			w.nextDue = delivery.NextAt
		}
		if !delivery.NextAt.After(now) {
			due[delivery.Project] = append(due[delivery.Project], delivery)
		}
	}
	return due, nil
}

func (w *Worker) rank(delivery store.Delivery) int {
	if w.kinds[delivery.Kind].First {
		return 0
	}
	return 1
}

func (w *Worker) attempt(ctx context.Context, delivery store.Delivery) error {
	var project triage.Project
	var waits bool
	// It is read again, so that calls for it that came while others were made are answered too.
	err := w.store.View(func(tx *store.Tx) (err error) {
		if project, err = tx.Project(delivery.Project); err == nil {
			delivery, waits, err = tx.Delivery(project, delivery.Kind, delivery.Subject)
		}
		return err
	})
	if err != nil || !waits {
		return err
	}
	failure := w.deliver(ctx, project, delivery)
	if failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return w.store.Update(func(tx *store.Tx) error {
		if failure == nil || !w.schedule(&delivery, failure) {
			return tx.FinishDelivery(project, delivery)
		}
		return tx.PostponeDelivery(project, delivery)
	})
}

func (w *Worker) deliver(ctx context.Context, project triage.Project, delivery store.Delivery) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	// The work is stored, so a panic that ended the server would end it again at each start.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in racedesk: %v", cause)
		}
	}()
	return w.kinds[delivery.Kind].Deliver(ctx, project, delivery)
}

// schedule sets the next attempt of a delivery that was not made, and reports whether there is one.
func (w *Worker) schedule(delivery *store.Delivery, failure error) bool {
	now := w.now()
	wait, waits := errors.AsType[*postponed](failure)
	if waits && wait.cause == nil {
		delivery.Attempts, delivery.Problem, delivery.FailingSince, delivery.NextAt = 0, "", time.Time{}, wait.until
		return true
	}
	// Only the count of attempts is stored, so the earlier waits are stepped over.
	delays := backoff.ExponentialBackOff{InitialInterval: firstDelay, Multiplier: 2, MaxInterval: longestDelay}
	for range delivery.Attempts {
		delays.NextBackOff()
	}
	delivery.NextAt = now.Add(delays.NextBackOff())
	if waits && wait.until.After(delivery.NextAt) {
		delivery.NextAt = wait.until
	}
	delivery.Attempts++
	w.failures.Add(1)
	delivery.Problem = fmt.Sprintf("%.*s", maxProblemLength, failure.Error())
	if delivery.FailingSince.IsZero() {
		delivery.FailingSince = now
	}
	log := w.log.With("project", delivery.Project, "delivery", w.Title(*delivery), "error", delivery.Problem)
	if now.Sub(delivery.FailingSince) > giveUpAfter {
		log.Error("giving up a delivery", "failing_since", delivery.FailingSince)
		return false
	}
	log.Warn("a delivery failed", "next_attempt", delivery.NextAt)
	return true
}
