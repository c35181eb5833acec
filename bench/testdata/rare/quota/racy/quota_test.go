package quota

import (
	"sync"
	"testing"
	"time"
)

func TestTotalWhileSpending(t *testing.T) {
	l := &Ledger{accounts: map[string]*Account{"acme": {Limit: 10}, "zed": {Limit: 5}}}
	var wg sync.WaitGroup
	wg.Go(func() { l.Spend("acme", 4) })
	wg.Go(func() {
		time.Sleep(40 * time.Millisecond)
		if n := l.Total(); n != 0 && n != 4 {
			t.Errorf("total %d", n)
		}
	})
	wg.Wait()
	if n := l.Total(); n != 4 {
		t.Errorf("final total %d", n)
	}
}
