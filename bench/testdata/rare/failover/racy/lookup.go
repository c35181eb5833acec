// Package failover asks a primary, then a replica.
package failover

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

const patience = 50 * time.Millisecond

var ErrUnavailable = errors.New("unavailable")

type Resolver struct {
	Primary      map[string]string
	Replica      map[string]string
	wg           sync.WaitGroup
	mu           sync.Mutex
	replicaReads int
}

func (r *Resolver) askPrimary(key string, out chan<- string) {
	v := r.Primary[key]
	out <- v
}

func (r *Resolver) askReplica(key string, out chan<- string) {
	v := r.Replica[key]
	r.mu.Lock()
	r.replicaReads++
	r.mu.Unlock()
	out <- v
}

func (r *Resolver) Lookup(key string) (string, error) {
	answers := make(chan string, 2)
	r.wg.Go(func() { r.askPrimary(key, answers) })
	select {
	case v := <-answers:
		return v, nil
	case <-time.After(patience):
	}
	r.wg.Go(func() { r.askReplica(key, answers) })
	select {
	case v := <-answers:
		return v, nil
	case <-time.After(patience):
	}
	// Race: replicaReads is read without mu when both backends are late.
	return "", fmt.Errorf("%w after %d replica reads", ErrUnavailable, r.replicaReads)
}

func (r *Resolver) Close() { r.wg.Wait() }
