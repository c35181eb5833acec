// Package store is the other package of some races.
package store

import "sync"

type Shelf struct {
	mu    sync.Mutex
	Count int
	level int
}

func (s *Shelf) With(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Shelf) Hold() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Shelf) Level() int { return s.level }

func (s *Shelf) Raise() {
	s.mu.Lock()
	s.level++
	s.mu.Unlock()
}
