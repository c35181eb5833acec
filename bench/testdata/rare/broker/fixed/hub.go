// Package broker holds the moving parts of a small message broker.
package broker

import (
	"sync"
	"time"
)

type Watcher struct {
	events chan int
	mu     sync.Mutex
	reason string
}

type Hub struct {
	stats    *Counters
	watchers []*Watcher
}

func (h *Hub) Watch() *Watcher {
	w := &Watcher{events: make(chan int), reason: "closed"}
	h.watchers = append(h.watchers, w)
	return w
}

// Publish and Close belong to one goroutine.
func (h *Hub) Publish(rev int) {
	var keep []*Watcher
	for _, w := range h.watchers {
		select {
		case w.events <- rev:
			keep = append(keep, w)
		case <-time.After(40 * time.Millisecond):
			h.evict(w)
		}
	}
	h.watchers = keep
}

func (h *Hub) evict(w *Watcher) {
	close(w.events)
	w.mu.Lock()
	w.reason = "too slow"
	w.mu.Unlock()
	h.stats.Add("evicted", 1)
}

func (h *Hub) Close() {
	for _, w := range h.watchers {
		close(w.events)
	}
	h.watchers = nil
}

func (h *Hub) Consume(w *Watcher, apply func(int)) string {
	for rev := range w.events {
		apply(rev)
	}
	h.stats.Add("finished", 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reason
}
