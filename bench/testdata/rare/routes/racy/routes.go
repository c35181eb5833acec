// Package routes is a reloadable routing table.
package routes

import "sync"

type Table struct {
	mu       sync.RWMutex
	routes   map[string]string
	lastMiss string
}

func (t *Table) Reload(routes map[string]string) {
	t.mu.Lock()
	t.routes = routes
	t.mu.Unlock()
}

func (t *Table) Match(path string) (string, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	backend, ok := t.routes[path]
	if !ok {
		// Race: written under the read lock.
		t.lastMiss = path
	}
	return backend, ok
}

func (t *Table) Status() (int, string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.routes), t.lastMiss
}
