package lazyregexp_test

import (
	"testing"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

func TestABadExpressionFailsATestThatNeverUsesIt(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	lazyregexp.New("(")
}
