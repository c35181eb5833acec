package broker

import (
	"sync"
	"testing"
)

func TestQueue(t *testing.T) {
	t.Parallel()
	q := NewQueue(3)
	var stats Counters
	var producers, consumers sync.WaitGroup
	for range 3 {
		producers.Go(func() {
			for i := range 20 {
				q.Push(i)
			}
		})
		consumers.Go(func() {
			for v, ok := q.Pop(); ok; v, ok = q.Pop() {
				stats.Add("sum", v)
			}
		})
	}
	producers.Wait()
	q.Close()
	consumers.Wait()
	if got := stats.Get("sum"); got != 570 {
		t.Errorf("sum %d", got)
	}
}

func TestDedupAndCredits(t *testing.T) {
	t.Parallel()
	d := NewDedup(64)
	var c Credits
	c.left.Store(25)
	var stats Counters
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for id := range 40 {
				if d.Fresh(id) && c.Take() {
					stats.Add("sent", 1)
				}
			}
		})
	}
	wg.Wait()
	if got := stats.Get("sent"); got != 25 {
		t.Errorf("sent %d", got)
	}
}

func TestWatch(t *testing.T) {
	t.Parallel()
	h := &Hub{stats: new(Counters)}
	var wg sync.WaitGroup
	for range 2 {
		w := h.Watch()
		wg.Go(func() {
			last := 0
			why := h.Consume(w, func(rev int) {
				if rev != last+1 {
					t.Errorf("rev %d after %d", rev, last)
				}
				last = rev
			})
			if why != "closed" && why != "too slow" {
				t.Errorf("reason %q", why)
			}
		})
	}
	for rev := 1; rev <= 3; rev++ {
		h.Publish(rev)
	}
	h.Close()
	wg.Wait()
}

func TestStages(t *testing.T) {
	t.Parallel()
	in := make(chan int, 30)
	for i := range 30 {
		in <- i
	}
	close(in)
	doubled := Stage(t.Context(), in, 3, func(v int) int { return 2 * v })
	sum := 0
	for v := range Stage(t.Context(), doubled, 2, func(v int) int { return v + 1 }) {
		sum += v
	}
	if sum != 900 {
		t.Errorf("sum %d", sum)
	}
}
