package rates

import (
	"testing"
	"time"
)

type table[V any] struct{ rate V }

//go:noinline
func (t *table[V]) set(rate V) { t.rate = rate }

func TestEmpty(t *testing.T) { t.Log("nothing to do") }

func TestSlow(t *testing.T) { t.Skip("needs a database") }

func TestReload(t *testing.T) {
	t.Run("cold", func(*testing.T) {})
	t.Run("warm", func(*testing.T) {
		var rates table[int]
		go rates.set(1)
		time.Sleep(50 * time.Millisecond)
		rates.set(2)
	})
}

func TestRound(t *testing.T) { t.Error("got 3, want 4") }
