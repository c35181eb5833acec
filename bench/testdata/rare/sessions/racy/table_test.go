package sessions

import (
	"sync"
	"testing"
	"time"
)

func TestAuditDuringTraffic(t *testing.T) {
	tab := New(300)
	var wg sync.WaitGroup
	for shard := range 3 {
		wg.Go(func() { tab.Serve(shard, 3) })
	}
	time.Sleep(50 * time.Millisecond)
	if _, b := tab.Audit(217); b != 0 && b != 64 {
		t.Errorf("bytes %d", b)
	}
	wg.Wait()
	if n, b := tab.Audit(0); n != 300 || b != 64 {
		t.Errorf("served %d, bytes %d", n, b)
	}
}
