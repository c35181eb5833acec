package tsan

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Narrow selects the ctest test whose process reported, and the GoogleTest case that is on the stacks.
func (p *tsanProbe) Narrow(command []string, report triage.Report, _ []string) (narrowed triage.Narrowed) {
	if report.Conflict.Detector != parsers.TSan {
		return narrowed
	}
	if test := p.ctestOf(report.Fingerprint); test != "" && filepath.Base(command[0]) == "ctest" {
		// The last -R counts, and ctest brings the test's fixtures along.
		narrowed.Command = append(slices.Clip(command), "-R", "^"+regexp.QuoteMeta(test)+"$")
	}
	cases := casesOf(report.Conflict, readGTestResults(p.gtestDir()).names)
	switch {
	case cases == "":
	case slices.ContainsFunc(p.processes, p.isCommand):
		narrowed.Command = append(slices.Clip(command), "--gtest_filter="+cases)
	default:
		if narrowed.Env = map[string]string{"GTEST_FILTER": cases}; narrowed.Command == nil {
			narrowed.Command = command
		}
	}
	return narrowed
}

// ctestOf names the first of ctest's tests that reported a fingerprint.
func (p *tsanProbe) ctestOf(fingerprint string) string {
	if p.reporters == nil {
		p.reporters = map[string]string{}
		for _, proc := range slices.Backward(p.processes) {
			if proc.reported {
				p.noteReporter(proc)
			}
		}
	}
	return p.reporters[fingerprint]
}

func (p *tsanProbe) noteReporter(proc *process) {
	for _, run := range p.ctests {
		at := slices.IndexFunc(run.tests, func(test *ctestTest) bool {
			return proc.seen != nil && proc.runs(test) && realPath(test.dir) == proc.seen.dir
		})
		if at < 0 {
			continue
		}
		if log, err := os.Open(proc.log); err == nil {
			_, _ = parsers.Scan(log, func(conflict parsers.Conflict) error {
				p.reporters[triage.Fingerprint(p.job.Names.Name(conflict))] = run.tests[at].name
				return nil
			})
			_ = log.Close()
		}
	}
}

// testBody gives the class that GoogleTest makes of a case, which is SUITE_CASE_Test.
var testBody = regexp.MustCompile(`(\w+)_Test(?:<.*>)?::TestBody`)

// casesOf gives a filter for those of the cases that ran whose bodies are in a report.
func casesOf(conflict parsers.Conflict, ran []string) string {
	classes := map[string]bool{}
	for _, access := range conflict.Accesses {
		for _, frame := range slices.Concat(access.Stack, access.Creation) {
			if match := testBody.FindStringSubmatch(frame.Function); match != nil {
				classes[match[1]] = true
			}
		}
	}
	var cases []string
	for _, name := range ran {
		// A case with parameters is PREFIX/SUITE.CASE/0, and one with types SUITE/0.CASE.
		suite, test, _ := strings.Cut(name, ".")
		test, _, _ = strings.Cut(test, "/")
		if slices.ContainsFunc(strings.Split(suite, "/"), func(part string) bool { return classes[part+"_"+test] }) && !slices.Contains(cases, name) {
			cases = append(cases, name)
		}
	}
	return strings.Join(cases, ":")
}
