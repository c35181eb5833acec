// Package probe says how a detector's part of racedesk watches a command, and holds what those
// parts share.
package probe

import (
	"context"
	"io"
	"os"

	"github.com/racedesk/racedesk/internal/checkout/declarations"
	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Probe is one detector's eyes on one execution of a command. Every probe is armed for every
// command, so one that sees no sign of its detector returns an empty Observation.
type Probe interface {
	// Arm changes job.Env before the command starts. The probe may keep job.
	Arm(ctx context.Context, job *Job) error
	// WriteReports appends to the log what the detector wrote elsewhere, such as log_path files.
	// It is called once the whole process tree has ended, and before the log is parsed.
	WriteReports(log io.Writer) error
	// Observe says what the probe saw. It is called also when ctx has ended, and should then
	// start nothing more.
	Observe(ctx context.Context, outcome Outcome) (Observation, error)
}

// Watcher is a Probe that wants to look at the command's processes while they run.
type Watcher interface {
	// Watch is given the command's process ID, and returns when ctx ends.
	Watch(ctx context.Context, pid int)
}

// Narrower is a Probe that can cut a command down to the tests of one report.
type Narrower interface {
	// Narrow is called after Observe, with the user's command and the tests that a plan or the
	// stacks name. It gives no command for a report that it knows nothing of.
	Narrow(command []string, report triage.Report, tests []string) triage.Narrowed
}

// Selector is a Probe that knows more of a report's tests than its stacks say.
type Selector interface {
	// TestsOf is called after Observe, and names the tests as a plan does.
	TestsOf(report triage.Report) []string
}

// Job is what a probe knows of the command.
type Job struct {
	// Command is what will be started. A probe may put a program of its own in front.
	Command []string
	// Dir is where the command runs, and Root is the repository root, or Dir outside a repository.
	// All paths in a Job are absolute.
	Dir, Root string
	// Env is the command's environment, shared by all probes. UserEnv is how the user left it.
	Env     *Env
	UserEnv Env
	// Scratch is an empty folder for this probe alone, which is removed after the run.
	Scratch string
	// Out is the run's folder.
	Out string
	// Log is the path of the redacted log, which holds all console output once WriteReports is called.
	Log string
	// RedactPatterns are the project's own, for a probe that stores output in Scratch.
	RedactPatterns []string
	// Self is the racedesk executable.
	Self string
	// Binaries are the executables named with --binary. A probe takes those of its own language.
	Binaries []string
	Workload *triage.Workload
	// Name is the CI job's. Rules are those that racedesk applies, and Terms what they are held to.
	Name  string
	Rules []suppressions.Rule
	Terms suppressions.Terms
	// Names tells apart the code that a report leaves unnamed, as the verdict will.
	Names *declarations.Finder
	// Marks names the Go code that is to record whether it ran.
	Marks gobuild.Plan
	// Pauses is set when the test programs are to be run again under plans.
	Pauses *Pauses
	// Reuse is set when earlier evidence may stand in for a test program.
	Reuse *Reuse
	// NoReruns forbids running a failed test or model again.
	NoReruns bool
	// Exec runs a further program with the care that the command gets: it ends the whole process
	// tree with ctx or at the run's timeout. The output is not redacted.
	Exec func(ctx context.Context, program Program) (status int, err error)
	// Keep stores a file, redacted, under a plain name in the run's folder.
	Keep func(name string, content io.Reader) error
}

// Reuse says what may be reused, and what to keep with this run's evidence.
type Reuse struct {
	// From describes this run.
	From triage.Reused
	// Except are the programs that must run, since a plan needs them.
	Except []string
}

// Program is something for Job.Exec to run.
type Program struct {
	Args []string
	Dir  string
	Env  Env
	// Stdin may be nil.
	Stdin *os.File
	// Output takes both standard output and standard error.
	Output io.Writer
}

// Outcome is how the command ended, and what its log holds.
type Outcome struct {
	ExitCode int
	Ending   triage.Ending
	// Log is the path of the whole redacted log.
	Log       string
	Conflicts []parsers.Conflict
	Summary   parsers.Summary
}

// Observation is a probe's part of the record.
type Observation struct {
	// Detector is empty when the probe saw no sign of its own.
	Detector parsers.Detector
	// Toolchain is a name and version, such as "go-1.26.8".
	Toolchain string
	// Target is what was tested, such as "./queue". It may be empty.
	Target                  string
	Binaries                []triage.Binary
	UninstrumentedLibraries []string
	// Tests is nil when the probe knows no more than the log shows.
	Tests *triage.TestCounts
	// Passed names the tests that passed, where the probe knows them.
	Passed []string
	// Options are the detector's variables as the user set them.
	Options      map[string]string
	Exclusions   []triage.Exclusion
	Dependencies map[string]string
	// Modules maps a Go module path to its folder below Root.
	Modules map[string]string
	// Reached says which of Job.Marks ran.
	Reached gobuild.Reached
	Models  *triage.Models
	Reruns  []triage.Rerun
	Reused  []triage.Reused
	// Spared is true if tests were left out for Pauses.OnlyRacing.
	Spared bool
	// Problems are test processes that did not build or finish, where the log does not show that.
	Problems []parsers.Problem
	// Missing is evidence that the probe could not get, which makes the run incomplete.
	Missing  []triage.Reason
	Warnings []string
}
