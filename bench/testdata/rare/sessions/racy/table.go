// Package sessions accounts traffic per session.
package sessions

import (
	"sync/atomic"
)

type Session struct {
	ID    int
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
	// Race: a session belongs to its shard, but Audit reads one as well.
	s.bytes += n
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
	return served, s.bytes
}
