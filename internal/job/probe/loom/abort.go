package loom

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
)

// goOnAfterAbort turns an abort that a conflict caused into that test's failure. The harness took the output of
// the other tests with it, so it gives the arguments that run them, if there are any.
func (c *invocation) goOnAfterAbort(output string) (args []string, more bool) {
	if !c.Harness || c.Output.Listed {
		return nil, false
	}
	_, summary, whole := readCopy(output)
	if !whole || len(summary.Problems) == 0 || slices.ContainsFunc(summary.Problems, func(p parsers.Problem) bool { return p.After == "" }) {
		return nil, false
	}
	var aborted []string
	for _, problem := range summary.Problems {
		aborted = append(aborted, problem.After)
	}
	selected := c.selectedTests()
	if !slices.Contains(selected, aborted[0]) {
		return nil, false
	}
	c.Aborted, c.Output = aborted, transcript{Listed: true, Failed: aborted}
	others := slices.DeleteFunc(selected, func(name string) bool { return slices.Contains(aborted, name) })
	return slices.Concat(withoutFilters(c.Args), []string{"--exact"}, others), len(others) > 0
}

func (c *invocation) selectedTests() (names []string) {
	var list bytes.Buffer
	relay := process.Relay{Args: slices.Concat(c.Runner, []string{c.Binary, "--list"}, c.Args), Env: os.Environ(), Stdout: &list}
	if ended, err := relay.Run(); err != nil || ended.Status != 0 {
		return nil
	}
	for line := range strings.Lines(list.String()) {
		if name, isTest := strings.CutSuffix(strings.TrimSpace(line), ": test"); isTest {
			names = append(names, name)
		}
	}
	return names
}

// takeValues are the harness's flags whose value may be the next argument.
var takeValues = []string{"--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z"}

func withoutFilters(args []string) (flags []string) {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && arg != "--exact" && arg != "--" || i > 0 && slices.Contains(takeValues, args[i-1]) {
			flags = append(flags, arg)
		}
	}
	return flags
}
