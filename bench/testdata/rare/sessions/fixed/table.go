// Package sessions accounts traffic per session.
package sessions

import (
	"sync"
	"sync/atomic"
)

type Session struct {
	ID    int
	mu    sync.Mutex
	bytes int
}

type Table struct {
	all    []*Session
	served atomic.Int64
}

func New(n int) *Table {
	t := &Table{}
	for i := range n {
		t.all = append(t.all, &Session{ID: i})
	}
	return t
}

func (t *Table) charge(s *Session, n int) {
	s.mu.Lock()
	s.bytes += n
	s.mu.Unlock()
	t.served.Add(1)
}

func (t *Table) Serve(shard, of int) {
	for _, s := range t.all {
		if s.ID%of == shard {
			t.charge(s, 64)
		}
	}
}

func (t *Table) Audit(id int) (served int64, bytes int) {
	served = t.served.Load()
	s := t.all[id]
	s.mu.Lock()
	defer s.mu.Unlock()
	return served, s.bytes
}
