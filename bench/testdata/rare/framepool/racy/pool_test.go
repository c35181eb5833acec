package framepool

import (
	"sync"
	"testing"
	"time"
)

func TestTwoSenders(t *testing.T) {
	e := New()
	var wg sync.WaitGroup
	for i, msg := range []string{"hello", "again"} {
		wg.Go(func() {
			time.Sleep(time.Duration(i) * 45 * time.Millisecond)
			if n := e.Send(msg); n != 6 {
				t.Errorf("sent %d", n)
			}
		})
	}
	wg.Wait()
}
