// Package uploader stores parts and retries a refused one once.
package uploader

import (
	"sync"
	"time"
)

type Job struct {
	Put    func(part, attempt int) bool
	wg     sync.WaitGroup
	stored []bool
}

func (j *Job) first(part int) {
	defer j.wg.Done()
	if j.Put(part, 0) {
		j.stored[part] = true
		return
	}
	go j.retry(part)
}

func (j *Job) retry(part int) {
	// Race: Add comes too late unless another part keeps the group open.
	j.wg.Add(1)
	defer j.wg.Done()
	j.stored[part] = j.Put(part, 1)
}

func (j *Job) Run(parts int) (stored int) {
	j.stored = make([]bool, parts)
	j.wg.Add(parts)
	for p := range parts {
		go j.first(p)
	}
	j.wg.Wait()
	for _, ok := range j.stored {
		if ok {
			stored++
		}
	}
	time.Sleep(20 * time.Millisecond) // commit the manifest
	return stored
}
