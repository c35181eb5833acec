package printable

import (
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

func FuzzTextIsInertAndStaysAsItIs(f *testing.F) {
	fuzzing.Run(f, []string{"a\x1b[2J\r\n  ::error::x ##[group] ##vso[a] \u202e\n:::a\n###[[b"}, func(t *testing.T, text string) {
		clean := Text(text)
		for line := range strings.SplitSeq(clean, "\n") {
			if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") || strings.ContainsAny(line, "\x1b\r\u202e") {
				t.Errorf("%q is left", line)
			}
		}
		if Text(clean) != clean || strings.Count(clean, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q, and then %q", clean, Text(clean))
		}
	})
}
