package gorace

import (
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

const (
	// frameMark starts the lines that package testing itself prints under -test.v=test2json.
	frameMark   = "\x16"
	raceFailure = "race detected during execution of test"
	raceOutside = "testing: race detected outside of test execution"
	reportTitle = "WARNING: DATA RACE"
	noTestsLine = "testing: warning: no tests to run"
)

var (
	// Output that lacks its newline may stand in front of either. Indented text is a test's own log.
	statusLine = lazyregexp.New(`(?:^|\S)=== (RUN|CONT|NAME|PAUSE) +(\S*)$`)
	resultLine = lazyregexp.New(`--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)

	// benchmarkLine may have what the benchmark printed before or after its name. It may report any unit, or none.
	benchmarkLine = lazyregexp.New(`^\S*Benchmark\S*\s+\d+(\t|$)|\d\t +[\d.e+-]+ \S`)
	// benchmarkFailure has no time, and may name a sub-benchmark or add the number of processors.
	benchmarkFailure = lazyregexp.New(`--- FAIL: (Benchmark[^\s/-]*)\S*$`)
	// packageLine is go test's word on a package that passed, in text or in JSON.
	packageLine = lazyregexp.New(`(?:^|"Output":")ok  (?:\t|\\t)([^\s\\]+)(?:\t|\\t)`)
)

// tally follows the tests of one binary, by its output or by the events of its hooks.
type tally struct {
	// Run counts the tests with no subtests that passed or failed, so that a test whose subtests
	// were all skipped counts for nothing.
	Run, Benchmarks int
	Passed, Skipped []string
	// Raced are the top-level tests that a race failed.
	Raced   []string
	Started bool
	// Finished is true once the tests have all ended.
	Finished bool
	// NoTests is true when the binary said that it had none to run.
	NoTests  bool
	Reported bool
	// RacedOutside is true when a race failed the binary and none of its tests.
	RacedOutside bool
	// Hooked is true when the counts come from the binary's hooks.
	Hooked bool
	// Nested are the packages of a go test that the tests themselves ran.
	Nested []string
	// Marks say which changed code ran.
	Marks []string

	// speaker is the test that a log line would belong to.
	speaker string
	tests   map[string]*testState
	// failures counts, for each top-level test, the failures that no report caused.
	failures map[string]int
	testMain bool
}

type testState struct {
	parent, result string
	hasSubtests    bool
}

// read takes a line without its newline or mark.
func (t *tally) read(line string) {
	if strings.Contains(line, "=== ") {
		if match := statusLine.FindStringSubmatch(line); match != nil {
			t.status(match[1], match[2])
			return
		}
	}
	if strings.Contains(line, "--- ") {
		// Without -v, a failure is the first that is heard of a test.
		if match := resultLine.FindStringSubmatch(line); match != nil && (t.tests[match[2]] != nil || match[1] == "FAIL") {
			t.result(match[2], match[1])
			return
		}
		if match := benchmarkFailure.FindStringSubmatch(line); match != nil {
			t.speaker, t.state(match[1]).result = match[1], "FAIL"
		}
	}
	switch {
	case strings.HasSuffix(line, "PASS") || strings.HasSuffix(line, "FAIL"):
		// An earlier warning was a child process's, or that of an earlier m.Run.
		t.NoTests, t.Finished = t.NoTests && !t.Finished, true
	case line == noTestsLine:
		t.NoTests, t.Finished = true, false
	case strings.HasSuffix(line, raceOutside):
		t.RacedOutside = true
	case strings.HasSuffix(line, raceFailure):
		top, _, _ := strings.Cut(t.speaker, "/")
		t.raced(top)
	case strings.Contains(line, reportTitle):
		t.Reported = true
	case strings.Contains(line, "\t") && benchmarkLine.MatchString(line):
		t.Benchmarks++
	case strings.HasPrefix(line, "ok  \t"):
		if match := packageLine.FindStringSubmatch(line); match != nil {
			t.Nested = append(t.Nested, match[1])
		}
	}
}

// ran leaves out the parents of subtests that -run matched none of.
func (t *tally) ran() int {
	if t.NoTests {
		return t.Benchmarks
	}
	return t.Run + t.Benchmarks
}

func (t *tally) raced(test string) {
	if test != "" {
		t.Raced = lists.Add(t.Raced, test)
	}
}

func (t *tally) state(name string) *testState {
	if t.tests[name] == nil {
		t.begin(name)
	}
	return t.tests[name]
}

func (t *tally) status(verb, name string) {
	t.speaker = name
	if verb == "RUN" {
		// A PASS before this was a child process's, or that of an earlier m.Run.
		t.Started, t.Finished, t.NoTests = true, false, false
		t.begin(name)
	}
}

func (t *tally) begin(name string) {
	if t.tests == nil {
		t.tests = map[string]*testState{}
	}
	state := &testState{}
	if before := t.tests[name]; before != nil && before.result == "FAIL" {
		state.result = before.result
	}
	// A subtest's own name may hold slashes.
	for prefix := name; strings.Contains(prefix, "/") && state.parent == ""; {
		prefix = prefix[:strings.LastIndex(prefix, "/")]
		if parent := t.tests[prefix]; parent != nil {
			state.parent, parent.hasSubtests = prefix, true
		}
	}
	t.tests[name] = state
}

// result keeps a failure through later rounds of -count.
func (t *tally) result(name, result string) {
	t.speaker = name
	state := t.state(name)
	if result == "PASS" {
		t.Passed = append(t.Passed, name)
	}
	if state.result != "FAIL" {
		state.result = result
	}
	if result == "SKIP" {
		t.Skipped = append(t.Skipped, name)
	} else if !state.hasSubtests {
		t.Run++
	}
}

// held reports whether a test ran and did not fail. A benchmark that passes is given no result.
func (t *tally) held(name string) bool {
	state := t.tests[name]
	if isBenchmark(name) {
		return t.failures[name] == 0 && (state == nil || state.result != "FAIL")
	}
	return state != nil && state.result != "FAIL" && state.result != ""
}

func isBenchmark(name string) bool { return strings.HasPrefix(name, "Benchmark") }

// failed lists the top-level tests that failed.
func (t *tally) failed() []string {
	var names []string
	for name, state := range t.tests {
		if state.result == "FAIL" && state.parent == "" {
			names = append(names, name)
		}
	}
	for name := range t.failures {
		names = lists.Add(names, name)
	}
	return names
}
