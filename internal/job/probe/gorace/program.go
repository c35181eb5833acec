package gorace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// launch is how to start a test binary again, after go test has removed it.
type launch struct {
	Args []string
	Env  probe.Env
}

// keep saves a test binary that has hooks, and how it was started.
func (h *hooks) keep(s *sighting, args []string, env probe.Env) error {
	if len(h.Plan.Paused) == 0 || !s.Build.Test {
		return nil
	}
	binary := filepath.Join(s.Path+".kept", filepath.Base(args[0]))
	if err := os.Mkdir(filepath.Dir(binary), 0o711); err != nil {
		return err
	}
	if os.Link(args[0], binary) != nil {
		code, err := os.ReadFile(args[0])
		if err = errors.Join(err, os.WriteFile(binary, code, 0o755)); err != nil {
			return err
		}
	}
	s.Launch = &launch{Args: append([]string{binary}, args[1:]...), Env: env}
	return nil
}

// Programs lists the test binaries that ran, once for each choice of tests.
func (p *goProbe) Programs() []schedule.Program {
	var programs []schedule.Program
	index, listed := newSiteIndex(p.job), map[string]bool{}
	for _, s := range p.sightings {
		if s.Launch == nil || s.Tally.ran() == 0 && (!p.hooks.BuildOnly || !s.Build.Race) {
			continue
		}
		each := &program{sighting: s, probe: p, siteIndex: index}
		args := each.command(triage.Plan{})
		if key := fmt.Sprint(s.Build.Package, args[slices.Index(args, s.Launch.Args[0])+1:]); !listed[key] {
			code, _ := os.ReadFile(s.Launch.Args[0])
			each.unhooked, listed[key], programs = gobuild.Unhooked(code), true, append(programs, each)
		}
	}
	return programs
}

// program is one package's tests.
type program struct {
	*sighting
	*siteIndex
	probe *goProbe
	// unhooked is a package that did not compile with its hooks.
	unhooked string
}

func (p *program) Name() string { return p.Build.Package }

func (p *program) Locate(frame parsers.Frame) (*schedule.Site, bool) { return p.locate(frame, p.Dir) }

// notForced are the flags that a further run drops, beside notRerun.
var notForced = []string{"test.bench", "test.timeout", "test.count", "test.cpu"}

func (p *program) command(plan triage.Plan) []string {
	args := slices.Clone(p.Launch.Args)
	for _, flag := range slices.Concat(notRerun, notForced) {
		_, args = cutFlag(args, flag)
	}
	var more []string
	// A -run that picks subtests has to stay.
	if runs, _ := cutFlag(args, "test.run"); len(plan.Tests) > 0 {
		_, below, _ := strings.Cut(last(runs), "/")
		_, args = cutFlag(args, "test.run")
		more = append(more, strings.TrimSuffix("-test.run="+exactly(plan.Tests)+"/"+below, "/"))
	}
	if plan.Shuffle != 0 {
		_, args = cutFlag(args, "test.shuffle")
		more = append(more, "-test.shuffle="+strconv.FormatInt(plan.Shuffle, 10))
	}
	return slices.Concat(ownExec(p.Hooks), args[:1], more, slices.DeleteFunc(args[1:], hasPrefix("-test.failfast")))
}

// ownExec is the user's -exec for one go test.
func ownExec(path string) []string {
	var h hooks
	_ = readJSON(path, &h)
	return h.Own[execHook]
}

// maxOutput bounds what is kept of a run that prints without end.
const maxOutput = 32 << 20

