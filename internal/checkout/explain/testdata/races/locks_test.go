package races

import (
	"iter"
	"sort"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/races/store"
)

type Stock struct {
	mu   sync.Mutex
	left int
}

func NewStock() *Stock {
	s := &Stock{}
	s.left = 5
	return s
}

func (s *Stock) Take() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take()
}

func (s *Stock) take() { s.left-- }

func (s *Stock) Refill(n int) {
	s.mu.Lock()
	if n == 0 {
		s.mu.Unlock()
		return
	}
	s.left += n
	s.mu.Unlock()
}

func (s *Stock) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Stock) Empty() { s.locked(func() { s.left = 0 }) }

//go:noinline
func (s *Stock) Left() int { return s.left }

// Stock.left; none | s.mu; missing-lock; 3 of 4 hold s.mu
func TestCallerHoldsIt(t *testing.T) {
	s := NewStock()
	both(s.Take, func() { keep(s.Left()) })
}

// Stock.left; none | s.mu; missing-lock; 3 of 4 hold s.mu
func TestEarlyReturn(t *testing.T) {
	s := NewStock()
	both(func() { s.Refill(1) }, func() { keep(s.Left()) })
}

// Stock.left; none | s.mu; missing-lock; 3 of 4 hold s.mu
func TestClosureUnderLock(t *testing.T) {
	s := NewStock()
	both(s.Empty, func() { keep(s.Left()) })
}

type (
	guarded struct {
		mu    sync.Mutex
		other sync.Mutex
		rw    sync.RWMutex
	}
	guard struct{ held *sync.Mutex }
)

func (g *guarded) lock()   { g.mu.Lock() }
func (g *guarded) unlock() { g.mu.Unlock() }

func (g *guarded) hold() func() {
	g.lock()
	return func() { g.unlock() }
}

func acquire(mu *sync.Mutex) guard {
	mu.Lock()
	return guard{mu}
}

func (g guard) Release() { g.held.Unlock() }

func with(mu sync.Locker, f func()) {
	mu.Lock()
	defer mu.Unlock()
	f()
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestHelpers(t *testing.T) {
	g, n := &guarded{}, 0
	both(func() {
		g.lock()
		g.unlock()
		n++
	}, func() {
		defer g.hold()()
		keep(n)
	})
}

// n; g.mu | g.other; different-locks; 1 of 2 hold g.mu
func TestGuard(t *testing.T) {
	g, n := &guarded{}, 0
	both(func() {
		held := acquire(&g.mu)
		n++
		held.Release()
	}, func() {
		with(&g.other, func() { n++ })
	})
}

// n; none | none; captured-variable
func TestReleasedEarly(t *testing.T) {
	g, h, n := &guarded{}, &guarded{}, 0
	both(func() {
		held := acquire(&g.mu)
		held.Release()
		n++
	}, func() {
		unlock := h.hold()
		unlock()
		n++
	})
}

// n; read g.rw | read g.rw; write-under-read-lock
func TestReadLock(t *testing.T) {
	g, n := &guarded{}, 0
	count := func() {
		g.rw.RLock()
		defer g.rw.RUnlock()
		n++
	}
	both(count, count)
}

type Counter struct {
	sync.RWMutex
	n int
}

// Counter.n; c.RWMutex | none; missing-lock; 1 of 2 hold c.RWMutex
func TestEmbedded(t *testing.T) {
	c := &Counter{}
	both(func() {
		c.Lock()
		c.n++
		c.Unlock()
	}, func() { keep(c.n) })
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestDeferredCalls(t *testing.T) {
	g, h, n := &guarded{}, &guarded{}, 0
	both(func() {
		defer func() { n++ }()
		h.mu.Lock()
		defer h.mu.Unlock()
	}, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		defer func() { n++ }()
	})
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestStartedUnderLock(t *testing.T) {
	g, n, done := &guarded{}, 0, make(chan bool)
	g.mu.Lock()
	go func(step int) {
		n += step
		close(done)
	}(1)
	n++
	g.mu.Unlock()
	<-done
}

// n; ? | none; captured-variable
func TestLockedSometimes(t *testing.T) {
	g, n := &guarded{}, 0
	both(func() {
		if t.Name() != "" {
			g.mu.Lock()
			defer g.mu.Unlock()
		}
		n++
	}, func() { n++ })
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestTryLock(t *testing.T) {
	g, n := &guarded{}, 0
	both(func() {
		if !g.mu.TryLock() {
			return
		}
		n++
		g.mu.Unlock()
	}, func() { n++ })
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestLoop(t *testing.T) {
	g, h, n := &guarded{}, &guarded{}, 0
	both(func() {
		h.mu.Lock()
		for range 2 {
			h.mu.Unlock()
			n++
			h.mu.Lock()
		}
		h.mu.Unlock()
	}, func() {
		g.mu.Lock()
		sort.Slice([]int{2, 1}, func(int, int) bool { return n > 0 })
		g.mu.Unlock()
	})
}

func (g *guarded) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		yield(1)
	}
}

// n; g.mu | none; missing-lock; 1 of 2 hold g.mu
func TestIterator(t *testing.T) {
	g, n := &guarded{}, 0
	both(func() {
		for step := range g.each() {
			n += step
		}
	}, func() { n++ })
}

// Shelf.Count; s.mu | shelf.mu; different-locks
func TestLocksOfAnotherPackage(t *testing.T) {
	s, shelf := &store.Shelf{}, &store.Shelf{}
	both(func() { s.With(func() { s.Count++ }) }, func() {
		defer shelf.Hold()()
		s.Count++
	})
}

type spin struct{ taken atomic.Bool }

func (s *spin) Lock() {
	for !s.taken.CompareAndSwap(false, true) {
	}
}

func (s *spin) Unlock() { s.taken.Store(false) }

type door struct{ shut bool }

func (d *door) Lock() { d.shut = true }

// n; busy | none; missing-lock; 1 of 2 hold busy
func TestWhatIsALock(t *testing.T) {
	busy, front, n := &spin{}, &door{}, 0
	both(func() {
		busy.Lock()
		n++
		busy.Unlock()
	}, func() {
		front.Lock()
		n++
	})
}

// n; none | ready.L; missing-lock; 2 of 3 hold g.mu
func TestCond(t *testing.T) {
	g, n := &guarded{}, 0
	ready := sync.NewCond(&g.mu)
	g.mu.Lock()
	n++
	g.mu.Unlock()
	both(func() {
		ready.L.Lock()
		n++
		ready.L.Unlock()
	}, func() { n++ })
}

type Lazy struct {
	mu    sync.Mutex
	once  sync.Once
	value int
	calls int64
}

func (l *Lazy) fill() { l.value = 1 }

func (l *Lazy) Start() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.once.Do(l.fill)
}

func (l *Lazy) Count() {
	l.mu.Lock()
	defer l.mu.Unlock()
	atomic.AddInt64(&l.calls, 1)
}

// Lazy.value; l.mu | none; missing-lock; 1 of 2 hold l.mu
func TestCallerOfOnce(t *testing.T) {
	l := &Lazy{}
	both(func() { keep(l.value) }, func() { l.Start() })
}

// Lazy.calls; l.mu | none; missing-lock; 1 of 2 hold l.mu
func TestCallerOfAtomic(t *testing.T) {
	l := &Lazy{}
	both(func() { keep(l.calls) }, func() { l.Count() })
}
