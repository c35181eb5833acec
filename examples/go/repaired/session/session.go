// Package session tracks signed-in shoppers.
package session

import (
	"sync"
	"time"
)

// Session is one shopper's visit.
type Session struct {
	mu      sync.RWMutex
	expires time.Time
}

// Extend keeps the session alive until the given time.
func (s *Session) Extend(until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expires = until
}

// Expired reports whether the session has ended.
func (s *Session) Expired(now time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return now.After(s.expires)
}
