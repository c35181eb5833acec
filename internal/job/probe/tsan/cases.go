package tsan

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// tally is what doctest, Catch2, Boost.Test and TAP programs said of their cases in one text.
type tally struct {
	run, skipped int
	// summaries counts the processes that spoke, and empty is the line of one that ran no case.
	summaries int
	empty     string
	// inJUnit is true within doctest's JUnit report, whose own total counts assertions.
	inJUnit bool

	// TAP's results count only in a text with a plan or, as when libuv runs one test, a first result.
	tapPlans, tapFirsts, tapRun, tapSkipped int
}

var (
	// doctest and Catch2 share "test cases: 3 | 2 passed | 1 skipped", but doctest's total leaves out the skipped.
	caseTotals   = lazyregexp.New(`^(\[doctest\] )?test cases: +(\d+) \|`)
	skippedCases = lazyregexp.New(`(\d+) skipped`)
	catchPassed  = lazyregexp.New(`^All tests passed \(.* in (\d+) test cases?\)|^Passed (?:all |both )?(\d+) test cases?\b`)
	xmlTotals    = lazyregexp.New(`^  <OverallResults(?:Test)?Cases successes="(\d+)" failures="(\d+)"`)
	boostSkip    = lazyregexp.New(`: Test case ".*" is skipped because precondition`)
	noCases      = lazyregexp.New(`^No tests ran\.?$|^Result: NOTESTS$|^Test setup error: (no test cases matching filter|test tree is empty)`)
	listing      = lazyregexp.New(`^\[doctest\] unskipped test cases passing the current filters|^(All available|Matching) (test cases|tags):$`)
	boostStart   = lazyregexp.New(`^Running (\d+) test cases?\.\.\.`)
	tapPlan      = lazyregexp.New(`^1\.\.(\d+)\s*(#.*)?$`)
	tapResult    = lazyregexp.New(`^(not )?ok( \d+\b| - |$)`)
	tapSkip      = lazyregexp.New(`(?i)[^\\]#\s*skip`)
)

func numberIn(pattern *lazyregexp.Regexp, line string) (number int, found bool) {
	match := pattern.FindStringSubmatch(line)
	for _, group := range match[min(1, len(match)):] {
		if number, err := strconv.Atoi(group); err == nil {
			return number, true
		}
	}
	return 0, false
}

func (t *tally) read(line string) {
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	line = strings.TrimRight(line, "\r\n")
	if total, found := numberIn(caseTotals, line); found {
		skipped, _ := numberIn(skippedCases, line)
		if strings.HasPrefix(line, "[doctest]") {
			skipped = 0 // they are mostly those that a filter left out
		}
		t.skipped += skipped
		t.add(total-skipped, line)
	} else if passed, found := numberIn(catchPassed, line); found {
		t.add(passed, line)
	} else if totals := xmlTotals.FindStringSubmatch(line); totals != nil {
		passed, _ := strconv.Atoi(totals[1])
		failed, _ := strconv.Atoi(totals[2])
		t.add(passed+failed, strings.TrimSpace(line))
	} else if started, found := numberIn(boostStart, line); found {
		t.add(started, line)
	} else if planned, found := numberIn(tapPlan, line); found {
		if t.tapPlans++; planned == 0 {
			t.empty = line
		}
	} else {
		t.readOther(line)
	}
}

func (t *tally) readOther(line string) {
	if strings.HasPrefix(strings.TrimPrefix(line, "not "), "ok 1 - ") {
		t.tapFirsts++
	}
	switch {
	case noCases.MatchString(line):
		t.add(0, line)
	case t.run > 0 && boostSkip.MatchString(line):
		t.run, t.skipped = t.run-1, t.skipped+1
	case strings.HasPrefix(line, "  <testsuite ") && strings.Contains(line, " doctest_version="):
		t.summaries, t.inJUnit = t.summaries+1, true
	case t.inJUnit && strings.HasPrefix(line, "    <testcase "):
		t.run++
	case line == "</testsuites>":
		t.inJUnit = false
	case listing.MatchString(line):
		t.summaries++
	case tapResult.MatchString(line) && tapSkip.MatchString(line):
		t.tapSkipped++
	case tapResult.MatchString(line):
		t.tapRun++
	}
}

func (t *tally) add(run int, line string) {
	t.summaries++
	if t.run += run; run == 0 {
		t.empty = line
	}
}

func (t *tally) merge(other tally) {
	t.run, t.skipped, t.summaries, t.empty = t.run+other.run, t.skipped+other.skipped, t.summaries+other.summaries, cmp.Or(t.empty, other.empty)
	t.tapPlans, t.tapFirsts = t.tapPlans+other.tapPlans, t.tapFirsts+other.tapFirsts
	t.tapRun, t.tapSkipped = t.tapRun+other.tapRun, t.tapSkipped+other.tapSkipped
}

func (t *tally) hasTAP() bool { return t.tapPlans+t.tapFirsts > 0 }

func (t *tally) processes() int { return t.summaries + max(t.tapPlans, t.tapFirsts) }

func (t *tally) counts() (run, skipped int) {
	if t.hasTAP() {
		return t.run + t.tapRun, t.skipped + t.tapSkipped
	}
	return t.run, t.skipped
}
