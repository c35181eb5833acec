package runner

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// maxNarrowed is about as many conflicts as a comment has room for.
const maxNarrowed = 100

// noteRaces gives each fingerprint's race, and records a command that runs its tests and no others.
func (r *run) noteRaces(probes []probe.Probe, reports []triage.Report) map[string]race {
	races := map[string]race{}
	for _, report := range reports {
		if _, known := races[report.Fingerprint]; known || r.detectOnly || report.Fingerprint == "" {
			continue
		}
		found, tests := race{conflict: report.Conflict}, testsToRerun(report.Conflict)
		if plan, has := r.record.PlanFor(report.Fingerprint); has {
			found.plan, tests = &plan, plan.Tests
		}
		for _, each := range probes {
			if selector, can := each.(probe.Selector); can && r.Baseline {
				found.tests = append(found.tests, selector.TestsOf(report)...)
			}
			narrower, can := each.(probe.Narrower)
			if !can || len(races) >= maxNarrowed {
				continue
			}
			if narrowed := narrower.Narrow(r.Command, report, tests); narrowed.Command != nil {
				narrowed.Fingerprint, narrowed.Command = report.Fingerprint, r.redactor.Args(narrowed.Command)
				r.record.Narrowed = append(r.record.Narrowed, narrowed)
			}
		}
		races[report.Fingerprint] = found
	}
	return races
}

// testsToRerun adds the test that was running, which may be what set the other one's goroutine off.
func testsToRerun(conflict parsers.Conflict) []string {
	tests := testsOf(conflict)
	if running, _, _ := strings.Cut(conflict.Test, "/"); conflict.Detector == parsers.GoRace && running != "" && !slices.Contains(tests, running) {
		tests = append(tests, running)
	}
	return tests
}
