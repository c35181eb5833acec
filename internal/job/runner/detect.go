package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// detection is the outcome of the pass that looks for races.
type detection struct {
	logs      []triage.Log
	conflicts []parsers.Conflict
	detectors []parsers.Detector
	reached   gobuild.Reached
	spared    bool
	// races has each fingerprint's.
	races map[string]race
}

// detect runs the command under every probe, and adds what they saw to the record.
func (r *run) detect(ctx context.Context) (detection, error) {
	probes, command, env := newProbes(), r.Command, r.withoutTakenRules(slices.Clone(r.Env))
	names := declarations.In(r.root)
	var marks gobuild.Plan
	if r.mapsChange() && r.baseErr == nil {
		marks = goPlan(r.change)
	}
	for _, each := range probes {
		job, err := r.newJob(command, &env)
		if err != nil {
			return detection{}, err
		}
		job.Marks, job.Pauses, job.Names, job.Reuse = marks, r.pauses(), names, r.reuse()
		if err := each.Arm(context.WithoutCancel(ctx), job); err != nil {
			return detection{}, err
		}
		command = job.Command
	}
	err := writeFile(r.logPath(), func(file io.Writer) error {
		spec, out := process.Spec{Args: command, Env: env}, &log{file: file, console: r.Console}
		if !r.record.IsStress() {
			return r.capture(ctx, probes, spec, out)
		}
		test, err := r.startStress(file)
		if err != nil {
			return err
		}
		return errors.Join(r.capture(ctx, probes, spec, out), r.finishStress(test, file))
	})
	if err != nil {
		return detection{}, fmt.Errorf("write the log: %w", err)
	}

	logs, err := r.readLog()
	if err != nil {
		return detection{}, err
	}
	outcome := probe.Outcome{ExitCode: r.record.ExitCode, Ending: r.record.Ending, Log: r.logPath(), Summary: logs[0].Summary}
	for _, report := range logs[0].Reports {
		outcome.Conflicts = append(outcome.Conflicts, report.Conflict)
	}
	r.record.Explained = triage.ExplainedOf(outcome.Conflicts)
	observations := make([]probe.Observation, len(probes))
	for i, each := range probes {
		if observations[i], err = each.Observe(ctx, outcome); err != nil {
			return detection{}, err
		}
	}
	seen := detection{logs: logs, conflicts: outcome.Conflicts, detectors: r.mergeObservations(observations, outcome.Conflicts)}
	for _, each := range observations {
		if seen.spared = seen.spared || each.Spared; each.Reached != nil {
			seen.reached = each.Reached
		}
	}
	seen.races = r.noteRaces(probes, logs[0].Reports)
	r.notePassed(observations, outcome.Summary.Tests.Held)
	if r.record.IsStress() {
		err = r.noteOwnFailures(&seen)
	}
	return seen, err
}

func (r *run) reuse() *probe.Reuse {
	// A stress test's worth is in running again.
	if !r.Reuse || r.record.IsStress() {
		return nil
	}
	reuse := &probe.Reuse{From: triage.Reused{Commit: r.record.Commit, RunID: r.record.RunID}}
	for _, plan := range r.plans {
		reuse.Except = append(reuse.Except, plan.Program)
	}
	return reuse
}

// capture runs the command into the log, and then has the probes add what went elsewhere.
func (r *run) capture(ctx context.Context, probes []probe.Probe, spec process.Spec, out *log) error {
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	spec.Dir, spec.Stdin, spec.Timeout = r.Dir, r.Stdin, r.Timeout
	spec.Started = func(pid int) {
		for _, each := range probes {
			if watcher, ok := each.(probe.Watcher); ok {
				watchers.Go(func() { watcher.Watch(watching, pid) })
			}
		}
	}

	began := time.Now()
	var exit process.Exit
	err := r.redacted(out, func(output io.Writer) (err error) {
		spec.Output = output
		exit, err = process.Run(ctx, spec)
		return err
	})
	r.record.StartedAt, r.record.DurationMS = began.UTC().Truncate(time.Second), time.Since(began).Milliseconds()
	r.record.ExitCode, r.record.Ending, r.record.EndingDetail = exit.Status, exit.Ending, exit.Detail
	if exit.Stragglers {
		r.warn("The command left processes behind that still held its output, and racedesk ended them.")
	}
	stopWatching()
	watchers.Wait()

	for _, each := range probes {
		out.startLine = true
		err = errors.Join(err, r.redacted(out, each.WriteReports))
	}
	r.programs, out.startLine = programsOf(probes), true
	err = errors.Join(err, r.redacted(out, func(log io.Writer) error { return r.force(ctx, r.programs, log) }))
	if out.midLine {
		_, _ = io.WriteString(r.Console, "\n")
	}
	return err
}

// log writes to the log file and to the console.
type log struct {
	file, console io.Writer
	// midLine is true when the last line has no end yet, and startLine asks to end it before the next write.
	midLine, startLine bool
}

func (l *log) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	text := data
	if l.startLine && l.midLine {
		text = append([]byte{'\n'}, data...)
	}
	l.startLine, l.midLine = false, data[len(data)-1] != '\n'
	// The evidence does not depend on anyone reading the console.
	_, _ = l.console.Write(text)
	_, err := l.file.Write(text)
	return len(data), err
}

// readLog parses the log again only if it has grown, which most hunts and replays do not make it.
func (r *run) readLog() ([]triage.Log, error) {
	info, err := os.Stat(r.logPath())
	if err != nil || r.parsed != nil && info.Size() == r.parsedSize {
		return r.parsed, err
	}
	logs, err := evidence.ReadLog(r.stage, r.record.Marker, r.redactor)
	names := declarations.In(r.root)
	for _, log := range logs {
		for i := range log.Reports {
			report := &log.Reports[i]
			report.Conflict = names.Name(report.Conflict)
			report.Fingerprint = triage.Fingerprint(report.Conflict)
		}
	}
	r.parsed, r.parsedSize = logs, info.Size()
	return logs, err
}

func (r *run) logPath() string { return filepath.Join(r.stage, evidence.LogFile) }

func (r *run) newJob(command []string, env *probe.Env) (*probe.Job, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(r.scratch, "probe")
	return &probe.Job{
		Command: command, Dir: r.Dir, Root: r.root, Env: env, UserEnv: r.withoutTakenRules(r.Env),
		Scratch: scratch, Out: r.Out, Log: r.logPath(), RedactPatterns: r.policy.Redact, Self: self,
		Binaries: r.Binaries, Workload: r.record.Workload, NoReruns: r.NoReruns,
		Name: r.Origin.Job, Rules: slices.Concat(r.rules, r.registry), Terms: termsOf(&r.record),
		Exec: r.exec, Keep: r.keep,
	}, err
}

func termsOf(record *triage.Record) suppressions.Terms {
	terms := record.Checkout.Terms(time.Now())
	terms.MaxDays = record.MaxSuppressionDays
	return terms
}

// exec runs a program for a probe. Only an end of the program's own has a status worth returning.
func (r *run) exec(ctx context.Context, program probe.Program) (int, error) {
	exit, err := process.Run(ctx, process.Spec{
		Args: program.Args, Dir: program.Dir, Env: program.Env, Stdin: program.Stdin, Output: program.Output, Timeout: r.Timeout,
	})
	if err == nil && exit.Ending != triage.Exited && exit.Ending != triage.Signalled {
		err = fmt.Errorf("%s: %s", exit.Ending, exit.Detail)
	}
	return exit.Status, err
}
