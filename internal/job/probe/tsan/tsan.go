// Package tsan watches a command for processes that run under ThreadSanitizer.
//
// Each process is asked, through TSAN_OPTIONS, to log to a private folder and to end that log with
// its memory map, which names the executable and its libraries and shows that it finished. A script
// can replace those options, so on Linux each process is also looked at as it starts.
package tsan

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const variable = "TSAN_OPTIONS"

type tsanProbe struct {
	job        *probe.Job
	started    time.Time
	starts     *startWatcher
	uses       *useWatcher
	removeHook func()
	// These hold the IDs of the processes that the hook gave a log, and that it left their own exit status.
	redirected, released sync.Map
	// forked holds those whose count of reports is an ancestor's, and heldLogs a way to each log that a script chose.
	forked, heldLogs sync.Map
	// ownStatuses maps the ID of a process that reported to the status that its program gave.
	ownStatuses sync.Map
	// spared is true once a test was left out that another step may miss.
	spared atomic.Bool

	// These are filled once the command has ended.
	processes []*process
	// unseen counts the processes that started and were gone before anything was learnt of them.
	// They may be another job's, so they are never grounds for a pass.
	unseen      int
	ctests      []ctestRun
	executables map[string]*executable
	// scripted are the options that the command's scripts give, for processes that were not seen.
	scripted []scriptedOptions
	warnings []string
	// reporters maps a fingerprint to the processes that reported it, and cases are GoogleTest's that ran. Both are read at first use.
	reporters map[string][]*process
	cases     []string
}

// New returns the probe for one execution of a command.
func New() probe.Probe { return &tsanProbe{executables: map[string]*executable{}} }

func (p *tsanProbe) logPath() string  { return filepath.Join(p.job.Scratch, "tsan") }
func (p *tsanProbe) hookPath() string { return filepath.Join(p.job.Scratch, "racedesk-hook.so") }
func (p *tsanProbe) gtestDir() string { return filepath.Join(p.job.Scratch, "gtest") }

// addedOptions has no spaces of its own, so that a script may expand the variable without quotes.
// verbosity=1 is not among them: it writes to the process's standard error whatever log_path says.
func (p *tsanProbe) addedOptions() string {
	return probe.AppendOption("", "log_path", p.logPath()) + ":log_exe_name=1:print_module_map=1:print_suppressions=1"
}

func (p *tsanProbe) Arm(ctx context.Context, job *probe.Job) error {
	p.job, p.started = job, time.Now()
	job.Env.Set(variable, strings.TrimSpace(job.Env.Get(variable)+" "+p.addedOptions()))
	// GoogleTest then counts its tests even when nobody sees its output.
	if job.Env.Get("GTEST_OUTPUT") == "" && job.Env.Get("XML_OUTPUT_FILE") == "" {
		job.Env.Set("GTEST_OUTPUT", "xml:"+p.gtestDir()+string(os.PathSeparator))
	}
	if filter := p.racingCases(); filter != "" {
		job.Env.Set(filterVariable, filter)
		p.spared.Store(true)
	}
	p.starts = watchStarts(ctx, job)
	p.removeHook = p.installHook(ctx)
	p.uses = watchUses(ctx, job)
	return nil
}

func (p *tsanProbe) WriteReports(log io.Writer) error {
	p.removeHook()
	p.uses.finish() // racedesk reads the programs too, from here on
	if err := p.gatherProcesses(); err != nil {
		return err
	}
	p.ctests = p.readCTestLogs()
	p.scripted = p.readScripts()
	if !p.sawDetector() {
		return nil
	}
	return p.copyReports(log)
}

func (p *tsanProbe) sawDetector() bool {
	return len(p.processes) > 0 || len(p.scripted) > 0 ||
		slices.ContainsFunc(p.ctestPrograms(), func(program *executable) bool { return program.Runtime })
}

func (p *tsanProbe) Observe(ctx context.Context, outcome probe.Outcome) (probe.Observation, error) {
	defer p.starts.release()
	defer p.uses.release()
	gtest := readGTestResults(p.gtestDir())
	named := p.namedBinaries()
	if len(named) == 0 && !p.sawDetector() {
		return probe.Observation{}, nil
	}
	p.readCTestProperties(ctx)
	ran := p.binariesThatRan(gtest, named, outcome)
	observation := probe.Observation{
		Detector:                parsers.TSan,
		Toolchain:               toolchain(ran),
		Spared:                  p.spared.Load(),
		UninstrumentedLibraries: p.uninstrumentedLibraries(ran),
		Exclusions:              append(p.exclusions(ctx, ran), p.unwatchedCode(ran)...),
	}
	observation.Options = p.userOptions()
	for _, binary := range ran {
		observation.Binaries = append(observation.Binaries, triage.Binary{
			Name: p.job.Shown(binary.path), Detector: string(parsers.TSan),
			Instrumented: binary.Instrumented, Evidence: binary.Evidence,
		})
	}
	skipped := p.countTests(&observation, ran, gtest, outcome)
	if outcome.ExitCode == 0 {
		observation.Passed = gtest.names
	}
	for _, name := range skipped {
		observation.Exclusions = append(observation.Exclusions, triage.Exclusion{Kind: triage.ExcludedBySkip, Name: name})
	}
	observation.Reruns = p.rerun(ctx, outcome, gtest)
	observation.Problems = p.unfinished(outcome)
	p.noteOwnFailure(&observation, outcome)
	observation.Warnings = p.warnings
	return observation, nil
}

// userOptions gives each value that the variable had, without what racedesk added. It ends in
// halt_on_error=1 if that stopped a process, wherever it was set, since the verdict reads the last value.
func (p *tsanProbe) userOptions() map[string]string {
	values := []string{p.job.UserEnv.Get(variable)}
	for _, proc := range p.processes {
		if proc.seen != nil {
			values = append(values, strings.Trim(strings.Replace(proc.seen.options, p.addedOptions(), "", 1), " :"))
		}
	}
	slices.Sort(values)
	const mostValues, halts = 10, "halt_on_error=1"
	values = slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
	values = values[:min(len(values), mostValues)]
	if slices.ContainsFunc(p.processes, p.halted) && (len(values) != 1 || !strings.Contains(values[0], halts)) {
		values = append(values, halts)
	}
	if len(values) == 0 {
		return nil
	}
	return map[string]string{variable: strings.Join(values, " | ")}
}
