package probe_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/suppressions"
)

func FuzzAnAppendedOptionWinsAndLeavesTheRest(f *testing.F) {
	fuzzing.Run(f, []string{"halt_on_error=1:log_path='/a b' exitcode=0\x00/tmp/my logs/tsan", "a=\"x:y\",b=\x00it's", "\x00'quoted", "a=1 \x00"}, func(t *testing.T, input string) {
		text, value, _ := strings.Cut(input, "\x00")
		// The runtime refuses a quote that is not closed, and has no way to hold both kinds. No file is to be read.
		_, closed := probe.ParseOptions(strings.ReplaceAll(text, "include", "")+" end=1", "")["end"]
		if strings.Contains(input, "include") || strings.Contains(text, "end") || !closed || strings.Contains(value, `"`) && strings.Contains(value, "'") {
			return
		}
		want := probe.ParseOptions(text, "")
		want["log_path"] = value
		if got := probe.ParseOptions(probe.AppendOption(text, "log_path", value), ""); !maps.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// A rule that the detector loads and racedesk does not list would hide races without a word.
func FuzzEveryRuleThatTheDetectorLoadsIsListed(f *testing.F) {
	fuzzing.Run(f, []string{"# owner: ana\nrace:Ring::push\n  mutex:Pool # why\n# switched-off: race:Old\n", "race:caf\xe9\x93.cc\n"}, func(t *testing.T, text string) {
		loads := 0
		for line := range strings.SplitSeq(text, "\n") {
			if line = strings.Trim(line, " \t\r"); line == "" || line[0] == '#' {
				continue
			}
			if _, err := suppressions.ParsePattern(strings.ReplaceAll(line, "\r", "")); err != nil {
				return // The detector refuses to start.
			}
			loads++
		}
		listed := probe.NativeRuleText(&probe.Job{}, "rules", text)
		if unread := len(listed) == 1 && listed[0].Line == 0; len(listed) < loads && !unread {
			t.Errorf("%d rules are loaded, and these listed: %+v", loads, listed)
		}
	})
}
