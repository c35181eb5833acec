package tsan

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// gtestResults is what GoogleTest wrote for GTEST_OUTPUT.
type gtestResults struct {
	// programs are the names of the files, which are the programs' names, numbered from the second on.
	programs []string
	ran      int
	names    []string
	skipped  []string
	failed   bool
}

func readGTestResults(dir string) gtestResults {
	var results gtestResults
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var report struct {
			Cases []struct {
				Suite    string     `xml:"classname,attr"`
				Name     string     `xml:"name,attr"`
				Status   string     `xml:"status,attr"`
				Result   string     `xml:"result,attr"`
				Failures []struct{} `xml:"failure"`
			} `xml:"testsuite>testcase"`
		}
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		_ = xml.Unmarshal(data, &report) // two processes may share a file; what was read still counts
		before := results.ran
		for _, test := range report.Cases {
			switch {
			case test.Status == "": // only listed
			case test.Status == "run" && test.Result != "skipped":
				results.ran++
				results.failed = results.failed || len(test.Failures) > 0
				results.names = append(results.names, test.Suite+"."+test.Name)
			default:
				results.skipped = append(results.skipped, test.Suite+"."+test.Name)
			}
		}
		if results.ran > before {
			results.programs = append(results.programs, strings.TrimSuffix(entry.Name(), ".xml"))
		}
	}
	return results
}

var (
	gtestTotal   = lazyregexp.New(`\[  PASSED  \] (\d+) test`)
	gtestSkipped = lazyregexp.New(`\[  SKIPPED \] ([\w/]+\.[\w/]+)`)
	ctestSkipped = lazyregexp.New(`^\s*\d+ - (.+) \((Skipped|Disabled)\)`)
)

func gtestPassed(line string) int {
	if !strings.Contains(line, "PASSED") {
		return 0
	}
	match := gtestTotal.FindStringSubmatch(colour.ReplaceAllString(line, ""))
	if match == nil {
		return 0
	}
	count, _ := strconv.Atoi(match[1])
	return count
}

// countTests counts a framework's tests where there is one, and otherwise the processes that finished.
// It returns the names of the tests that were skipped.
func (p *tsanProbe) countTests(observation *probe.Observation, ran []*executable, gtest gtestResults, outcome probe.Outcome) []string {
	var said, saidToCTest tally
	printed, skipped := 0, gtest.skipped
	_ = probe.EachLine(outcome.Log, func(line string) {
		printed += gtestPassed(line)
		said.read(line)
		for _, pattern := range []*lazyregexp.Regexp{gtestSkipped, ctestSkipped} {
			if match := pattern.FindStringSubmatch(line); match != nil {
				skipped = append(skipped, match[1])
			}
		}
	})
	slices.Sort(skipped)
	skipped = slices.Compact(skipped)

	for _, run := range p.ctests {
		_ = probe.EachLine(run.log, saidToCTest.read)
	}
	// ctest shows a test's output only when it fails, or behind a prefix, so the two texts seldom overlap.
	if outcome.ExitCode == 0 {
		said.merge(saidToCTest)
	} else if saidToCTest.processes() >= said.processes() {
		said = saidToCTest
	}
	captured, plain := 0, p.finishedPlainProcesses(ran, outcome, said.hasTAP())-said.processes()
	for _, run := range p.ctests {
		for _, test := range run.tests {
			captured += test.gtestPassed
			if _, isSkipped := slices.BinarySearch(skipped, test.name); isSkipped && p.inspect(test.command[0], "").isPlain() {
				plain--
			}
		}
	}
	// The three sources tell of the same tests, and each may miss some.
	count := max(gtest.ran, printed, captured)
	if slices.ContainsFunc(ran, func(binary *executable) bool { return binary.rustHarness }) {
		count = max(count, outcome.Summary.Tests.Passed+len(outcome.Summary.Tests.Failed))
	}
	cases, skippedCases := said.counts()
	plain = max(plain, 0)
	observation.Tests = &triage.TestCounts{Run: count + cases + plain, Skipped: len(skipped) + skippedCases, Processes: plain}
	// A helper that ran beside the test program is no test.
	if count+cases == 0 && plain > 0 && (said.empty != "" || skippedCases > 0) {
		observation.Missing = append(observation.Missing, triage.Reason{
			Code: triage.CodeNothingRan, Message: "a test program ran no case: " + cmp.Or(said.empty, "all were skipped"),
			Remedy: "Check that the name filters of the command select some test, and that the tests have what they need to run.",
		})
	}
	return skipped
}

// finishedPlainProcesses leaves out those that a test started. A TAP runner may start itself for each
// test, too briefly to be seen, so byProgram counts each program once.
func (p *tsanProbe) finishedPlainProcesses(ran []*executable, outcome probe.Outcome, byProgram bool) int {
	// Where a script replaced the options, only the command's own end speaks for its processes.
	commandFinished := outcome.Ending == triage.Exited && (outcome.ExitCode == 0 || len(outcome.Conflicts) > 0)
	count, counted := 0, map[string]bool{}
	for _, proc := range p.processes {
		finished := proc.finished || proc.reported || !p.announcesExit(proc) && commandFinished
		if proc.seen != nil && proc.seen.startedByTest || byProgram && counted[proc.path] {
			continue
		}
		if finished && slices.ContainsFunc(p.codeUnderTest(proc, ran), (*executable).isPlain) {
			counted[proc.path] = true
			count++
		}
	}
	for _, binary := range ran {
		if binary.inferred && binary.isPlain() && commandFinished {
			count++
		}
	}
	return count
}

// unfinished finds the processes that ended early while the command went on to succeed. One that
// a test started, as a server or a death test, is that test's business.
func (p *tsanProbe) unfinished(outcome probe.Outcome) []parsers.Problem {
	explained := outcome.Ending != triage.Exited || len(outcome.Summary.Problems) > 0
	if explained || outcome.ExitCode != 0 && len(outcome.Conflicts) == 0 {
		return nil
	}
	var problems []parsers.Problem
	for _, proc := range p.processes {
		if proc.finished || p.halted(proc) || proc.seen == nil || proc.seen.startedByTest || !p.announcesExit(proc) {
			continue
		}
		problem := parsers.Problem{
			Kind:    parsers.Crashed,
			Message: p.job.Shown(proc.path) + " was aborted, killed or replaced before its end (a server must exit by itself on SIGTERM)",
		}
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}
