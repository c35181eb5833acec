package parsers

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var (
	jcstressHeading = lazyregexp.New(`(?:^|[.\s])\[(OK|FAILED|ERROR|VM ERROR|TIMEOUT|SKIPPED)\] ([\w$]+(?:\.[\w$]+)+)$`)
	// The samples are grouped as the JVM's locale has it.
	jcstressOutcome = lazyregexp.New(`(?:^|\s\s)\s*(\S.*?)\s\s+(\d[\d,.'’\x{a0}\x{202f}]*)\s+<?[\d.,]+%\s+(Acceptable|Interesting|Forbidden|Unknown)(?:\s+(.*))?$`)
	jcstressTotals  = lazyregexp.New(`\(Results: \d+ planned; (\d+) passed,`)
)

const maxOutcomes = 100

// jcstressReader reads JCStress's console. That shows a test once for each JVM that failed it, and
// again at the end with the sums.
type jcstressReader struct {
	tests   []*jcstressTest
	byName  map[string]*jcstressTest
	current *jcstressTest
	// prefix is the length of what a build tool or CI system put before the current heading.
	prefix int
	// passed counts the configurations that passed, which is all that is said of them without -v.
	passed int
}

type jcstressTest struct {
	name, status string
	lines        LineRange
	samples      int64
	forbidden    []forbiddenOutcome
}

type forbiddenOutcome struct {
	result, description string
	count               int64
}

// read reports whether the line is one of JCStress's.
func (r *jcstressReader) read(text []byte, line int) bool {
	if match := jcstressHeading.FindSubmatch(text); match != nil {
		r.prefix = len(bytes.TrimRight(text[:len(text)-len(match[0])], ". "))
		r.start(message(match[2]), string(match[1]), line)
		return true
	}
	if match := jcstressTotals.FindSubmatch(text); match != nil {
		r.passed, r.current = max(r.passed, number(match[1])), nil
		return true
	}
	test := r.current
	if test == nil {
		return false
	}
	if bytes.HasSuffix(text, []byte("Results across all configurations:")) {
		test.samples, test.forbidden = 0, nil
		return true
	}
	match := jcstressOutcome.FindSubmatch(text[min(r.prefix, len(text)):])
	if match != nil {
		test.count(match)
		test.lines.End = line
	}
	return match != nil
}

func (r *jcstressReader) start(name, status string, line int) {
	if r.current = r.byName[name]; r.current == nil {
		if len(r.tests) == maxFailedTests {
			return
		}
		if r.byName == nil {
			r.byName = map[string]*jcstressTest{}
		}
		r.current = &jcstressTest{name: name}
		r.byName[name], r.tests = r.current, append(r.tests, r.current)
	}
	// A test that passed in one JVM does not undo its failure in another.
	if test := r.current; test.status == "" || test.status == "SKIPPED" || status != "OK" && status != "SKIPPED" {
		test.status, test.lines = status, LineRange{line, line}
	}
}

func (t *jcstressTest) count(row [][]byte) {
	digits := bytes.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, row[2])
	count, _ := strconv.ParseInt(string(digits), 10, 64)
	t.samples += count
	if expect := string(row[3]); count == 0 || expect == "Acceptable" || expect == "Interesting" {
		return
	}
	result := message(row[1])
	if i := slices.IndexFunc(t.forbidden, func(o forbiddenOutcome) bool { return o.result == result }); i >= 0 {
		t.forbidden[i].count += count
	} else if len(t.forbidden) < maxOutcomes {
		t.forbidden = append(t.forbidden, forbiddenOutcome{result, message(row[4]), count})
	}
}

func (r *jcstressReader) finish(stress *stressReader, summary *summaryBuilder) (conflicts []Conflict) {
	named := 0
	for _, test := range r.tests {
		conflict := Conflict{Kind: Invariant, Test: test.name, Message: test.describe(), Lines: test.lines}
		switch test.status {
		case "OK":
			stress.hold(test.name)
			named++
			continue
		case "SKIPPED":
			summary.Tests.Skipped++
			continue
		case "VM ERROR":
			summary.addProblem(Problem{Kind: Crashed, Message: "[VM ERROR] " + test.name, Line: test.lines.Start})
			continue
		case "TIMEOUT":
			conflict.Kind, conflict.Message = Hang, "JCStress gave up waiting for the actors"
		case "ERROR":
			conflict.Message = "an actor threw an exception"
		}
		summary.addFailed(FailedTest{Name: test.name, Explained: true})
		conflicts = append(conflicts, conflict)
	}
	summary.Tests.Passed += max(named, min(r.passed, 1))
	return conflicts
}

func (t *jcstressTest) describe() string {
	var parts []string
	for _, outcome := range t.forbidden {
		part := fmt.Sprintf("forbidden outcome [%s] in %d of %d samples", outcome.result, outcome.count, t.samples)
		if outcome.description != "" {
			part += " (" + outcome.description + ")"
		}
		parts = append(parts, part)
	}
	return message([]byte(strings.Join(parts, "; ")))
}
