package broker

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
)

type Counters struct {
	mu sync.Mutex
	m  map[string]int
}

func (c *Counters) Add(k string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.m == nil {
		c.m = map[string]int{}
	}
	c.m[k] += n
}

func (c *Counters) Get(k string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.m[k]
}

// Queue is a bounded blocking queue.
type Queue struct {
	cond   *sync.Cond
	items  []int
	limit  int
	closed bool
}

func NewQueue(limit int) *Queue {
	return &Queue{cond: sync.NewCond(new(sync.Mutex)), limit: limit}
}

func (q *Queue) Push(v int) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for len(q.items) >= q.limit {
		q.cond.Wait()
	}
	q.items = append(q.items, v)
	q.cond.Broadcast()
}

func (q *Queue) Pop() (int, bool) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for len(q.items) == 0 {
		if q.closed {
			return 0, false
		}
		q.cond.Wait()
	}
	v := q.items[0]
	q.items = q.items[1:]
	q.cond.Broadcast()
	return v, true
}

func (q *Queue) Close() {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	q.closed = true
	q.cond.Broadcast()
}

// Dedup remembers the most recent message ids.
type Dedup struct {
	mu    sync.Mutex
	order list.List
	seen  map[int]*list.Element
	size  int
}

func NewDedup(size int) *Dedup {
	return &Dedup{seen: map[int]*list.Element{}, size: size}
}

func (d *Dedup) Fresh(id int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e, ok := d.seen[id]; ok {
		d.order.MoveToFront(e)
		return false
	}
	d.seen[id] = d.order.PushFront(id)
	if d.order.Len() > d.size {
		delete(d.seen, d.order.Remove(d.order.Back()).(int))
	}
	return true
}

// Credits is a lock-free allowance.
type Credits struct{ left atomic.Int64 }

func (c *Credits) Take() bool {
	for {
		n := c.left.Load()
		if n == 0 {
			return false
		}
		if c.left.CompareAndSwap(n, n-1) {
			return true
		}
	}
}

// Stage maps in through f on several workers.
func Stage(ctx context.Context, in <-chan int, workers int, f func(int) int) <-chan int {
	out := make(chan int)
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for v := range in {
				select {
				case out <- f(v):
				case <-ctx.Done():
					return
				}
			}
		})
	}
	go func() {
		wg.Wait()
		close(out)
	}()
	return out
}
