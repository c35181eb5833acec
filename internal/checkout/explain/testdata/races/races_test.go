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

// signal orders goroutines in a way that the detector does not see.
type signal bool

//go:norace
//go:noinline
func (s *signal) set() { *s = true }

//go:norace
//go:noinline
func (s *signal) wait() {
	for !*s {
		time.Sleep(time.Millisecond)
	}
}

// both runs two functions one after the other, with nothing that orders them.
func both(first, second func()) {
	var wg sync.WaitGroup
	var done signal
	wg.Go(func() {
		first()
		done.set()
	})
	wg.Go(func() {
		done.wait()
		second()
	})
	wg.Wait()
}
