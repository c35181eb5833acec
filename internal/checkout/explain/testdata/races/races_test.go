// Package races has one race in each test. The comment above a test is what must be said of all its reports:
// the variable; the locks of the two accesses, sorted; the shape; the odd one out. A "?" is unknown.
package races

import (
	"sync"
	"time"
)

// keep stops the compiler from dropping a read, and orders nothing.
//
//go:noinline
func keep[T any](T) {}

// both runs two functions one after the other, with nothing that orders them.
func both(first, second func()) {
	var wg sync.WaitGroup
	wg.Go(first)
	wg.Go(func() {
		time.Sleep(5 * time.Millisecond)
		second()
	})
	wg.Wait()
}
