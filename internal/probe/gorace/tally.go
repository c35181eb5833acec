package gorace

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// frameMark starts the lines that package testing itself prints under -test.v=test2json.
	frameMark   = "\x16"
	raceFailure = "race detected during execution of test"
	reportTitle = "WARNING: DATA RACE"
)

var (
	// Output that lacks its newline may stand in front of either. Indented text is a test's own log.
	statusLine = regexp.MustCompile(`(?:^|\S)=== (RUN|CONT|NAME|PAUSE) +(\S*)$`)
	resultLine = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)

	benchmarkLine = regexp.MustCompile(`^(Benchmark\S*)?\s+\d+\t.* ns/op`)
	// benchmarkFailure has no time, and may name a sub-benchmark or add the number of processors.
	benchmarkFailure = regexp.MustCompile(`--- FAIL: (Benchmark[^\s/-]*)\S*$`)
	// packageLine is go test's word on a package that passed, in text or in JSON.
	packageLine = regexp.MustCompile(`(?:^|"Output":")ok  (?:\t|\\t)([^\s\\]+)(?:\t|\\t)`)
)

// tally follows the verbose output of one test binary.
type tally struct {
	// Run counts the tests with no subtests that passed or failed, so that a test whose subtests
	// were all skipped counts for nothing.
	Run             int
	Passed, Skipped []string
	// Raced are the top-level tests that a race failed.
	Raced   []string
	Started bool
	// Finished is true once the binary has printed its closing PASS or FAIL.
	Finished bool
	Reported bool
	// Nested are the packages of a go test that the tests themselves ran.
	Nested []string

	// speaker is the test that a log line would belong to.
	speaker string
	tests   map[string]*testState
}

type testState struct {
	parent, result string
	hasSubtests    bool
}

// read takes a line without its newline or mark. If it is a test's result, read says whose.
func (t *tally) read(line string) (ended string) {
	if strings.Contains(line, "=== ") {
		if match := statusLine.FindStringSubmatch(line); match != nil {
			t.status(match[1], match[2])
			return ""
		}
	}
	if strings.Contains(line, "--- ") {
		if match := resultLine.FindStringSubmatch(line); match != nil && t.tests[match[2]] != nil {
			t.result(match[2], match[1])
			return match[2]
		}
		if match := benchmarkFailure.FindStringSubmatch(line); match != nil && t.tests[match[1]] != nil {
			t.tests[match[1]].result = "FAIL"
		}
	}
	switch {
	case line == "PASS" || line == "FAIL":
		t.Finished = true
	case line == "testing: warning: no tests to run":
		// The parents of subtests that -run matched none of have passed by now.
		t.Run = 0
	case strings.HasSuffix(line, raceFailure):
		if top, _, _ := strings.Cut(t.speaker, "/"); top != "" && !slices.Contains(t.Raced, top) {
			t.Raced = append(t.Raced, top)
		}
	case strings.Contains(line, reportTitle):
		t.Reported = true
	case strings.Contains(line, " ns/op") && benchmarkLine.MatchString(line):
		t.Run++
	case strings.HasPrefix(line, "ok  \t"):
		if match := packageLine.FindStringSubmatch(line); match != nil {
			t.Nested = append(t.Nested, match[1])
		}
	}
	return ""
}

func (t *tally) status(verb, name string) {
	t.speaker = name
	if verb != "RUN" {
		return
	}
	if t.tests == nil {
		t.tests = map[string]*testState{}
	}
	// A PASS before this was a child process's, or that of an earlier m.Run.
	t.Started, t.Finished = true, false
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
	state := t.tests[name]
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
	return state != nil && state.result != "FAIL" && (state.result != "" || isBenchmark(name))
}

func isBenchmark(name string) bool { return strings.HasPrefix(name, "Benchmark") }

func (t *tally) anyFailed() bool {
	for _, state := range t.tests {
		if state.result == "FAIL" {
			return true
		}
	}
	return false
}
