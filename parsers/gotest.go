package parsers

import (
	"bytes"
	"strings"
)

var goTestMarkers = []marker{
	{"=== RUN ", (*scanner).goTestRuns},
	{"=== CONT ", (*scanner).goTestResumes},
	{"=== NAME ", (*scanner).goTestSpeaks},
	{"--- PASS: ", (*scanner).goTestPassed},
	{"--- SKIP: ", (*scanner).goTestSkipped},
	{"--- FAIL: ", (*scanner).goTestFailed},
	{"=== FAIL: ", (*scanner).gotestsumFailure},
	{"FAIL\t", (*scanner).goPackageFailed},
	{"FAIL ", (*scanner).goPackageFailed},
	{"ok  \t", (*scanner).goPackagePassed},
	{"ok   ", (*scanner).goPackagePassed},
	{"[no test files]", (*scanner).goPackageEmpty},
	{"exit status ", (*scanner).goProcessExited},
	{"signal: ", (*scanner).goProcessKilled},
	{"race detected during execution of ", (*scanner).goRaceFailedTest},
	{"race detected outside of test execution", (*scanner).goRaceOutsideTests},
	{" data race(s)", (*scanner).goRaceCount},
}

// goProcess is what is known of the Go program that a stream is running.
type goProcess struct {
	// pkg is set where a wrapper names the package before its output.
	pkg string
	// running is the test that was last seen to start, and speaking the one whose log is being printed.
	running, speaking []byte
	// unownedRace is true after a race failed what has no name yet: with -v, a benchmark's log comes before its result.
	unownedRace bool
	// parallel is true once tests have resumed side by side. running is then what their names share.
	parallel bool
	// harnessed is true once the testing package has printed something.
	harnessed       bool
	passed, skipped int
	failures        failureSet

	// reports counts the race detector's reports, and conflicts also those of the runtime.
	reports, conflicts int
	// waiting holds the conflicts whose package is not known yet.
	waiting []*goConflict
	// sign is the first evidence of a race other than a report.
	sign *Conflict
	// crash is a panic that no traceback has confirmed yet.
	crash *Problem
	// stopped is true after a crash or a timeout.
	stopped bool
	// traced is a panic that a traceback has confirmed, unless its first frame shows that the
	// program recovered and printed that itself. tracedAt is the line of the traceback's heading.
	traced   *Problem
	tracedAt int
}

// goHarness returns the process whose testing package printed the current line, or nil if a
// test is only logging such words.
func (s *scanner) goHarness(before []byte) *goProcess {
	if isTestLog(before) {
		return nil
	}
	// A prefix does not run into the line with a word, but output that lacks its newline does.
	if len(before) > 0 && isWordRune(rune(before[len(before)-1])) {
		before = s.ownPrefix(before)
	}
	st := s.stream(before)
	process := &st.goTest
	st.printing, process.harnessed = true, true
	if s.line.Package != "" {
		process.pkg = s.line.Package
	}
	return process
}

func (s *scanner) goTestRuns(before, after []byte) bool {
	if process := s.goHarness(before); process != nil {
		name := goTestName(after)
		process.running = append(process.running[:0], name...)
		process.speaking = append(process.speaking[:0], name...)
		process.parallel = false
	}
	return true
}

func (s *scanner) goTestResumes(before, after []byte) bool {
	if process := s.goHarness(before); process != nil {
		name := goTestName(after)
		process.speaking = append(process.speaking[:0], name...)
		if process.parallel {
			name = []byte(commonTest(string(process.running), string(name)))
		}
		process.running, process.parallel = append(process.running[:0], name...), true
	}
	return true
}

func (s *scanner) goTestSpeaks(before, after []byte) bool {
	if process := s.goHarness(before); process != nil {
		process.speaking = append(process.speaking[:0], goTestName(after)...)
		if !process.parallel {
			process.running = append(process.running[:0], process.speaking...)
		}
	}
	return true
}

func goTestName(text []byte) []byte {
	text = text[skipBlanks(text):]
	text = text[:min(len(text), maxMessage)]
	return text[:indexBlank(text)]
}

// goTestEnded returns the process, or nil if the line is not a test's result.
func (s *scanner) goTestEnded(before, after []byte) *goProcess {
	process := s.goHarness(before)
	if process != nil {
		process.running = process.running[:0]
		process.speaking = append(process.speaking[:0], goTestName(after)...)
	}
	return process
}

func (s *scanner) goTestPassed(before, after []byte) bool {
	if process := s.goTestEnded(before, after); process != nil {
		process.passed++
	}
	return true
}

func (s *scanner) goTestSkipped(before, after []byte) bool {
	if process := s.goTestEnded(before, after); process != nil {
		process.skipped++
	}
	return true
}

func (s *scanner) goTestFailed(before, after []byte) bool {
	if process := s.goTestEnded(before, after); process != nil {
		test := message(process.speaking)
		process.fail(test)
		if process.unownedRace && strings.HasPrefix(test, "Benchmark") {
			process.failures.explain(test)
		}
		process.unownedRace = false
	}
	return true
}

