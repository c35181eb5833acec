package parsers

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var nativeTestMarkers = []marker{
	{"[ RUN      ] ", (*scanner).gtestRuns},
	{"[       OK ] ", (*scanner).gtestPassed},
	{"[  SKIPPED ] ", (*scanner).gtestSkipped},
	{"[  FAILED  ] ", (*scanner).gtestFailed},
	{"] 0 tests from 0 test ", (*scanner).noTestsFound},
	{"No tests were found!!!", (*scanner).noTestsFound},
	{"   Start ", (*scanner).ctestStarts},
	{" Test #", (*scanner).ctestEnds},
	{" Test  ", (*scanner).ctestEnds},
}

// nativeTests is what GoogleTest and ctest have said in a stream.
type nativeTests struct {
	// gtest is the running test, and ctest the one whose output this is.
	gtest, ctest string
	// conflicts counts those in the output of ctest's test.
	conflicts int
	// failed is true when ctest has failed the test. Its output may still follow.
	failed bool
	// counted is true when GoogleTest has counted the tests inside ctest's.
	counted bool
}

func (st *stream) runningNativeTest() string {
	switch {
	case st.native.gtest != "":
		return st.native.gtest
	case st.junit != nil:
		return st.junit.name
	}
	return st.native.ctest
}

// noteConflict lets a conflict explain the failure of the test whose output it is in.
func (st *stream) noteConflict() {
	st.native.conflicts++
	if st.junit != nil {
		st.junit.conflicts++
	}
}

func (s *scanner) gtestRuns(before, after []byte) bool {
	st := s.stream(before)
	st.printing, st.native.gtest = true, message(after)
	return true
}

// gtestEnded returns the test that the line ends, or "" for the list that GoogleTest prints last.
func (s *scanner) gtestEnded(before, after []byte) string {
	if !bytes.HasSuffix(after, []byte(" ms)")) {
		return ""
	}
	st := s.stream(before)
	st.native.gtest, st.native.counted = "", true
	name, _ := firstField(after)
	return message(bytes.TrimSuffix(name, []byte(",")))
}

func (s *scanner) gtestPassed(before, after []byte) bool {
	if s.gtestEnded(before, after) != "" && s.stream(before).junit == nil {
		s.summary.Tests.Passed++
	}
	return true
}

func (s *scanner) gtestSkipped(before, after []byte) bool {
	if s.gtestEnded(before, after) != "" && s.stream(before).junit == nil {
		s.summary.Tests.Skipped++
	}
	return true
}

// gtestFailed is always the test's own failure: a report does not fail a GoogleTest test.
func (s *scanner) gtestFailed(before, after []byte) bool {
	if name := s.gtestEnded(before, after); name != "" {
		s.summary.addFailed(FailedTest{Name: name})
	}
	return true
}

func (s *scanner) noTestsFound(_, _ []byte) bool {
	s.summary.Tests.Empty++
	return true
}

var (
	ctestStart  = lazyregexp.New(`^ *(\d+): (.+)$`)
	ctestResult = lazyregexp.New(`(?:\d+/\d+)? +Test +#(\d+): (.+?) \.+ *(\*\*\*)?([A-Z].*?) +[\d.]+ sec$`)
)

// ctestOutput returns the stream in which ctest -V prints the output of a test.
func (s *scanner) ctestOutput(lead, number []byte) *stream {
	numbered := slices.Concat(lead, []byte(" "), number, []byte(": "))
	s.numberStreams(numbered)
	return s.stream(numbered)
}

func (s *scanner) ctestStarts(before, after []byte) bool {
	m := ctestStart.FindSubmatch(after)
	if m == nil {
		return false
	}
	output := s.ctestOutput(before, m[1])
	s.endNativeTests(s.stream(before))
	output.native = nativeTests{ctest: message(m[2])}
	return true
}

func (s *scanner) ctestEnds(_, _ []byte) bool {
	text := s.line.Text
	at := ctestResult.FindIndex(text)
	if at == nil {
		return false
	}
	m := ctestResult.FindSubmatch(text[at[0]:])
	output := s.ctestOutput(text[:at[0]], m[1])
	s.closeReports(output)
	test := nativeTests{ctest: message(m[2]), conflicts: output.native.conflicts}
	switch outcome := string(m[4]); {
	case outcome == "Passed":
		if !output.native.counted {
			s.summary.Tests.Passed++
		}
	case outcome == "Skipped" || outcome == "Not Run (Disabled)":
		s.summary.Tests.Skipped++
	case outcome == "Timeout":
		s.problem(Timeout, text[at[0]:])
	case outcome == "Not Run":
		s.problem(BuildFailed, []byte("ctest could not run "+strconv.Quote(test.ctest)))
	case bytes.HasPrefix(m[4], []byte("Failed")):
		test.failed = true
	default:
		s.problem(Crashed, text[at[0]:])
	}
	output.native = nativeTests{}
	// Under --output-on-failure the test's output comes next, with ctest's own prefix.
	own := s.stream(text[:at[0]])
	s.closeReports(own)
	s.endNativeTests(own)
	if test.failed {
		own.native = test
	}
	return true
}

func (s *scanner) endNativeTests(st *stream) {
	if test := st.native; test.failed {
		s.summary.addFailed(FailedTest{Name: test.ctest, Explained: test.conflicts > 0})
	}
	st.native = nativeTests{}
}
