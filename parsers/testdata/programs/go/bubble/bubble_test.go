package bubble

import (
	"testing"
	"testing/synctest"
)

func await(paid chan struct{}) { <-paid }

func TestBlocked(t *testing.T) {
	synctest.Test(t, func(*testing.T) { await(make(chan struct{})) })
}

// TestIdle waits outside any bubble, and is no part of a deadlock.
func TestIdle(t *testing.T) { t.Parallel() }

func TestLeft(t *testing.T) {
	synctest.Test(t, func(*testing.T) { go await(make(chan struct{})) })
}
