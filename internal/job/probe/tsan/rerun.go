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

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// rerun deals with the tests whose own exit status the detector replaced, behind which a suppressed
// race would hide any other failure. They run again, with reports off, only where the verdict hangs on it.
func (p *tsanProbe) rerun(ctx context.Context, outcome probe.Outcome, gtest gtestResults) []triage.Rerun {
	if len(outcome.Conflicts) == 0 || outcome.Ending != triage.Exited {
		return nil
	}
	// A deadlock that was only reported the first time may really happen now.
	limited, cancel := context.WithTimeout(ctx, time.Minute+3*time.Since(p.started))
	defer cancel()
	refusal := p.refuseReruns(ctx, outcome)
	reruns := p.rerunCTests(limited, outcome, refusal)
	if outcome.ExitCode == 0 || len(outcome.Summary.Problems) > 0 {
		return reruns
	}
	// A framework names its failures, unless its output was dropped.
	unnamed := gtest.failed && len(outcome.Summary.Tests.Failed) == 0
	for _, proc := range p.raced(outcome) {
		if program := p.executableOf(proc); unnamed || !program.gtest && !program.rustHarness {
			if rerun := p.rerunProcess(limited, proc, refusal); !slices.Contains(reruns, rerun) {
				reruns = append(reruns, rerun)
			}
		}
	}
	return reruns
}

func (p *tsanProbe) refuseReruns(ctx context.Context, outcome probe.Outcome) error {
	switch {
	case p.job.NoReruns:
		return errors.New("reruns are turned off")
	case !p.job.Excuses().Cover(outcome.Conflicts) && (p.job.Workload == nil || !p.job.Workload.Stress):
		return errors.New("not every race had a rule then, so run the job again")
	}
	return ctx.Err()
}

const notRerun = "it was not run again with reports off: "

// noteOwnFailure keeps excused races from explaining an exit status in which they had no part.
func (p *tsanProbe) noteOwnFailure(observation *probe.Observation, outcome probe.Outcome) {
	released := slices.IndexFunc(p.processes, func(proc *process) bool { return proc.released })
	explained := len(observation.Reruns)+len(observation.Problems)+len(outcome.Summary.Problems) > 0 ||
		slices.ContainsFunc(outcome.Summary.Tests.Failed, func(test parsers.FailedTest) bool { return !test.Explained }) ||
		slices.ContainsFunc(outcome.Conflicts, func(conflict parsers.Conflict) bool { return conflict.Detector != parsers.TSan }) ||
		slices.ContainsFunc(p.processes, func(proc *process) bool { return proc.reported && !proc.released })
	switch {
	case released < 0 || explained || outcome.ExitCode == 0 || outcome.Ending != triage.Exited:
	case p.isCommand(p.processes[released]):
		observation.Reruns = []triage.Rerun{{Test: p.job.Shown(p.processes[released].path)}}
	default:
		observation.Problems = []parsers.Problem{{
			Kind:    parsers.Crashed,
			Message: fmt.Sprintf("the command exited with status %d, which no suppressed race caused", outcome.ExitCode),
		}}
	}
}

func (p *tsanProbe) isCommand(proc *process) bool {
	return proc.path == realPath(probe.From(p.job.Dir, p.job.Command[0]))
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
		if proc.released || !proc.reported && !reported[fmt.Sprintf("(pid=%d)", proc.pid)] {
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
func (p *tsanProbe) rerunProcess(ctx context.Context, proc *process, refusal error) triage.Rerun {
	rerun := triage.Rerun{Test: p.job.Shown(cmp.Or(proc.path, proc.name))}
	if status, known := p.ownStatuses.Load(proc.pid); known && p.isCommand(proc) {
		rerun.Passed = status == 0
		return rerun
	}
	if refusal != nil {
		rerun.Doubt = notRerun + refusal.Error()
		return rerun
	}
	isCommand := p.isCommand(proc)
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

func (p *tsanProbe) rerunCTests(ctx context.Context, outcome probe.Outcome, refusal error) []triage.Rerun {
	var reruns []triage.Rerun
	for _, run := range p.ctests {
		for _, test := range run.tests {
			done := slices.ContainsFunc(reruns, func(rerun triage.Rerun) bool { return rerun.Test == test.name })
			if done || !test.failed {
				continue
			}
			rerun := triage.Rerun{Test: test.name}
			passed, known := p.ownResult(test)
			switch {
			case !p.hadReport(test):
				// Reports are added to the log after the last test's output, and seem to explain its failure.
				if !slices.Contains(outcome.Summary.Tests.Failed, parsers.FailedTest{Name: test.name, Explained: true}) {
					continue
				}
			case test.failedByItself:
			case known:
				rerun.Passed = passed
			case refusal != nil:
				rerun.Doubt = notRerun + refusal.Error()
			default:
				script := run.script() + fmt.Sprintf(
					"set_tests_properties([==[%s]==] PROPERTIES ENVIRONMENT_MODIFICATION \"%s=string_append: report_bugs=0\")\n", test.name, variable)
				rerun.Passed = p.ctest(ctx, script, io.Discard, "--no-tests=error", "-R", "^"+regexp.QuoteMeta(test.name)+"$")
			}
			reruns = append(reruns, rerun)
		}
	}
	return reruns
}

// ownResult is known for a test that is one program, and is judged by its exit status alone.
func (p *tsanProbe) ownResult(test *ctestTest) (passed, known bool) {
	passed = true
	for _, proc := range p.processes {
		if proc.seen != nil && proc.seen.dir == realPath(test.dir) && slices.Equal(proc.seen.args, test.command) {
			status, told := p.ownStatuses.Load(proc.pid)
			if !told {
				return false, false
			}
			passed, known = passed && status == 0, test.byStatus
		}
	}
	return passed, known
}

func (p *tsanProbe) hadReport(test *ctestTest) bool {
	direct := slices.ContainsFunc(p.processes, func(proc *process) bool { return proc.runs(test) })
	return test.reported || slices.ContainsFunc(p.processes, func(proc *process) bool {
		return proc.reported && !proc.released && (proc.runs(test) || !direct && p.behindScript(proc))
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
