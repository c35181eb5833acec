package routes

import (
	"sync"
	"testing"
	"time"
)

func TestReloadUnderTraffic(t *testing.T) {
	var tab Table
	var wg sync.WaitGroup
	wg.Go(func() {
		if _, ok := tab.Match("/old"); ok {
			t.Error("matched /old")
		}
	})
	wg.Go(func() {
		time.Sleep(35 * time.Millisecond)
		tab.Reload(map[string]string{"/": "web"})
	})
	wg.Go(func() {
		time.Sleep(75 * time.Millisecond)
		if n, miss := tab.Status(); n > 1 || miss != "" && miss != "/old" {
			t.Errorf("status %d %q", n, miss)
		}
	})
	wg.Wait()
}
