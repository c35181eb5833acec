package batcher

import (
	"testing"
	"time"
)

func TestStop(t *testing.T) {
	b := New()
	b.Add("login")
	time.Sleep(40 * time.Millisecond)
	kept, dropped := b.Stop()
	<-b.exited
	if kept+dropped != 1 {
		t.Errorf("kept %d, dropped %d", kept, dropped)
	}
}