func (p *program) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (result schedule.Result, err error) {
	if p.unhooked != "" {
		return result, fmt.Errorf("the package %s does not compile with racedesk's hooks, which is a fault of racedesk's", p.unhooked)
	}
	dir := p.dir() + "-forced"
	defer func() { _ = os.RemoveAll(string(dir)) }()
	text, unplaced := p.compile(plan, p.Dir)
	if result.Unplaced = unplaced; len(unplaced) > 0 {
		return result, nil
	}
	if err := errors.Join(dir.make(&p.probe.hooks), os.WriteFile(dir.file(gobuild.PlanFile), []byte(text), 0o644)); err != nil {
		return result, err
	}
	// A goroutine that is let go at the end needs a moment before the exit.
	gorace := strings.TrimSpace(p.GORACE + " log_path=stderr halt_on_error=0 exitcode=" + raceExitCode + " atexit_sleep_ms=20")
	env := p.Launch.Env.With("GORACE", gorace).With(gobuild.DirVariable, string(dir)).With("GOCOVERDIR", string(dir))
	if plan.Processors > 0 {
		env = env.With("GOMAXPROCS", strconv.Itoa(plan.Processors))
	}

	var seen tally
	var console bytes.Buffer
	out := &output{tally: &seen, console: probe.AsText(&probe.Bounded{Writer: &console, Left: maxOutput}), transcript: io.Discard}
	began := time.Now()
	exit, err := process.Run(ctx, process.Spec{Args: p.command(plan), Dir: p.Dir, Env: env, Output: out, Timeout: limit})
	out.flush()
	result.Duration, result.Output = time.Since(began), strings.ReplaceAll(console.String(), frameMark, "")
	if _, unread := seen.readEvents(dir); err != nil || unread != nil {
		return result, errors.Join(err, unread)
	} else if exit.Ending == triage.NotStarted {
		return result, fmt.Errorf("%s could not be started again: %s", p.Name(), exit.Detail)
	}
	p.judge(&result, &seen, exit)
	for _, folder := range []string{gobuild.ReportsDir, gobuild.StderrDir} {
		files, _ := filepath.Glob(filepath.Join(dir.file(folder), "*"))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			p.probe.job.AddReports(&result, string(text), p.Name())
		}
	}
	return result, p.readTrace(&result, dir)
}

const panicStatus = 2

// judge keeps a race, a failed test, a hang and a crash apart.
func (p *program) judge(result *schedule.Result, seen *tally, exit process.Exit) {
	summary := p.probe.job.AddReports(result, result.Output, p.Name())
	for _, test := range slices.Sorted(maps.Keys(seen.tests)) {
		switch state := seen.tests[test]; {
		case state.parent != "":
		case state.result == "" && exit.Ending == triage.TimedOut:
			result.Hung = append(result.Hung, test)
		case state.result == "FAIL" && (seen.failures[test] > 0 || !slices.Contains(seen.Raced, test)):
			result.Failed = append(result.Failed, test)
		}
	}
	crashed := slices.ContainsFunc(summary.Problems, func(problem parsers.Problem) bool { return problem.Kind == parsers.Crashed })
	result.Crashed = exit.Ending == triage.Signalled || exit.Ending == triage.Exited && exit.Status == panicStatus && crashed
	switch explained := len(result.Hung)+len(result.Failed)+len(result.Conflicts) > 0 || result.Crashed; {
	case explained:
	case exit.Ending == triage.TimedOut:
		result.Hung = []string{"TestMain"}
	case exit.Status != 0:
		result.Failed = []string{"TestMain"}
	}
}

var eventKinds = map[string]schedule.EventKind{"hold": schedule.Held, "met": schedule.Met, "expired": schedule.Expired, "prefer": schedule.Preferred}

func (p *program) readTrace(result *schedule.Result, dir processDir) error {
	var running []string
	var first string
	return probe.EachLine(dir.file(gobuild.EventsFile), func(line string) {
		fields := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5), "", "", "", "")
		pid, _ := strconv.Atoi(fields[0])
		thread, _ := strconv.Atoi(fields[2])
		number, _ := strconv.Atoi(fields[3])
		if first == "" {
			first = fields[0]
		}
		// Each process numbers its goroutines from 1.
		thread = thread<<22 | pid
		kind, isPause := eventKinds[fields[1]]
		switch test, own := fields[2], fields[0] == first && !strings.Contains(fields[2], "/"); {
		case isPause:
			result.Trace = append(result.Trace, schedule.Event{Kind: kind, Thread: thread, Pause: number})
		case fields[1] == "at":
			if site := p.named(fields[4]); site != nil {
				result.Trace = append(result.Trace, schedule.Event{Kind: schedule.Visited, Thread: thread, Site: site, Count: number, Tests: running})
				result.Hooked = true
			}
		case own && fields[1] == gobuild.EventRun:
			running = append(slices.Clip(running), test)
		case own && slices.Contains([]string{gobuild.EventPass, gobuild.EventFail, gobuild.EventSkip}, fields[1]):
			running = slices.DeleteFunc(slices.Clone(running), func(name string) bool { return name == test })
		}
	})
}
