package parsers

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/parsers/internal/unwrap"
)

const missingReportHint = "The log shows that a race was detected, but not its report. " +
	"Keep standard error, and upload any log_path files with the log."

// unreported is the conflict for a sign of a race on the current line.
func (s *scanner) unreported(detector Detector, text string) Conflict {
	return Conflict{
		Detector: detector, Kind: DataRace, Message: text, Unreported: true, Hint: missingReportHint,
		Lines: LineRange{s.line.Number, s.line.Number},
	}
}

// cutTestingPlace cuts a place in the testing package, such as "testing.go:1712: ", off the end of text.
func cutTestingPlace(text []byte) (lead []byte, found bool) {
	place, ended := bytes.CutSuffix(text, []byte(": "))
	if file, _, numbered := cutNumber(place); ended && numbered {
		for _, name := range []string{"testing.go", "benchmark.go", "fuzz.go"} {
			if lead, found = bytes.CutSuffix(file, []byte(name)); found {
				return lead, true
			}
		}
	}
	return text, false
}

func (s *scanner) goRaceFailedTest(before, _ []byte) bool {
	lead, placed := cutTestingPlace(before)
	// With -fullpath the file has its folder.
	if placed && bytes.HasSuffix(lead, []byte("/")) {
		lead = lead[:bytes.LastIndexAny(lead, " \t")+1]
	}
	if s.isSentence(lead) {
		return false
	}
	process := s.goHarness(s.ownPrefix(lead))
	if process == nil {
		return false
	}
	test := message(process.speaking)
	// go test -json leaves out the "=== NAME" lines, and names the test in each event.
	if len(s.line.Test) > 0 {
		test = message(unwrap.AppendUnescaped(nil, s.line.Test))
	}
	process.unownedRace = len(process.running) == 0 && (!process.failures.failed[test] || process.failures.explained[test])
	if test != "" {
		process.failures.explain(test)
		process.blame(test)
	}
	s.noteGoSign(process, s.rest(before), test)
	return true
}

func (s *scanner) goRaceOutsideTests(before, _ []byte) bool {
	lead, ok := bytes.CutSuffix(before, []byte("testing: "))
	if !ok {
		return false
	}
	if process := s.goHarness(lead); process != nil {
		s.noteGoSign(process, s.rest(before), "")
	}
	return true
}

// goRaceRemnant takes a creation heading that is in no report for what is left of one, as at the
// top of a log that was cut.
func (s *scanner) goRaceRemnant(_, _ []byte) bool {
	start, _, ok := parseGoCreation(s.line.Text)
	if !ok || s.isSentence(s.line.Text[:start]) {
		return false
	}
	s.noteGoSign(&s.stream(s.line.Text[:start]).goTest, []byte("only the end of a report is in the log"), "")
	return true
}

func (s *scanner) noteGoSign(process *goProcess, text []byte, test string) {
	if process.sign == nil {
		sign := s.unreported(GoRace, message(text))
		sign.Test = test
		process.sign = &sign
	}
}

// goRaceCount reads "Found 2 data race(s)", the last words of a process.
func (s *scanner) goRaceCount(before, _ []byte) bool {
	digits := before[len(bytes.TrimRight(before, "0123456789")):]
	lead, ok := bytes.CutSuffix(before[:len(before)-len(digits)], []byte("Found "))
	if !ok || len(digits) == 0 || s.isSentence(lead) {
		return false
	}
	st := s.stream(s.ownPrefix(lead))
	s.closeReports(st)
	process := &st.goTest
	if found := number(digits); found > process.reports {
		process.sign = nil
		s.addUnreported(process, s.unreported(GoRace, shortfall(found, process.reports)))
	}
	s.endGoRaces(st)
	return true
}

func shortfall(counted, shown int) string {
	return fmt.Sprintf("the detector counted %d, but the log holds %d", counted, shown)
}

// endGoRaces closes the count of a process's reports.
func (s *scanner) endGoRaces(st *stream) {
	process := &st.goTest
	if process.sign != nil && process.reports == 0 {
		c := s.addUnreported(process, *process.sign)
		s.goSigns.noteSign(c)
	}
	process.sign, process.reports, process.conflicts = nil, 0, 0
}

func (s *scanner) addUnreported(process *goProcess, conflict Conflict) *goConflict {
	conflict.First = process.conflicts == 0
	c := &goConflict{entry: s.queue.add(conflict), unreported: true, underTest: true}
	process.wait(c)
	return c
}

// goSigns holds what only the end of the log can settle.
type goSigns struct {
	// signs are tests failed by a race with no report in their process's output. A loose report, one
	// outside any test's output, answers a sign: a job may print its log_path files afterwards.
	signs, loose []*goConflict
	// silent holds packages that failed with no cause shown. gotestsum shows it further down.
	silent []silentFailure
}

type silentFailure struct {
	pkg     string
	problem Problem
}

func (g *goSigns) noteSign(c *goConflict) {
	if len(g.signs) < maxQueued {
		g.signs = append(g.signs, c)
	}
}

func (g *goSigns) noteLooseReport(c *goConflict) {
	if c.underTest && !c.unreported && len(g.loose) < maxQueued {
		g.loose = append(g.loose, c)
	}
}

func (g *goSigns) noteSilentFailure(pkg string, problem Problem) {
	if len(g.silent) < maxQueued {
		g.silent = append(g.silent, silentFailure{pkg, problem})
	}
}

func (s *scanner) settleGoSigns() {
	for _, sign := range s.goSigns.signs {
		sign.dropped = slices.ContainsFunc(s.goSigns.loose, func(report *goConflict) bool {
			pkg := sign.conflict.Package
			return !report.emitted && (pkg == "" || report.conflict.Package == "" || samePackage(report.conflict.Package, pkg))
		})
	}
	explained := slices.ContainsFunc(s.summary.Problems, func(p Problem) bool { return p.Kind == InstrumentationFailed })
	for _, failure := range s.goSigns.silent {
		if !explained && !s.summary.failedIn(failure.pkg) {
			s.summary.addProblem(failure.problem)
		}
	}
}
