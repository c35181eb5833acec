package tsan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/triage"
)

// rerun runs again, with reports off, the tests that a report failed: the detector's exit status
// replaces the test's own, so a suppressed race would hide any other failure.
func (p *tsanProbe) rerun(ctx context.Context, outcome probe.Outcome, gtest gtestResults) []triage.Rerun {
	if len(outcome.Conflicts) == 0 || outcome.Ending != triage.Exited {
		return nil
	}
	// A deadlock that was only reported the first time may really happen now.
	limited, cancel := context.WithTimeout(ctx, time.Minute+3*time.Since(p.started))
	defer cancel()
	var reruns []triage.Rerun
	if !p.job.NoReruns && ctx.Err() == nil {
		reruns = p.rerunCTests(limited)
	}
	if outcome.ExitCode == 0 || len(outcome.Summary.Problems) > 0 {
		return reruns
	}
	// A framework names its failures, unless its output was dropped.
	unnamed := gtest.failed && len(outcome.Summary.Tests.Failed) == 0
	for _, proc := range p.raced(outcome) {
		if program := p.executableOf(proc); unnamed || !program.gtest && !program.rustHarness {
			if rerun := p.rerunProcess(limited, proc); !slices.Contains(reruns, rerun) {
				reruns = append(reruns, rerun)
			}
		}
	}
	return reruns
}

// raced lists the processes whose exit status a report replaced, but for those that ctest or
// another test started. Of several that were started alike, the first stands for all.
func (p *tsanProbe) raced(outcome probe.Outcome) []*process {
	// Where a script replaced the options, only the heading of a report names its process.
	reported := map[string]bool{}
	_ = probe.EachLine(outcome.Log, func(line string) {
		if heading := headingOf(line); strings.HasPrefix(heading, reportHeading) {
			reported[heading[strings.LastIndexByte(heading, '('):]] = true
		}
	})
	var raced []*process
	for _, proc := range p.processes {
		if !proc.reported && !reported[fmt.Sprintf("(pid=%d)", proc.pid)] {
			continue
		}
		byTest := proc.seen != nil && proc.seen.startedByTest
		if !byTest && !p.isCTest(proc) && !p.behindScript(proc) && !slices.ContainsFunc(raced, proc.startedLike) {
			raced = append(raced, proc)
		}
	}
	return raced
}

func (proc *process) startedLike(other *process) bool {
	a, b := proc.seen, other.seen
	if a == nil || b == nil {
		return a == b && proc.path == other.path
	}
	return a.held == b.held && a.dir == b.dir && a.stdin == b.stdin && slices.Equal(a.args, b.args) && slices.Equal(a.env, b.env)
}

// rerunProcess starts a program as it was started before. A step of a script may fail now for want
// of what the other steps gave it, so only the command itself is known to have a failure of its own.
func (p *tsanProbe) rerunProcess(ctx context.Context, proc *process) triage.Rerun {
	rerun := triage.Rerun{Test: p.job.Shown(cmp.Or(proc.path, proc.name))}
	isCommand := proc.path == realPath(probe.From(p.job.Dir, p.job.Command[0]))
	program, err := p.programOf(proc, isCommand)
	if program.Stdin != nil {
		defer func() { _ = program.Stdin.Close() }()
	}
	status := 0
	if err == nil {
		program.Env = program.Env.With(variable, probe.AppendOption(program.Env.Get(variable), "report_bugs", "0"))
		program.Output = io.Discard
		status, err = p.job.Exec(ctx, program)
	}
	switch {
	case err != nil:
		rerun.Doubt = "it could not be run again with reports off: " + err.Error()
	case status != 0 && !isCommand:
		rerun.Doubt = fmt.Sprintf("it exits with status %d when it is run again with reports off", status)
	default:
		rerun.Passed = status == 0
	}
	return rerun
}

func (p *tsanProbe) programOf(proc *process, isCommand bool) (probe.Program, error) {
	seen := proc.seen
	switch {
	case p.job.NoReruns:
		return probe.Program{}, errors.New("reruns are turned off")
	case seen == nil && isCommand:
		return probe.Program{Args: p.job.Command, Dir: p.job.Dir, Env: p.job.UserEnv}, nil
	case seen == nil:
		return probe.Program{}, errors.New("its arguments were not seen")
	}
	program := probe.Program{Args: slices.Concat([]string{seen.path}, seen.args[1:]), Dir: seen.dir, Env: seen.env}
	now, _ := os.Stat(seen.path)
	if then, err := os.Stat(seen.held); err == nil && !os.SameFile(then, now) {
		program.Args[0] = seen.held
	}
	var err error
	if info, _ := os.Stat(seen.stdin); info != nil && info.Mode().IsRegular() {
		program.Stdin, err = os.Open(seen.stdin)
	} else if seen.stdin != "" && !strings.HasPrefix(seen.stdin, "/dev/") && !strings.Contains(seen.env.Get("MAKEFLAGS"), "-j") {
		// A parallel make gives all its jobs but one an empty pipe.
		err = errors.New("its standard input came from another step")
	}
	return program, err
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
	direct := slices.ContainsFunc(p.processes, func(proc *process) bool { return proc.runs(test) })
	return test.reported || slices.ContainsFunc(p.processes, func(proc *process) bool {
		return proc.reported && (proc.runs(test) || !direct && p.behindScript(proc))
	})
}

func (p *tsanProbe) isCTest(proc *process) bool {
	return slices.ContainsFunc(p.ctests, func(run ctestRun) bool { return slices.ContainsFunc(run.tests, proc.runs) })
}

// behindScript reports whether one of ctest's tests started the process. Which one is not known.
func (p *tsanProbe) behindScript(proc *process) bool {
	return len(p.ctests) > 0 && proc.seen != nil && !p.isCTest(proc) &&
		proc.seen.env.Get("CTEST_INTERACTIVE_DEBUG_MODE")+proc.seen.env.Get("DART_TEST_FROM_DART") != ""
}

func (proc *process) runs(test *ctestTest) bool {
	if proc.seen == nil {
		return proc.path == realPath(test.command[0])
	}
	// A launcher may come first.
	launcher := len(test.command) - len(proc.seen.args)
	return launcher >= 0 && slices.Equal(proc.seen.args, test.command[launcher:])
}
