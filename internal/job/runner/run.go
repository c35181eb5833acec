// Package runner runs a detector job, and writes the evidence of it to a folder.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/exclusions"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Options describe one run. Relative paths start from Dir. Runs share nothing, so that several
// may go on at once.
type Options struct {
	Command []string
	// Dir is where the command runs, and Out is the folder for the evidence.
	Dir, Out string
	// Env is the command's whole environment.
	Env     []string
	Timeout time.Duration
	Marker  string

	// Base asks for the change map against that revision.
	Base string
	// DetectedBase is the base that CI names. It stands in for Base, and does not ask for the change map.
	DetectedBase string
	// PushBases are what CI offers outside a pull request, the best first. They are read only by a run that needs a base.
	PushBases []string
	// Baseline repeats the racing tests on the base commit.
	Baseline bool
	// StoredBaseline, if set, is asked for what earlier runs found, where Baseline is not set.
	StoredBaseline func(ctx context.Context, record *triage.Record, fingerprints []string) (*triage.Baseline, error)
	// Suppressions is a file of rules, in place of the one that the policy names.
	Suppressions string
	// Registry, if set, is asked for a server's rules.
	Registry func(ctx context.Context, project string) ([]suppressions.Rule, error)

	// Plans are files of plans to replay. Hunt, if set, asks for more schedules.
	Plans []string
	Hunt  *HuntOptions

	Binaries, LCOV []string
	Workload       string
	NoReruns       bool
	Reuse          bool
	NoSource       bool
	Project        string
	Origin         triage.Origin
	// Warnings go into the record.
	Warnings []string

	// Stdin may be nil. Console takes the command's redacted output as it comes, and Progress takes
	// racedesk's own remarks. Either may be nil.
	Stdin             *os.File
	Console, Progress io.Writer

	// detectOnly leaves out the base, the change map and the rules, whatever the policy says.
	detectOnly bool
	// trial is true for a run of a proof.
	trial bool
}

// registryTimeout keeps a server that does not answer from holding up the job.
const registryTimeout = 10 * time.Second

// run is the state of one call of Run.
type run struct {
	Options
	*project
	redactor *redact.Redactor
	// scratch is a private folder. The evidence is put together in its subfolder stage, since the
	// command may clean the folder that Out is in.
	scratch, stage string
	removeScratch  func()
	record         triage.Record
	// reports are the workload's patterns for JUnit files.
	reports  []string
	registry []suppressions.Rule
	plans    []namedPlan
	// keepOnly asks for programs that can be paused, and for no run of them.
	keepOnly *probe.Pauses
	programs []schedule.Program
	// lateChange is knownChange's. parsed is the log as readLog last read it, at the size parsedSize.
	lateChange *diff.Change
	parsed     []triage.Log
	parsedSize int64
}

// Run runs the command and writes the evidence, also when the command cannot start, runs out of
// time or is cancelled by ctx. An error means that racedesk could not do its own work, and Out
// then holds no record.
func Run(ctx context.Context, options Options) (triage.Verdict, error) {
	r := &run{Options: options}
	defer r.cleanUp()
	if err := r.prepare(ctx); err != nil {
		return triage.Verdict{}, err
	}

	// What follows the command must be done also after a signal.
	finishing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	scan := exclusions.Start(finishing, exclusions.Input{Root: r.root, Repo: r.repo, Change: r.change, Command: r.Command, Env: r.Env})
	r.fetchRegistry(ctx)
	seen, err := r.detect(ctx)
	if err != nil {
		return triage.Verdict{}, err
	}
	if r.record.Exclusions, err = scan.Finish(seen.detectors, r.record.Exclusions); err != nil {
		return triage.Verdict{}, err
	}
	r.policy.Explain(r.record.Exclusions)
	r.flagAddedRules(finishing)
	var change *diff.Change
	if len(seen.conflicts) > 0 {
		change = r.knownChange(finishing)
	}
	r.explain(finishing, &seen, change)
	r.noteAccessLines(finishing, seen.conflicts, change)
	r.noteRepository(finishing, seen.conflicts)
	r.mapChange(ctx, seen)
	r.compareWithBase(ctx, seen)

	if err := publish(r.stage, r.Out); err != nil {
		return triage.Verdict{}, err
	}
	folder := evidence.Run{Record: &r.record, Logs: seen.logs, Rules: r.rules, Registry: r.registry, Policy: r.policyText}
	return conclude(r.Out, folder, r.redactor, time.Now())
}

// fetchRegistry goes on without the server's rules if it cannot get them, which only makes the local verdict stricter.
func (r *run) fetchRegistry(ctx context.Context) {
	if r.Registry == nil || r.detectOnly || r.record.Project == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	var err error
	if r.registry, err = r.Registry(ctx, r.record.Project); err != nil {
		r.say("the server's suppressions are not known: %v", err)
	}
}

func (r *run) prepare(ctx context.Context) error {
	if err := r.resolvePaths(); err != nil {
		return err
	}
	// This comes first, so that no later error leaves an earlier run's verdict in place.
	if err := clearFolder(r.Out, r.planPaths()...); err != nil {
		return fmt.Errorf("cannot use %s for the evidence: %w", r.Out, err)
	}
	return r.open(ctx)
}

// open reads the project, and makes the private folder.
func (r *run) open(ctx context.Context) error {
	if len(r.Command) == 0 || r.Command[0] == "" {
		return errors.New("no command to run: put it after --, as in 'racedesk run -- go test -race ./...'")
	}
	if r.Timeout < 0 {
		return fmt.Errorf("the timeout %s is negative", r.Timeout)
	}

	var err error
	if r.project, err = openProject(ctx, r.Options); err != nil {
		return err
	}
	if r.redactor, err = redact.New(r.policy.Redact, redact.EnvSecrets(r.Env)); err != nil {
		return err
	}
	// The code under test has no use for the server's token.
	r.Env = probe.Env(r.Env).Without("RACEDESK_TOKEN").With("PWD", r.Dir)
	if err := errors.Join(r.readPlans(), r.startRecord(ctx)); err != nil {
		return err
	}
	if r.scratch, r.removeScratch, err = tempdir.New("racedesk-run-"); err != nil {
		return err
	}
	r.stage = filepath.Join(r.scratch, "evidence")
	// A test may start a child as another user, who must reach the folder for its reports.
	return errors.Join(os.Mkdir(r.stage, 0o700), os.Chmod(r.scratch, 0o711))
}

func (r *run) cleanUp() {
	if r.project != nil {
		r.close()
	}
	if r.removeScratch != nil {
		r.removeScratch()
	}
}

// resolvePaths spells Dir without links, as git spells the root, so that paths in reports lie below it.
func (r *run) resolvePaths() error {
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return err
	}
	if r.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	if r.Out == "" {
		return errors.New("the folder for the evidence has no name")
	}
	r.Out = probe.From(r.Dir, r.Out)
	binaries := make([]string, len(r.Binaries))
	for i, path := range r.Binaries {
		binaries[i] = probe.From(r.Dir, path)
	}
	r.Binaries = binaries
	r.Console, r.Progress = cmp.Or(r.Console, io.Discard), cmp.Or(r.Progress, io.Discard)
	return nil
}

func (r *run) say(format string, args ...any) {
	_, _ = fmt.Fprintln(r.Progress, "racedesk:", printable.Line(r.redactor.String(fmt.Sprintf(format, args...))))
}

func (r *run) warn(format string, args ...any) {
	r.record.Warnings = append(r.record.Warnings, fmt.Sprintf(format, args...))
}
