package races

import (
	"sync"
	"testing"
	"time"
)

type Catalog struct {
	mu    sync.Mutex
	items map[string]int
	tags  []string
}

func (c *Catalog) Put() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items["tea"]++
}

func (c *Catalog) Items() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items
}

func (c *Catalog) Tag() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tags[0] = "new"
}

// map Catalog.items; c.mu | none; escapes-lock; 2 of 3 hold c.mu
func TestMapEscapes(t *testing.T) {
	c := &Catalog{items: map[string]int{}}
	all := c.Items()
	both(c.Put, func() { keep(all["tea"]) })
}

// slice Catalog.tags; c.mu | none; escapes-lock; 2 of 3 hold c.mu
func TestSliceEscapes(t *testing.T) {
	c := &Catalog{tags: []string{"old"}}
	c.mu.Lock()
	first := c.tags[:1]
	c.mu.Unlock()
	both(c.Tag, func() {
		for _, tag := range first {
			keep(tag)
		}
	})
}

var settings *Point

func load() *Point {
	if settings == nil {
		settings = &Point{x: 1}
	}
	return settings
}

// settings; none | none; check-then-act
func TestLazyStart(t *testing.T) {
	both(func() { keep(load()) }, func() { keep(load()) })
}

type Feed struct{ out chan int }

// channel Feed.out; none | none; close-against-send
func TestCloseAgainstSend(t *testing.T) {
	f := &Feed{out: make(chan int, 1)}
	both(func() {
		select {
		case f.out <- 1:
		case <-time.After(time.Minute):
		}
	}, func() { defer close(f.out) })
}

var limit int

// limit; none | none; parallel-test-global
func TestParallel(t *testing.T) {
	for range 2 {
		t.Run("each", func(t *testing.T) {
			t.Parallel()
			time.Sleep(20 * time.Millisecond)
			limit = 2
			time.Sleep(20 * time.Millisecond)
		})
	}
}

type Crew struct{ busy sync.WaitGroup }

//go:noinline
func (c *Crew) Hire() { c.busy.Add(1) }

//go:noinline
func (c *Crew) Rest() { c.busy.Wait() }

// Crew.busy; none | none; add-against-wait
func TestAddAgainstWait(t *testing.T) {
	c := &Crew{}
	both(func() { c.Hire() }, func() {
		time.AfterFunc(200*time.Millisecond, c.busy.Done)
		c.Rest()
	})
}

var (
	greeting string
	greeted  signal
)

func leaves(*testing.T) {
	go func() {
		keep(greeting)
		greeted.set()
	}()
}

func follows(*testing.T) {
	greeted.wait()
	greeting = "hello"
}

// greeting; none | none; use-after-test
func TestLeftBehind(t *testing.T) {
	t.Run("leaves", leaves)
	t.Run("follows", follows)
}
