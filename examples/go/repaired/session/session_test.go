package session

import (
	"sync"
	"testing"
	"time"
)

func TestSweepDuringRequests(t *testing.T) {
	var session Session
	var workers sync.WaitGroup
	now := time.Now()
	workers.Add(2)
	go func() { // serves requests
		defer workers.Done()
		for range 100 {
			session.Extend(now.Add(time.Hour))
		}
	}()
	go func() { // sweeps
		defer workers.Done()
		for range 100 {
			session.Expired(now)
		}
	}()
	workers.Wait()
	if session.Expired(now) {
		t.Error("the session expired although it was extended")
	}
}
