package tokenflight

import (
	"sync"
	"testing"
	"time"
)

func TestRefresh(t *testing.T) {
	var g Group
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			if tok := g.Do("svc", func() string { return "abc" }); tok.Value != "abc" {
				t.Errorf("got %+v", tok)
			}
		})
		time.Sleep(35 * time.Millisecond)
	}
	wg.Wait()
}
