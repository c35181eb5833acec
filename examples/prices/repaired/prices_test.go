package prices

import (
	"sync"
	"testing"
	"time"
)

func TestTotalDuringRefresh(t *testing.T) {
	list := New("tea", 300)
	var refresh sync.WaitGroup
	refresh.Go(func() { list.Set("cake", 450) })
	time.Sleep(30 * time.Millisecond) // The customer chooses.
	if got := Total(list, "tea", "tea"); got != 600 {
		t.Errorf("two teas cost %d", got)
	}
	refresh.Wait()
}
