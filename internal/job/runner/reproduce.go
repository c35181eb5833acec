package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/system/atomicfile"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
)

// ReproduceOptions describe a search for a plan. Of Job, the command, its folder and its environment count.
type ReproduceOptions struct {
	Job      Options
	Conflict parsers.Conflict
	Budget   time.Duration
	// Save is the plan's file. Without one it goes into Job.Out.
	Save     string
	Progress func(schedule.Search)
}

// Reproduction is the outcome of a search.
type Reproduction struct {
	schedule.Search
	// Saved is the plan's file, if there is a plan.
	Saved   string
	Project string
	// Conflict is the one that was searched for, with the names that the source gives its code.
	Conflict parsers.Conflict
	// Command is the job's, redacted.
	Command []string
}

// Reproduce has the command build its tests, and searches them for a plan under which the conflict fires.
func Reproduce(ctx context.Context, options ReproduceOptions) (Reproduction, error) {
	r := &run{Options: options.Job}
	r.detectOnly, r.NoReruns, r.keepOnly = true, true, &probe.Pauses{BuildOnly: true, Frames: framesOf(options.Conflict)}
	defer r.cleanUp()
	if err := r.resolvePaths(); err != nil {
		return Reproduction{}, err
	}
	if err := r.open(ctx); err != nil {
		return Reproduction{}, err
	}
	options.Conflict = declarations.In(r.root).Name(options.Conflict)
	r.say("building the tests with hooks")
	if _, err := r.detect(ctx); err != nil || ctx.Err() != nil {
		return Reproduction{}, errors.Join(err, ctx.Err())
	}
	if len(r.programs) == 0 {
		output, _ := os.ReadFile(r.logPath())
		_, _ = io.WriteString(r.Progress, tail(string(output)))
		return Reproduction{}, fmt.Errorf("the command exited with status %d, and started no instrumented test program. %s", r.record.ExitCode, noHooksRemedy)
	}

	result := Reproduction{Conflict: options.Conflict, Project: r.record.Project, Command: r.redactor.Args(r.Command)}
	var err error
	if result.Search, err = search(ctx, likeliest(r.programs, options.Conflict), options); err != nil || result.Plan == nil {
		return result, err
	}
	if result.Saved = options.Save; result.Saved == "" {
		result.Saved, err = filepath.Join(options.Job.Out, result.Plan.FileName()), makeFolder(r.Out)
	}
	path := probe.From(r.Dir, result.Saved)
	return result, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, evidence.PlanText(*result.Plan)))
}

// search takes the programs in turn, and moves on from one that never comes near the race.
func search(ctx context.Context, programs []schedule.Program, options ReproduceOptions) (best schedule.Search, err error) {
	target := schedule.Target{Conflict: options.Conflict, Budget: options.Budget, Progress: options.Progress, Tests: testsOf(options.Conflict)}
	for i, program := range programs {
		target.OnlyIfReached = i < len(programs)-1
		best, err = schedule.Reproduce(ctx, program, target)
		if target.Budget -= best.Spent; !errors.Is(err, schedule.ErrNotReached) && !errors.Is(err, schedule.ErrNoSites) && !errors.Is(err, schedule.ErrNoHooks) {
			break
		}
	}
	return best, err
}

var testFunction = lazyregexp.New(`^(.*?)(?:_test)?\.((?:Test|Fuzz|Example)[\pL\pN_]*)(?:$|\.)`)

func framesOf(conflict parsers.Conflict) (frames []parsers.Frame) {
	for _, access := range conflict.Accesses {
		frames = slices.Concat(frames, access.Stack, access.Creation)
	}
	return frames
}

// testsOf trusts the stacks before the test that the log blames, which may only have run beside the race.
func testsOf(conflict parsers.Conflict) (tests []string) {
	for _, frame := range framesOf(conflict) {
		if match := testFunction.FindStringSubmatch(frame.Function); match != nil && match[2] != "TestMain" && !slices.Contains(tests, match[2]) {
			tests = append(tests, match[2])
		}
	}
	return tests
}

// likeliest puts the programs that the report names first.
func likeliest(programs []schedule.Program, conflict parsers.Conflict) []schedule.Program {
	score := func(program schedule.Program) (points int) {
		name := program.Name()
		for _, frame := range framesOf(conflict) {
			if match := testFunction.FindStringSubmatch(frame.Function); match != nil && match[1] == name || filepath.Base(frame.Module) == name {
				points += 100
			} else if strings.HasPrefix(frame.Function, name+".") || strings.HasPrefix(frame.Function, name+"_test.") {
				points++
			}
		}
		if conflict.Package == name {
			points += 1000
		}
		return points
	}
	return slices.SortedStableFunc(slices.Values(programs), func(a, b schedule.Program) int { return score(b) - score(a) })
}
