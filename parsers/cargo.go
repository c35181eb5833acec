package parsers

import (
	"bytes"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

var cargoMarkers = []marker{
	{"Running ", (*scanner).cargoBinary},
	{"running ", (*scanner).cargoRunning},
	{" ... ", (*scanner).cargoTestResult},
	{"panic ...", (*scanner).cargoExpectsPanic},
	{" --- FAILED", (*scanner).cargoQuietFailure},
	{"FAILED", (*scanner).cargoLateFailure},
	{" stdout ----", (*scanner).cargoSection},
	{"failures:", (*scanner).cargoFailuresFollow},
	{"successes:", (*scanner).cargoSuccessesFollow},
	{"test result: ", (*scanner).cargoTotals},
}

// rustProcess is what is known of the Rust test binary that a stream is running.
type rustProcess struct {
	binary string
	// nextest is true while nextest runs. It gives each test a process, and counts the tests itself.
	nextest bool
	// summarised is true after nextest's summary, where it lists the failures again.
	summarised bool
	// speaking is the test whose output is being printed, and undecided one whose result is yet to come.
	speaking, undecided string
	// inFailures is true in the part of the output that holds the failed tests.
	inFailures bool
	panicked   map[string]bool
	// panicking is the test of the latest panic, and abortedAfter the one whose conflict ended the process.
	panicking, abortedAfter string
	// expected holds the should_panic tests that have not failed.
	expected map[string]bool
	// finished is true once the totals have been printed.
	finished bool
	failures failureSet
	waiting  []*entry
}

func (p *rustProcess) notePanic(test string) {
	if p.panicked == nil || len(p.panicked) > maxFailedTests {
		p.panicked = map[string]bool{}
	}
	p.panicked[test] = true
}

func (p *rustProcess) wait(e *entry) {
	for len(p.waiting) > 0 && p.waiting[0].emitted {
		p.waiting = p.waiting[1:]
	}
	p.waiting = append(p.waiting, e)
}

func (p *rustProcess) fail(test string) {
	p.failures.fail(test)
	delete(p.expected, test)
	p.undecided = ""
}

// rustHarness returns the process of the stream, after ending the panic that it was printing.
func (s *scanner) rustHarness(before []byte) (*stream, *rustProcess) {
	st := s.stream(before)
	for _, r := range s.reports {
		if r.stream == st && r.conflict.Detector == Loom {
			s.closeReport(r)
			break
		}
	}
	return st, &st.rust
}

var (
	cargoBinaryPath = lazyregexp.New(`deps[/\\]([\w-]+)-[0-9a-f]{16}\b`)
	cargoTestCount  = lazyregexp.New(`^(\d+) tests?$`)
	cargoTestLine   = lazyregexp.New(`test (\S+|\S+ - .*\(line \d+\))( - should panic)?(?: - [a-z ]+)?$`)
	cargoCounts     = lazyregexp.New(`^(?:ok|FAILED)\. (\d+) passed; (\d+) failed; (\d+) ignored`)
)

func (s *scanner) cargoBinary(before, after []byte) bool {
	m := cargoBinaryPath.FindSubmatch(after)
	if m == nil {
		return false
	}
	st, process := s.rustHarness(before)
	s.endRustProcess(st)
	process.binary, process.nextest = message(m[1]), false
	return true
}

func (s *scanner) cargoRunning(before, after []byte) bool {
	if len(after) == 0 || !isDigit(after[0]) || !cargoTestCount.Match(after) || isProse(before) {
		return false
	}
	// nextest prints a test's standard output after its status line, and JUnit after its failure.
	if st, process := s.rustHarness(before); !process.nextest && st.junit == nil {
		s.endRustProcess(st)
		if string(after) == "0 tests" {
			s.summary.Tests.Empty++
		}
	}
	return true
}

// cargoTestResult reads "test NAME ... ok". With no capture, the result may come lines later.
func (s *scanner) cargoTestResult(before, after []byte) bool {
	if !bytes.Contains(before, []byte("test ")) {
		return false
	}
	m := cargoTestLine.FindSubmatchIndex(before)
	if m == nil {
		return false
	}
	process, test := &s.stream(before[:m[0]]).rust, message(before[m[2]:m[3]])
	if m[4] >= 0 && len(process.expected) < maxFailedTests {
		if process.expected == nil {
			process.expected = map[string]bool{}
		}
		process.expected[test] = true
	}
	switch result, _ := firstField(after); string(result) {
	case "FAILED":
		process.fail(test)
	case "ok", "ignored", "ignored,":
	default:
		process.speaking, process.undecided = test, test
		return false
	}
	return true
}

// cargoExpectsPanic reads "test NAME - should panic ..." where the panic's newline cuts it off.
func (s *scanner) cargoExpectsPanic(before, after []byte) bool {
	return len(after) == 0 && s.cargoTestResult(s.line.Text[:len(before)+len("panic")], nil)
}

func (s *scanner) cargoQuietFailure(before, _ []byte) bool {
	start := bytes.LastIndexByte(before, ' ') + 1
	s.stream(before[:start]).rust.fail(message(before[start:]))
	return true
}

func (s *scanner) cargoLateFailure(before, after []byte) bool {
	if len(after) > 0 {
		return false
	}
	if st := s.knownStream(before); st != nil && st.rust.undecided != "" {
		st.rust.fail(st.rust.undecided)
	}
	return true
}

// cargoSection reads "---- NAME stdout ----".
func (s *scanner) cargoSection(before, _ []byte) bool {
	start := bytes.LastIndex(before, []byte("---- "))
	if start < 0 {
		return false
	}
	_, process := s.rustHarness(before[:start])
	process.speaking = message(before[start+len("---- "):])
	if process.inFailures {
		process.fail(process.speaking)
	}
	return true
}

func (s *scanner) cargoFailuresFollow(before, after []byte) bool {
	return s.cargoPart(before, after, true)
}

func (s *scanner) cargoSuccessesFollow(before, after []byte) bool {
	return s.cargoPart(before, after, false)
}

func (s *scanner) cargoPart(before, after []byte, failures bool) bool {
	if len(after) > 0 || s.knownStream(before) == nil {
		return false
	}
	_, process := s.rustHarness(before)
	process.inFailures = failures
	return true
}

func (s *scanner) cargoTotals(before, after []byte) bool {
	m := cargoCounts.FindSubmatch(after)
	if m == nil {
		return false
	}
	st, process := s.rustHarness(before)
	process.finished = true
	if !process.nextest && st.junit == nil {
		s.summary.Tests.Passed += number(m[1])
		s.summary.Tests.Skipped += number(m[3])
	}
	// A failure that was not named must not let a should_panic test pass.
	if number(m[2]) > len(process.failures.names) {
		for _, e := range process.waiting {
			if !e.emitted && e.conflict.Test != "" && !process.expected[e.conflict.Test] {
				process.fail(e.conflict.Test)
			}
		}
	}
	if number(m[2]) > len(process.failures.names) {
		process.fail("(unnamed)")
		process.expected = nil
	}
	return true
}

// endRustProcess lets the conflicts of a process go, but for those that a test expected.
func (s *scanner) endRustProcess(st *stream) {
	process := &st.rust
	for _, e := range process.waiting {
		test := e.conflict.Test
		// A process that died may have taken the test with it before its result.
		e.held, e.dropped = false, process.expected[test] && (process.finished || process.undecided != test)
	}
	process.failures.addTo(&s.summary, process.binary)
	*process = rustProcess{binary: process.binary, nextest: process.nextest, summarised: process.summarised}
}
