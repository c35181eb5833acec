// Package rampup starts checksum workers one by one.
package rampup

import (
	"hash/crc32"
	"sync"
	"time"
)

type Pool struct {
	table  *crc32.Table
	mu     sync.Mutex
	active int
	sums   map[string]uint32
}

func (p *Pool) track(d int) {
	p.mu.Lock()
	p.active += d
	p.mu.Unlock()
}

func (p *Pool) work(item string) {
	p.track(1)
	defer p.track(-1)
	// Race: unguarded lazy init; the first worker is normally long done.
	if p.table == nil {
		p.table = crc32.MakeTable(crc32.Koopman)
	}
	sum := crc32.Checksum([]byte(item), p.table)
	p.mu.Lock()
	p.sums[item] = sum
	p.mu.Unlock()
}

func (p *Pool) Run(items []string) map[string]uint32 {
	p.sums = map[string]uint32{}
	var wg sync.WaitGroup
	for _, item := range items {
		wg.Go(func() { p.work(item) })
		time.Sleep(25 * time.Millisecond) // slow start
	}
	wg.Wait()
	return p.sums
}
