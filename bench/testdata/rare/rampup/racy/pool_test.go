package rampup

import "testing"

func TestRun(t *testing.T) {
	var p Pool
	if got := p.Run([]string{"a", "b", "c", "d", "e"}); len(got) != 5 {
		t.Errorf("got %v", got)
	}
}
