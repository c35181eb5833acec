package diff

import (
	"bytes"
	"slices"

	"github.com/racedesk/racedesk/parsers/syntax"
)

var sleepCalls = []string{"Sleep", "sleep", "usleep", "nanosleep", "clock_nanosleep", "thrd_sleep", "sleep_for", "sleep_until", "SleepFor"}

// AddedSleeps returns the calls that sleep on the changed lines, each from its name to its closing bracket.
func (c *Code) AddedSleeps() []syntax.Span {
	var sleeps []syntax.Span
	for _, line := range c.Lines {
		on := c.New.On(line, line)
		for i := on.First; i <= on.Last; i++ {
			// Outside a select, which makes it a timeout, receiving from time.After is a sleep.
			waits := c.New.Text(i) == "After" && c.New.Text(i-2) == "time" && c.New.Text(i-3) == "<-" && !c.New.Has(on, "case")
			if (waits || slices.Contains(sleepCalls, c.New.Text(i))) && c.New.Text(i+1) == "(" {
				sleeps = append(sleeps, syntax.Span{First: i, Last: c.New.MatchingBracket(i + 1)})
			}
		}
	}
	return sleeps
}

// timedSleeps take a length of time, which each language can multiply by zero.
var timedSleeps = []string{"Sleep", "sleep", "usleep", "sleep_for", "SleepFor", "After"}

// WithoutAddedSleeps gives the file's text with each added sleep lasting no time, if there is one.
// The calls stay, so that what they import and use is still needed.
func (f *File) WithoutAddedSleeps() (text []byte, found bool) {
	code, lines := f.Code(), bytes.SplitAfter(f.Text, []byte("\n"))
	inserts := map[int]string{}
	for _, sleep := range code.AddedSleeps() {
		if first := sleep.First + 2; first < sleep.Last && slices.Contains(timedSleeps, code.New.Text(sleep.First)) {
			inserts[first], inserts[sleep.Last] = "0*(", ")"
		}
	}
	for i, token := range slices.Backward(code.New.Tokens) {
		if insert, ok := inserts[i]; ok {
			line := lines[token.Line-1]
			lines[token.Line-1] = slices.Concat(line[:token.Column-1], []byte(insert), line[token.Column-1:])
		}
	}
	return bytes.Join(lines, nil), len(inserts) > 0
}
