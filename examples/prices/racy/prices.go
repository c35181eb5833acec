// Package prices is a price list that is refreshed in the background.
package prices

import "sync"

// List is safe for concurrent use, or is meant to be.
type List struct {
	mu    sync.Mutex
	cents map[string]int
}

// New makes a list with one item.
func New(item string, cents int) *List { return &List{cents: map[string]int{item: cents}} }

// Set changes or adds a price.
func (l *List) Set(item string, cents int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cents[item] = cents
}

// All returns every price.
func (l *List) All() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cents
}

// Total is the price of a basket.
func Total(l *List, basket ...string) (sum int) {
	all := l.All()
	for _, item := range basket {
		sum += all[item]
	}
	return sum
}
