package leftover

import (
	"testing"
	"time"
)

func TestNotifyReturnsHandle(t *testing.T) {
	Reset()
	done := Notify("deployed")
	if done == nil {
		t.Fatal("no handle")
	}
	<-done
}

func TestFormatIsStable(t *testing.T) {
	Reset()
	first := Format(" x ")
	time.Sleep(40 * time.Millisecond)
	if got := Format("x"); got != first {
		t.Errorf("%q then %q", first, got)
	}
}

func TestCustomPrefix(t *testing.T) {
	Reset()
	old := prefix
	prefix = "[ops] "
	defer func() { prefix = old }()
	time.Sleep(30 * time.Millisecond)
	if got := Format("x"); got != "[ops] x" {
		t.Errorf("got %q", got)
	}
}
