// Package pricecache serves prices from a cache warmed in the background.
package pricecache

import "sync"

type Metrics struct {
	mu sync.Mutex
	n  map[string]int
}

func (m *Metrics) Inc(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.n == nil {
		m.n = map[string]int{}
	}
	m.n[name]++
}

type Cache struct {
	metrics Metrics
	mu      sync.Mutex
	prices  map[string]int
	source  string
}

func (c *Cache) Warm(prices map[string]int) {
	c.mu.Lock()
	c.prices = prices
	c.mu.Unlock()
	// Race: source is set outside mu; the metrics lock usually hides it.
	c.source = "snapshot"
	c.metrics.Inc("warm")
}

func (c *Cache) Get(sku string) (int, string) {
	c.metrics.Inc("get")
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.prices[sku], c.source
}
