package parsers

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

var (
	// pytestPlace ends the traceback of a failure.
	pytestPlace = lazyregexp.New(`^(\S+\.py):(\d+): (?:\w+|in \S+)$`)
	// brokenTest matches the failures of a test that does not fit the code, or whose set-up failed.
	// They are to Python and Java what a build error is to Go. A None that turns up is no such thing.
	brokenTest = lazyregexp.New(`^(?:failed on setup|collection failure|(?:\w+\.)*` +
		`(?:Import|ModuleNotFound|Name|Syntax|Attribute|Type|NoSuchMethod|NoSuchField|NoClassDefFound)Error\b)`)
)

func (r *stressReader) readJUnit(event unwrap.JUnitEvent, line int) {
	test := FailedTest{Package: message([]byte(event.Class)), Name: message([]byte(event.Name))}
	switch event.Step {
	case unwrap.CaseStarted:
		r.junit = testFailure{}
	case unwrap.CasePassed:
		r.hold(test.Name)
	case unwrap.CaseFailed:
		first, _, _ := strings.Cut(event.Message, "\n")
		failure := r.junit
		failure.message = message([]byte(first))
		failure.broken = (brokenTest.MatchString(first) || brokenTest.MatchString(event.Type)) && !strings.Contains(first, "NoneType")
		if failure.lines.Start == 0 {
			failure.lines = LineRange{line, line}
		}
		r.fail(test, failure)
	case unwrap.CaseSkipped, unwrap.SuiteEnded:
	}
}

func (r *stressReader) readJUnitText(line *unwrap.Line) {
	if line.Source != unwrap.JUnitSource {
		return
	}
	if r.junit.lines.End = line.Number; r.junit.lines.Start == 0 {
		r.junit.lines.Start = line.Number
	}
	if match := pytestPlace.FindSubmatch(line.Text); match != nil {
		r.junit.place = Frame{File: message(match[1]), Line: number(match[2])}
	}
}
