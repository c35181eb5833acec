package tsan

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/triage"
)

// rerun runs again, with reports off, the tests that a report failed: the detector's exit status
// replaces the test's own, so a suppressed race would hide any other failure.
func (p *tsanProbe) rerun(ctx context.Context, outcome probe.Outcome) []triage.Rerun {
	if p.job.NoReruns || len(outcome.Conflicts) == 0 || outcome.Ending != triage.Exited || ctx.Err() != nil {
		return nil
	}
	// A deadlock that was only reported the first time may really happen now.
	limited, cancel := context.WithTimeout(ctx, time.Minute+3*time.Since(p.started))
	defer cancel()
	return append(p.rerunCTests(limited), p.rerunCommand(limited, outcome)...)
}

// rerunCommand is for a command that is itself a test program, with no framework to name a failure.
func (p *tsanProbe) rerunCommand(ctx context.Context, outcome probe.Outcome) []triage.Rerun {
	program := p.inspect(probe.From(p.job.Dir, p.job.Command[0]), "")
	if !program.isPlain() || len(outcome.Summary.Problems) > 0 {
		return nil
	}
	env := p.job.UserEnv.With(variable, probe.AppendOption(p.job.UserEnv.Get(variable), "report_bugs", "0"))
	status, err := p.job.Exec(ctx, probe.Program{Args: p.job.Command, Dir: p.job.Dir, Env: env, Output: io.Discard})
	return []triage.Rerun{{Test: p.job.Shown(program.path), Passed: err == nil && status == 0}}
}

func (p *tsanProbe) rerunCTests(ctx context.Context) []triage.Rerun {
	var reruns []triage.Rerun
	for _, run := range p.ctests {
		for _, test := range run.tests {
			done := slices.ContainsFunc(reruns, func(rerun triage.Rerun) bool { return rerun.Test == test.name })
			if done || !test.failed || !p.hadReport(test) {
				continue
			}
			script := run.script() + fmt.Sprintf(
				"set_tests_properties([==[%s]==] PROPERTIES ENVIRONMENT_MODIFICATION \"%s=string_append: report_bugs=0\")\n", test.name, variable)
			passed := !test.failedByItself &&
				p.ctest(ctx, script, io.Discard, "--no-tests=error", "-R", "^"+regexp.QuoteMeta(test.name)+"$")
			reruns = append(reruns, triage.Rerun{Test: test.name, Passed: passed})
		}
	}
	return reruns
}

func (p *tsanProbe) hadReport(test *ctestTest) bool {
	return test.reported || slices.ContainsFunc(p.processes, func(proc *process) bool {
		if proc.seen != nil && len(proc.seen.args) <= len(test.command) {
			// A launcher may come first.
			return proc.reported && slices.Equal(proc.seen.args, test.command[len(test.command)-len(proc.seen.args):])
		}
		return proc.reported && proc.seen == nil && proc.path == realPath(test.command[0])
	})
}
