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

// Room gives out places in order of arrival.
type Room struct {
	work     string
	places   *semaphore.Weighted
	queue    int64
	waiting  atomic.Int64
	patience time.Duration
}

// NewRoom makes a room for which at most queue callers wait, each no longer than patience.
// work follows "the server is busy with".
func NewRoom(work string, places, queue int, patience time.Duration) *Room {
	return &Room{work: work, places: semaphore.NewWeighted(int64(places)), queue: int64(queue), patience: patience}
}

// Enter takes a place, and returns the function that gives it back.
func (r *Room) Enter(ctx context.Context) (leave func(), err error) { return r.Take(ctx, 1) }

// Take is Enter for several places at once.
func (r *Room) Take(ctx context.Context, places int64) (leave func(), err error) {
	if !r.places.TryAcquire(places) {
		if err := r.wait(ctx, places); err != nil {
			return nil, err
		}
	}
	return func() { r.places.Release(places) }, nil
}

func (r *Room) wait(ctx context.Context, places int64) error {
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > r.queue {
		return Busy(r.work)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, Busy(r.work))
	defer cancel()
	if r.places.Acquire(ctx, places) != nil {
		return context.Cause(ctx)
	}
	return nil
}
