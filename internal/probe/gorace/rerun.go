package gorace

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/process"
	"github.com/racedesk/racedesk/triage"
)

// notRerun are the flags that would overwrite the first run's files, or run more than the tests.
var notRerun = []string{
	"test.coverprofile", "test.gocoverdir", "test.cpuprofile", "test.memprofile", "test.blockprofile",
	"test.mutexprofile", "test.trace", "test.testlogfile", "test.fuzz",
}

// rerun runs the tests that a race failed once more with reports off, to learn whether they also
// fail by themselves. It does so at once, while whatever a script set up for them is still there.
func (h *hooks) rerun(first *sighting, args []string, env probe.Env) []triage.Rerun {
	for _, flag := range notRerun {
		_, args = cutFlag(args, flag)
	}
	args = slices.DeleteFunc(args, hasPrefix("-test.failfast"))
	args, _ = verbose(selectTests(args, &first.Tally), first.Build.GoVersion)

	var again tally
	out := &output{tally: &again, console: io.Discard, transcript: io.Discard}
	ended, err := process.Relay{Args: slices.Concat(h.Exec, args), Env: reportsOff(env), Stdout: out, Stderr: out}.Run()
	if err != nil || ended.Interrupted || again.Reported {
		return nil
	}
	// A failure that no test owns, such as TestMain's, may be any test's.
	accounted := again.Finished && (ended.Status == 0 || again.anyFailed())
	var reruns []triage.Rerun
	for _, test := range first.Tally.Raced {
		reruns = append(reruns, triage.Rerun{Package: first.Build.Package, Test: test, Passed: accounted && again.held(test)})
	}
	return reruns
}

func reportsOff(env probe.Env) probe.Env {
	return env.With("GORACE", "report_bugs=0 atexit_sleep_ms=0")
}

// selectTests narrows the arguments to the tests that raced. A -run that picks subtests has to
// stay, so the other tests are then skipped instead.
func selectTests(args []string, first *tally) []string {
	benchmarks, args := cutFlag(args, "test.bench")
	runs, rest := cutFlag(args[1:], "test.run")
	if isBenchmark(first.Raced[0]) {
		// Benchmarks run only once every test has passed, so no test is among them.
		pattern := exactly(first.Raced)
		if _, below, picksSome := strings.Cut(last(benchmarks), "/"); picksSome {
			pattern += "/" + below
		}
		return slices.Concat(args[:1], []string{"-test.run=^$", "-test.bench=" + pattern}, rest)
	}
	if !strings.Contains(last(runs), "/") {
		return slices.Concat(args[:1], []string{"-test.run=" + exactly(first.Raced)}, rest)
	}
	var others []string
	for name, state := range first.tests {
		if state.parent == "" && !slices.Contains(first.Raced, name) {
			others = append(others, name)
		}
	}
	if len(others) == 0 {
		return args
	}
	skips, rest := cutFlag(args[1:], "test.skip")
	skip := strings.TrimSuffix(exactly(others)+"|"+last(skips), "|")
	return slices.Concat(args[:1], []string{"-test.skip=" + skip}, rest)
}

func exactly(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return "^(" + strings.Join(quoted, "|") + ")$"
}
