package outbox

import "github.com/racedesk/racedesk/internal/store"

// Status is how the outbox stood when the worker last read it, which it does after every change.
type Status struct {
	Waiting int
	// Failing counts the waiting deliveries whose last attempt failed.
	Failing int
	// Failures counts the attempts that failed since the worker was made.
	Failures uint64
}

// Status does not read the store.
func (w *Worker) Status() Status {
	return Status{Waiting: int(w.waiting.Load()), Failing: int(w.failing.Load()), Failures: w.failures.Load()}
}

func (w *Worker) noteWaiting(all []store.Delivery) {
	var failing int64
	for _, delivery := range all {
		if delivery.Problem != "" {
			failing++
		}
	}
	w.waiting.Store(int64(len(all)))
	w.failing.Store(failing)
}
