package pricecache

import (
	"testing"
	"time"
)

func TestGetWhileWarming(t *testing.T) {
	var c Cache
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.Warm(map[string]int{"tea": 3})
	}()
	time.Sleep(40 * time.Millisecond)
	if p, _ := c.Get("tea"); p != 0 && p != 3 {
		t.Errorf("price %d", p)
	}
	<-done
	if p, src := c.Get("tea"); p != 3 || src != "snapshot" {
		t.Errorf("got %d from %q", p, src)
	}
}
