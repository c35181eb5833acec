package inventory

import (
	"sync"
	"testing"
)

func TestBrowseDuringCheckout(t *testing.T) {
	const items = 100
	stock := NewStock(items)
	var shoppers sync.WaitGroup
	shoppers.Add(2)
	go func() { // checks out
		defer shoppers.Done()
		for range items {
			stock.Reserve()
		}
	}()
	go func() { // browses
		defer shoppers.Done()
		for range items {
			stock.Label()
		}
	}()
	shoppers.Wait()
	if got := stock.Label(); got != "sold out" {
		t.Errorf("Label() = %q, want sold out", got)
	}
}
