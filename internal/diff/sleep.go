package diff

import (
	"slices"

	"github.com/racedesk/racedesk/internal/syntax"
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
				sleeps = append(sleeps, syntax.Span{First: i, Last: c.New.Partner(i + 1)})
			}
		}
	}
	return sleeps
}
