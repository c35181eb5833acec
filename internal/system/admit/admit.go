// Package admit bounds how much of one kind of work runs at once, and how much of it waits.
package admit

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrBusy is wrapped by the error for work that found no place. The same work may succeed later.
var ErrBusy = errors.New("the server is busy")

// Busy returns an ErrBusy that says with what.
func Busy(with string) error { return fmt.Errorf("%w with %s: try again shortly", ErrBusy, with) }

// Limiter gives out places in order of arrival.
type Limiter struct {
	work    string
	places  *semaphore.Weighted
	queue   int64
	waiting atomic.Int64
	timeout time.Duration
}

// NewLimiter makes a limiter for which at most queue callers wait, each no longer than timeout.
// work follows "the server is busy with".
func NewLimiter(work string, places, queue int, timeout time.Duration) *Limiter {
	return &Limiter{work: work, places: semaphore.NewWeighted(int64(places)), queue: int64(queue), timeout: timeout}
}

// Enter takes a place, and returns the function that gives it back.
func (l *Limiter) Enter(ctx context.Context) (leave func(), err error) { return l.Take(ctx, 1) }

// Take is Enter for several places at once.
func (l *Limiter) Take(ctx context.Context, places int64) (leave func(), err error) {
	if !l.places.TryAcquire(places) {
		if err := l.wait(ctx, places); err != nil {
			return nil, err
		}
	}
	return func() { l.places.Release(places) }, nil
}

func (l *Limiter) wait(ctx context.Context, places int64) error {
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > l.queue {
		return Busy(l.work)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout, Busy(l.work))
	defer cancel()
	if l.places.Acquire(ctx, places) != nil {
		return context.Cause(ctx)
	}
	return nil
}
