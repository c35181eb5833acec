package parsers

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

func nextestMarkers() []marker {
	found := []marker{{"Starting ", (*scanner).nextestStarts}}
	for status := range strings.FieldsSeq("PASS FAIL LEAK FLAKY TIMEOUT TMT ABORT ABRT SEGV SIGKILL SIGBUS SIGILL SIGTERM Summary") {
		found = append(found, marker{status + " [", (*scanner).nextestStatus})
	}
	return found
}

var (
	nextestStart = lazyregexp.New(`^\d+ tests? across \d+ binar`)
	nextestLine  = lazyregexp.New(`(?:TRY \d+ )?\b([A-Z][A-Z-]+|Summary) \[[ >]*[\d.]+s\] (?:\([^)]*\) )?(\S+) (.+)$`)
	nextestCount = lazyregexp.New(`(\d+) (passed|skipped)`)
)

func (s *scanner) nextestStarts(before, after []byte) bool {
	if !nextestStart.Match(after) {
		return false
	}
	st, process := s.rustHarness(before)
	s.endRustProcess(st)
	process.nextest = true
	if after[0] == '0' {
		s.summary.Tests.Empty++
	}
	return true
}

// nextestStatus reads "FAIL [   0.017s] (1/3) PACKAGE::BINARY TEST", and the summary.
func (s *scanner) nextestStatus(_, _ []byte) bool {
	text := s.line.Text
	at := nextestLine.FindIndex(text)
	if at == nil {
		return false
	}
	m := nextestLine.FindSubmatch(text[at[0]:])
	status, test := string(m[1]), message(m[3])
	if status == "SLOW" || status == "TERMINATING" {
		return true
	}
	st, process := s.rustHarness(text[:at[0]])
	repeated := !process.nextest && process.summarised
	s.endRustProcess(st)
	if status == "Summary" {
		s.nextestSummary(process, m[3])
		return true
	}
	if repeated {
		return true
	}
	binary := string(m[2])
	process.nextest, process.speaking = true, test
	process.binary = message([]byte(binary[strings.LastIndexByte(binary, ':')+1:]))
	switch {
	case status == "FAIL" || status == "LEAK-FAIL":
		process.fail(test)
	case status == "TIMEOUT" || status == "TMT":
		s.problem(Timeout, text[at[0]:])
	case strings.HasPrefix(status, "SIG") || status == "ABORT" || status == "ABRT" || status == "SEGV":
		s.problem(Crashed, text[at[0]:])
	}
	return true
}

func (s *scanner) nextestSummary(process *rustProcess, counts []byte) {
	process.nextest, process.summarised = false, true
	for _, m := range nextestCount.FindAllSubmatch(counts, -1) {
		if string(m[2]) == "passed" {
			s.summary.Tests.Passed += number(m[1])
		} else {
			s.summary.Tests.Skipped += number(m[1])
		}
	}
}