func (p *goProcess) fail(test string) {
	p.failures.fail(test)
	for end := strings.LastIndexByte(test, '/'); end > 0; end = strings.LastIndexByte(test[:end], '/') {
		p.failures.explain(test[:end])
	}
}

// gotestsumFailure reads "=== FAIL: PACKAGE TEST (0.02s)", under which gotestsum prints a test's output.
func (s *scanner) gotestsumFailure(before, after []byte) bool {
	pkg, rest := firstField(after)
	st := s.stream(before)
	if st.goTest.pkg != string(pkg) {
		s.endGoProcess(st, "")
	}
	process := &st.goTest
	process.harnessed, process.pkg = true, message(pkg)
	process.running, process.speaking = nil, nil
	if test := goTestName(rest); len(test) > 0 && test[0] != '(' {
		process.running, process.speaking = bytes.Clone(test), bytes.Clone(test)
		process.fail(message(test))
	}
	return true
}

// parsePackageResult reads what follows "ok" or "FAIL": a package, and its time or a remark.
func parsePackageResult(before, after []byte) (pkg string, remark []byte, ok bool) {
	name, remark := firstField(after)
	first, _ := firstField(remark)
	timed := len(first) > 1 && isDigit(first[0]) && first[len(first)-1] == 's'
	remarked := string(first) == "(cached)" || bytes.HasSuffix(remark, []byte(" failed]"))
	glued := len(before) > 0 && isLetter(rune(before[len(before)-1]))
	if !timed && !remarked || glued || name[0] == '[' || isTestLog(before) {
		return "", nil, false
	}
	return message(name), remark, true
}

func (s *scanner) goPackagePassed(before, after []byte) bool {
	pkg, remark, ok := parsePackageResult(before, after)
	if !ok {
		return false
	}
	st := s.stream(before)
	s.closeReports(st)
	process := &st.goTest
	switch {
	case bytes.HasPrefix(remark, []byte("(cached)")):
		s.summary.Tests.Cached++
		process.passed, process.skipped = 0, 0
	case bytes.Contains(remark, []byte("[no tests to run]")):
		s.summary.Tests.Empty++
	case process.passed+process.skipped == 0:
		process.passed = 1
	}
	// A report from a program that ran before the tests is not this package's.
	for _, c := range process.waiting {
		c.foreign = !c.underTest
	}
	s.endGoProcess(st, pkg)
	return true
}

func (s *scanner) goPackageFailed(before, after []byte) bool {
	pkg, remark, ok := parsePackageResult(before, after)
	if !ok {
		return false
	}
	st := s.stream(before)
	s.closeReports(st)
	process := &st.goTest
	if bytes.HasSuffix(remark, []byte(" failed]")) {
		s.problem(BuildFailed, s.rest(before))
	} else if len(process.failures.names)+len(process.waiting) == 0 && process.sign == nil && !process.stopped {
		s.goSigns.noteSilentFailure(pkg, Problem{Kind: Crashed, Message: message(s.rest(before)), Line: s.line.Number})
	}
	s.endGoProcess(st, pkg)
	return true
}

func (s *scanner) goPackageEmpty(_, _ []byte) bool {
	s.summary.Tests.Empty++
	return true
}

// goProcessExited reads the line that go run and go test print after a program that failed.
func (s *scanner) goProcessExited(before, after []byte) bool {
	if _, length := leadingNumber(after); length != len(after) {
		return false
	}
	if st := s.knownStream(before); st != nil && (string(after) == raceExitStatus || !st.goTest.isTestBinary()) {
		s.closeReports(st)
		s.endGoRaces(st)
	}
	return true
}

const raceExitStatus = "66"

// isTestBinary reports whether the process runs tests. These print the errors of the commands they
// start, and a package's result marks their end.
func (p *goProcess) isTestBinary() bool {
	return p.harnessed || len(p.waiting) > 0 && p.waiting[len(p.waiting)-1].underTest
}

func (s *scanner) goProcessKilled(before, after []byte) bool {
	switch string(bytes.TrimSuffix(after, []byte(" (core dumped)"))) {
	case "killed", "aborted", "segmentation fault", "bus error", "illegal instruction", "terminated":
		if st := s.knownStream(before); st != nil && (!st.goTest.harnessed || !isIndented(before)) {
			s.problem(Crashed, s.rest(before))
			st.goTest.stopped = true
			return true
		}
	}
	return false
}

// endGoProcess settles a process. pkg is the package that its last line names, if any.
func (s *scanner) endGoProcess(st *stream, pkg string) {
	s.endGoRaces(st)
	process := &st.goTest
	s.settleGoCrash(process)
	if pkg == "" {
		pkg = process.pkg
	}
	for _, c := range process.waiting {
		pkg = c.settle(pkg)
		if !process.harnessed {
			s.goSigns.noteLooseReport(c)
		}
	}
	process.failures.addTo(&s.summary, pkg)
	if st.junit == nil {
		s.summary.Tests.Passed += process.passed
		s.summary.Tests.Skipped += process.skipped
	}
	*process = goProcess{running: process.running[:0], speaking: process.speaking[:0]}
}
