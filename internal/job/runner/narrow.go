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

// noteNarrowed records, for each finding, a command that runs its tests and no others.
func (r *run) noteNarrowed(probes []probe.Probe, reports []triage.Report) {
	asked := map[string]bool{"": true}
	for _, report := range reports {
		if r.detectOnly || asked[report.Fingerprint] || len(asked) > maxNarrowed {
			continue
		}
		asked[report.Fingerprint] = true
		tests := testsToRerun(report.Conflict)
		if plan, has := r.record.PlanFor(report.Fingerprint); has {
			tests = plan.Tests
		}
		for _, each := range probes {
			narrower, can := each.(probe.Narrower)
			if !can {
				continue
			}
			if narrowed := narrower.Narrow(r.Command, report, tests); narrowed.Command != nil {
				narrowed.Fingerprint, narrowed.Command = report.Fingerprint, r.redactor.Args(narrowed.Command)
				r.record.Narrowed = append(r.record.Narrowed, narrowed)
			}
		}
	}
}

// testsToRerun adds the test that was running, which may be what set the other one's goroutine off.
func testsToRerun(conflict parsers.Conflict) []string {
	tests := testsOf(conflict)
	if running, _, _ := strings.Cut(conflict.Test, "/"); conflict.Detector == parsers.GoRace && running != "" && !slices.Contains(tests, running) {
		tests = append(tests, running)
	}
	return tests
}
