// Package batcher groups events into batches.
package batcher

type Batcher struct {
	in      chan string
	quit    chan struct{}
	stopped chan struct{}
	exited  chan struct{}
	batches [][]string
	dropped int
}

func New() *Batcher {
	b := &Batcher{
		in:      make(chan string, 8),
		quit:    make(chan struct{}),
		stopped: make(chan struct{}),
		exited:  make(chan struct{}),
	}
	go b.loop()
	return b
}

func (b *Batcher) loop() {
	defer close(b.exited)
	var cur []string
	for {
		select {
		case e := <-b.in:
			if cur = append(cur, e); len(cur) == 2 {
				b.batches, cur = append(b.batches, cur), nil
			}
		case <-b.quit:
			b.batches = append(b.batches, cur)
			close(b.stopped)
			for len(b.in) > 0 {
				<-b.in
				// Race: Stop has already been let go.
				b.dropped++
			}
			return
		}
	}
}

func (b *Batcher) Add(e string) { b.in <- e }

func (b *Batcher) Stop() (kept, dropped int) {
	close(b.quit)
	<-b.stopped
	for _, batch := range b.batches {
		kept += len(batch)
	}
	return kept, b.dropped
}
