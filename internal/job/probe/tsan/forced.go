package tsan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/racedesk/racedesk/internal/job/callsites"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	system "github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	// With exitcode=0 the status is the program's own, so a race neither hides a failure nor looks like one.
	// A thread that is let go at the end needs a moment before the exit.
	forcedOptions = ":exitcode=0:halt_on_error=0:abort_on_error=0:atexit_sleep_ms=100:log_exe_name=0:print_module_map=0:print_suppressions=0"
	// maxOutput bounds what is kept of a run that prints without end.
	maxOutput = 32 << 20
)

func (p *program) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (result schedule.Result, err error) {
	index, err := p.index()
	if err != nil {
		return result, err
	}
	compiled, unplaced := index.Compile(plan)
	if result.Unplaced = unplaced; len(unplaced) > 0 {
		return result, nil
	}
	for _, start := range p.chosen(plan) {
		if err = p.runOnce(ctx, forcedRun{start, index, compiled, len(plan.Pauses), limit - result.Duration}, &result); err != nil || result.Duration >= limit {
			break
		}
	}
	return result, err
}

// chosen narrows the command to a plan's tests, which are launches, GoogleTest's cases, or both.
func (p *program) chosen(plan triage.Plan) []launch {
	chosen := slices.DeleteFunc(slices.Clone(p.launches), func(each launch) bool { return !slices.Contains(plan.Tests, each.name) })
	cases := slices.DeleteFunc(slices.Clone(plan.Tests), func(test string) bool {
		return !p.gtest || !gtestName.MatchString(test) || slices.ContainsFunc(chosen, func(each launch) bool { return each.name == test })
	})
	if len(chosen) == 0 {
		chosen = slices.Clone(p.launches)
	}
	var more []string
	if len(cases) > 0 {
		chosen, more = chosen[:1], []string{"--gtest_filter=" + strings.Join(cases, ":")}
	}
	if plan.Shuffle > 0 && p.gtest {
		const seeds = 99999
		more = append(more, "--gtest_shuffle", fmt.Sprint("--gtest_random_seed=", 1+plan.Shuffle%seeds))
	}
	for i, each := range chosen {
		// The command's own results stay as they are.
		args := slices.DeleteFunc(slices.Clone(each.args), func(arg string) bool { return strings.HasPrefix(arg, "--gtest_output") })
		chosen[i].args, chosen[i].env = slices.Concat(args, more), each.env.Without("GTEST_OUTPUT").Without("XML_OUTPUT_FILE")
	}
	return chosen
}

// forcedRun is one launch under a plan.
type forcedRun struct {
	launch
	index    *callsites.Index
	compiled string
	pauses   int
	limit    time.Duration
}

func (p *program) runOnce(ctx context.Context, run forcedRun, result *schedule.Result) error {
	hooks, err := p.hooks()
	if err != nil {
		return fmt.Errorf("the library that pauses %s could not be built: %w", p.name, err)
	}
	dir, err := os.MkdirTemp(p.probe.job.Scratch, "forced")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	variables, err := run.index.Arm(dir, run.compiled)
	if err != nil {
		return err
	}
	var output strings.Builder
	log := filepath.Join(dir, "log")
	env := preloading(run.env, hooks).With(variable, probe.AppendOption(run.env.Get(variable), "log_path", log)+forcedOptions)
	spec := system.Spec{
		Args: run.args, Dir: run.dir, Env: append(variables, env...), Timeout: run.limit,
		Output: probe.AsText(&probe.Bounded{Writer: &output, Left: maxOutput}),
	}
	if run.stdinFile != "" {
		if spec.Stdin, err = os.Open(run.stdinFile); err != nil {
			return err
		}
		defer func() { _ = spec.Stdin.Close() }()
	}
	began := time.Now()
	exit, err := system.Run(ctx, spec)
	if result.Duration += time.Since(began); err != nil {
		return err
	} else if exit.Ending == triage.NotStarted {
		return fmt.Errorf("%s could not be started again: %s", p.name, exit.Detail)
	}

	cases := readCases(output.String())
	crashed := exit.Ending == triage.Signalled && deadly.MatchString(output.String())
	p.probe.job.AddReports(result, output.String(), "")
	for _, path := range probe.LogFiles(log, time.Time{}) {
		text, _ := os.ReadFile(path)
		problems := p.probe.job.AddReports(result, string(text), "").Problems
		crashed = crashed || slices.ContainsFunc(problems, func(problem parsers.Problem) bool { return problem.Kind == parsers.Crashed })
		output.WriteString("\n" + string(text))
	}
	result.Output += output.String()
	name := p.name
	if len(p.launches) > 1 {
		name = run.name
	}
	judge(result, exit, crashed, cases, name)

	if noGTestCase.MatchString(output.String()) {
		// What ran only registered the cases, and is no sample of a race.
		return nil
	}
	parts, err := run.index.Trace(dir, run.pauses)
	for i, events := range parts {
		var tests []string
		if len(p.launches) > 1 {
			tests = []string{run.name}
		} else if i > 0 && len(parts) == len(cases.started)+1 {
			tests = cases.started[i-1 : i]
		}
		for _, event := range events {
			event.Tests, result.Hooked = tests, true
			result.Trace = append(result.Trace, event)
		}
	}
	return err
}

var (
	gtestName   = lazyregexp.New(`^[\w/]+\.[\w/]+$`)
	gtestLine   = lazyregexp.New(`\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]+\.[\w/]+)`)
	noGTestCase = lazyregexp.New(` 0 tests from 0 test (suites|cases) ran`)
	// deadly matches an abort that is no failed assertion: an exception that nothing caught, or a smashed stack.
	deadly = lazyregexp.New(`(?m)^(terminate called|libc\+\+abi: terminating|pure virtual method called|\*\*\* .* \*\*\*: terminated)`)
)

// gtestCases is what GoogleTest printed.
type gtestCases struct {
	started, failed []string
	// running is the case that has no end.
	running string
}

func readCases(output string) (cases gtestCases) {
	for _, match := range gtestLine.FindAllStringSubmatch(colour.ReplaceAllString(output, ""), -1) {
		if match[1] == "RUN" {
			cases.started, cases.running = append(cases.started, match[2]), match[2]
			continue
		}
		if match[1] == "FAILED" && cases.running == match[2] {
			cases.failed = append(cases.failed, match[2])
		}
		cases.running = ""
	}
	return cases
}

// judge keeps a failed test, a hang and a crash apart. C's tests fail by abort, and time themselves by alarm.
func judge(result *schedule.Result, exit system.Exit, crashed bool, cases gtestCases, name string) {
	const signalled = 128
	signal := syscall.Signal(exit.Status - signalled)
	faulted := exit.Ending == triage.Signalled && slices.Contains([]syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL}, signal)
	result.Failed = append(result.Failed, cases.failed...)
	switch name = cmp.Or(cases.running, name); {
	case crashed || faulted:
		result.Crashed = true
	case exit.Ending == triage.TimedOut || exit.Ending == triage.Signalled && signal == syscall.SIGALRM:
		result.Hung = append(result.Hung, name)
	case exit.Status != 0 && (len(cases.failed) == 0 || cases.running != ""):
		result.Failed = append(result.Failed, name)
	}
}
