package tsan

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Narrow selects the ctest test whose process reported, and the GoogleTest case that is on the stacks.
func (p *tsanProbe) Narrow(command []string, report triage.Report, _ []string) (narrowed triage.Narrowed) {
	if report.Conflict.Detector != parsers.TSan {
		return narrowed
	}
	if filepath.Base(command[0]) == "ctest" {
		for _, proc := range p.reportersOf(report.Fingerprint) {
			if test := p.ctestOf(proc); test != "" && narrowed.Command == nil {
				// The last -R counts, and ctest brings the test's fixtures along.
				narrowed.Command = append(slices.Clip(command), "-R", "^"+regexp.QuoteMeta(test)+"$")
			}
		}
	}
	cases := strings.Join(p.casesOf(report.Conflict), ":")
	switch {
	case cases == "":
	case slices.ContainsFunc(p.processes, p.isCommand):
		narrowed.Command = append(slices.Clip(command), "--gtest_filter="+cases)
	default:
		if narrowed.Env = map[string]string{filterVariable: cases}; narrowed.Command == nil {
			narrowed.Command = command
		}
	}
	return narrowed
}

// TestsOf names the GoogleTest cases on the stacks and, if the program was started more than once, the launch that reported.
func (p *tsanProbe) TestsOf(report triage.Report) []string {
	if report.Conflict.Detector != parsers.TSan {
		return nil
	}
	tests := p.casesOf(report.Conflict)
	for _, proc := range p.reportersOf(report.Fingerprint) {
		again := slices.ContainsFunc(p.processes, func(other *process) bool { return other != proc && other.path == proc.path })
		if start, ok := p.launchOf(proc); ok && again {
			return append(tests, start.name)
		}
	}
	return tests
}

const filterVariable = "GTEST_FILTER"

// racingCases gives the filter for a command that is only run for some races' programs.
func (p *tsanProbe) racingCases() string {
	if p.job.Pauses == nil || !p.job.Pauses.OnlyRacing {
		return ""
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(p.job.Pauses.Tests), func(test string) bool { return !gtestName.MatchString(test) }), ":")
}

// ctestOf names the test of ctest's that a process is, or gives "".
func (p *tsanProbe) ctestOf(proc *process) string {
	for _, run := range slices.Backward(p.ctests) {
		for _, test := range run.tests {
			if proc.seen != nil && proc.runs(test) && realPath(test.dir) == proc.seen.dir {
				return test.name
			}
		}
	}
	return ""
}

func (p *tsanProbe) reportersOf(fingerprint string) []*process {
	if p.reporters == nil {
		p.reporters = map[string][]*process{}
		for _, proc := range p.processes {
			if proc.reported {
				p.noteReporter(proc)
			}
		}
	}
	return p.reporters[fingerprint]
}

func (p *tsanProbe) noteReporter(proc *process) {
	if log, err := os.Open(proc.log); err == nil {
		_, _ = parsers.Scan(log, func(conflict parsers.Conflict) error {
			fingerprint := triage.Fingerprint(p.job.Names.Name(conflict))
			p.reporters[fingerprint] = lists.Add(p.reporters[fingerprint], proc)
			return nil
		})
		_ = log.Close()
	}
}

// testBody gives the class that GoogleTest makes of a case, which is SUITE_CASE_Test.
var testBody = lazyregexp.New(`(\w+)_Test(?:<.*>)?::TestBody`)

// casesOf gives those of the cases that ran whose bodies are in a report.
func (p *tsanProbe) casesOf(conflict parsers.Conflict) (cases []string) {
	classes := map[string]bool{}
	for _, access := range conflict.Accesses {
		for _, frame := range slices.Concat(access.Stack, access.Creation) {
			if match := testBody.FindStringSubmatch(frame.Function); match != nil {
				classes[match[1]] = true
			}
		}
	}
	if len(classes) > 0 && p.cases == nil {
		// The log names them where the command has a place of its own for GoogleTest's results.
		p.cases = append([]string{}, readGTestResults(p.gtestDir()).names...)
		_ = probe.EachLine(p.job.Log, func(line string) { p.cases = append(p.cases, readCases(line).started...) })
	}
	for _, name := range p.cases {
		// A case with parameters is PREFIX/SUITE.CASE/0, and one with types SUITE/0.CASE.
		suite, test, _ := strings.Cut(name, ".")
		test, _, _ = strings.Cut(test, "/")
		if slices.ContainsFunc(strings.Split(suite, "/"), func(part string) bool { return classes[part+"_"+test] }) && !slices.Contains(cases, name) {
			cases = append(cases, name)
		}
	}
	return cases
}
