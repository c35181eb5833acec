package parsers

import "github.com/racedesk/racedesk/parsers/internal/unwrap"

// junitCase is the test case whose output a stream is reading.
type junitCase struct {
	name      string
	conflicts int
}

// JUnit implements unwrap.Sink. A suite is one Go process, and a case one process of any other kind.
func (s *scanner) JUnit(event unwrap.JUnitEvent) {
	s.line = &unwrap.Line{Source: unwrap.JUnitSource, Number: s.line.Number}
	if s.stress != nil {
		s.stress.readJUnit(event, s.line.Number)
	}
	st := s.stream(nil)
	s.closeReports(st)
	class, name := message([]byte(event.Class)), message([]byte(event.Name))
	switch event.Step {
	case unwrap.CaseStarted:
		st.junit = &junitCase{name: name}
		process := &st.goTest
		process.pkg, process.running, process.speaking = class, nil, nil
		// gotestsum files what happens outside the tests under TestMain.
		if isGoTest(topLevelTest(name)) {
			process.running, process.speaking = []byte(name), []byte(name)
		}
	case unwrap.CasePassed:
		s.summary.Tests.Passed++
	case unwrap.CaseSkipped:
		s.summary.Tests.Skipped++
	case unwrap.CaseFailed:
		s.junitFailure(st, class, name)
	case unwrap.SuiteEnded:
		s.endStream(st)
		st.junit = nil
	}
	s.endRustProcess(st)
}

func (s *scanner) junitFailure(st *stream, class, name string) {
	process := &st.goTest
	switch {
	case name == "TestMain" || st.rust.failures.failed[name]:
	case process.harnessed:
		process.fail(name)
	default:
		s.summary.addFailed(FailedTest{Package: class, Name: name, Explained: st.junit != nil && st.junit.conflicts > 0})
	}
}
