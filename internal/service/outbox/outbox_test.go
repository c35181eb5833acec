package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

type bench struct {
	*Worker
	t        *testing.T
	clock    time.Time
	payloads []string
	outcome  func() error
}

func newBench(t *testing.T) *bench {
	st, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	b := &bench{t: t, clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), outcome: func() error { return nil }}
	b.Worker = New(st, func() time.Time { return b.clock }, slog.New(slog.DiscardHandler))
	b.Handle("kind", Kind{
		Title: func(store.Delivery) string { return "title" },
		Deliver: func(_ context.Context, _ triage.Project, delivery store.Delivery) error {
			b.payloads = append(b.payloads, string(delivery.Payload))
			return b.outcome()
		},
	})
	return b
}

func (b *bench) enqueue(payload int) {
	err := b.store.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject("acme/shop", b.clock)
		return errors.Join(err, tx.Enqueue(project, "kind", "subject", payload))
	})
	if err != nil {
		b.t.Error(err)
	}
}

// after drains once that much time has passed, and returns what still waits.
func (b *bench) after(wait time.Duration) []store.Delivery {
	b.clock = b.clock.Add(wait)
	failure := b.Drain(b.t.Context())
	waiting, err := store.Read(b.store, (*store.Tx).AllDeliveries)
	if err := errors.Join(failure, err); err != nil {
		b.t.Fatal(err)
	}
	return waiting
}

func TestCallsMergeAndOneDuringADeliveryIsKept(t *testing.T) {
	b := newBench(t)
	b.enqueue(1)
	b.enqueue(2)
	b.outcome = func() error {
		b.outcome = func() error { return nil }
		b.enqueue(3)
		return nil
	}
	if b.after(0); len(b.after(0)) != 0 || !slices.Equal(b.payloads, []string{"2", "3"}) {
		t.Errorf("delivered %v", b.payloads)
	}
}

func TestFailuresBackOffAndAreGivenUpAtLast(t *testing.T) {
	b := newBench(t)
	b.outcome = func() error { panic("broken") }
	b.enqueue(1)
	var waits []time.Duration
	for wait := time.Duration(0); len(waits) < 12; waits = append(waits, wait) {
		next := b.after(wait)[0].NextAt
		wait = next.Sub(b.clock)
		// A new call for it does not cut the wait short.
		b.enqueue(1)
		b.after(0)
	}
	if len(b.payloads) != 12 || waits[0] != 2*time.Second || waits[3] != 16*time.Second || waits[11] != longestDelay {
		t.Errorf("%d attempts, with the waits %v", len(b.payloads), waits)
	}
	if waiting := b.after(giveUpAfter); len(waiting) != 0 {
		t.Errorf("still waiting: %+v", waiting)
	}
}

func TestADeliveryThatMerelyWaitsHasNotFailed(t *testing.T) {
	b := newBench(t)
	b.outcome = func() error { return NotBefore(nil, b.clock.Add(time.Hour)) }
	b.enqueue(1)
	b.after(0)
	if waiting := b.after(59 * time.Minute); len(b.payloads) != 1 || waiting[0].Problem != "" {
		t.Errorf("%d attempts: %+v", len(b.payloads), waiting)
	}
	b.enqueue(2)
	if b.after(0); len(b.payloads) != 2 {
		t.Error("a new call did not end the wait")
	}
}
