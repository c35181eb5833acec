package gorace

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/triage"
)

// notRerun are the flags that would overwrite the first run's files, or run more than the tests.
var notRerun = []string{
	"test.coverprofile", "test.gocoverdir", "test.cpuprofile", "test.memprofile", "test.blockprofile",
	"test.mutexprofile", "test.trace", "test.testlogfile", "test.fuzz",
}

// reportsOff is the GORACE of a rerun. The detector ignores the last option, which tells a rerun's
// children from processes that the job has silenced.
const reportsOff = "report_bugs=0 atexit_sleep_ms=0 racedesk_rerun=1"

// ownFailures says of each test that a race failed whether it has a failure of its own. The hooks
// tell, unless a TestMain may have failed too, or a failure may only follow from the race, as in
// "if !t.Run(...) { t.Fatal() }".
func (h *hooks) ownFailures(s *sighting, args []string, env probe.Env) []triage.Rerun {
	seen := &s.Tally
	if seen.Hooked && seen.Finished && !seen.testMain && !slices.ContainsFunc(seen.Raced, func(test string) bool { return seen.failures[test] > 0 }) {
		return s.outcomes(func(string) bool { return true })
	}
	if !h.Reruns {
		return nil
	}
	return h.rerun(s, args, env)
}

func (s *sighting) outcomes(passed func(test string) bool) []triage.Rerun {
	var reruns []triage.Rerun
	for _, test := range s.Tally.Raced {
		reruns = append(reruns, triage.Rerun{Package: s.Build.Package, Test: test, Passed: passed(test)})
	}
	return reruns
}

// rerun runs the tests that a race failed once more with reports off. It does so at once, while
// whatever a script set up for them is still there.
func (h *hooks) rerun(first *sighting, args []string, env probe.Env) []triage.Rerun {
	for _, flag := range notRerun {
		_, args = cutFlag(args, flag)
	}
	args = selectTests(slices.DeleteFunc(args, hasPrefix("-test.failfast")), &first.Tally)
	if !first.Tally.Hooked {
		args = slices.Insert(args, 1, "-test.v=true")
	}
	dir := first.dir() + "-rerun"
	if dir.make(h) != nil {
		return nil
	}
	env = env.With("GORACE", reportsOff).With(gobuild.DirVariable, string(dir)).With("GOCOVERDIR", dir.reports())

	var again tally
	out := &output{tally: &again, console: io.Discard, transcript: io.Discard}
	ended, err := process.Relay{Args: slices.Concat(h.Own[execHook], args), Env: env, Stdout: out, Stderr: out}.Run()
	if _, unread := again.readEvents(dir); err != nil || unread != nil || ended.Interrupted || again.Reported {
		return nil
	}
	// A failure that no test owns, such as TestMain's, may be any test's.
	accounted := again.Finished && (ended.Status == 0 || len(again.failed()) > 0)
	return first.outcomes(func(test string) bool { return accounted && again.held(test) })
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
