package autosave

import (
	"testing"
	"time"
)

func TestCloseSaves(t *testing.T) {
	e := Open("draft")
	time.Sleep(2 * time.Millisecond)
	e.Close()
	if got := <-e.Saved; got != "draft" {
		t.Errorf("saved %q", got)
	}
}
