// Package tokenflight merges concurrent token refreshes.
package tokenflight

import "sync"

type Token struct {
	Value string
	TTL   int
}

type call struct {
	done  chan struct{}
	value string
	ttl   int
}

type Group struct {
	mu    sync.Mutex
	calls map[string]*call
}

func (g *Group) Do(key string, fetch func() string) Token {
	g.mu.Lock()
	if c, ok := g.calls[key]; ok {
		g.mu.Unlock()
		<-c.done
		return Token{c.value, c.ttl}
	}
	c := &call{done: make(chan struct{})}
	if g.calls == nil {
		g.calls = map[string]*call{}
	}
	g.calls[key] = c
	g.mu.Unlock()

	c.value = fetch()
	c.ttl = 60 * len(c.value)
	close(c.done)

	g.mu.Lock()
	delete(g.calls, key)
	g.mu.Unlock()
	return Token{c.value, c.ttl}
}
