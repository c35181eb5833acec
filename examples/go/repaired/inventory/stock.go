// Package inventory counts what is left to sell.
package inventory

import (
	"fmt"
	"sync"
)

// Stock is the supply of one product.
type Stock struct {
	mu   sync.Mutex
	left int
}

// NewStock returns a stock of the given number of items.
func NewStock(items int) *Stock { return &Stock{left: items} }

// Reserve takes one item, and reports whether there was one.
func (s *Stock) Reserve() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left == 0 {
		return false
	}
	s.left--
	return true
}

// Label is the text shown beside the product.
func (s *Stock) Label() string {
	s.mu.Lock()
	left := s.left
	s.mu.Unlock()
	if left == 0 {
		return "sold out"
	}
	return fmt.Sprintf("%d left", left)
}
