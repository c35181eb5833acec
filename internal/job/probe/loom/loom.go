// Package loom watches a command for Rust test binaries that check Loom models.
//
// Cargo and nextest are told to start each test binary through racedesk, which so learns the
// binary, the variables that it really got, and what Loom logged for each test.
package loom

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

type loomProbe struct {
	job *probe.Job
	// replays counts the models that were run again.
	replays int
}

// New returns the probe for one execution of a command.
func New() probe.Probe { return &loomProbe{} }

func (p *loomProbe) Arm(_ context.Context, job *probe.Job) error {
	p.job = job
	return installRunner(job)
}

func (p *loomProbe) Observe(ctx context.Context, outcome probe.Outcome) (probe.Observation, error) {
	suites, err := readSuites(p.job.Scratch)
	if err != nil {
		return probe.Observation{}, err
	}
	withModels := slices.DeleteFunc(slices.Clone(suites), func(s *suite) bool { return !s.Models })
	if len(withModels) == 0 {
		return p.observeWithoutModels(suites, outcome), nil
	}
	observation := probe.Observation{
		Detector: parsers.Loom, Tests: &triage.TestCounts{},
		Options: map[string]string{}, Dependencies: map[string]string{},
	}
	survey := newSurvey(p.job.Workload)
	sources := sourceCache{}
	var targets []string
	for _, s := range withModels {
		s.code = sources.read(s, p.job.Shown)
		p.findModels(ctx, s, outcome)
		survey.add(s)
		for _, test := range s.tests {
			if !test.failed && test.name != "" {
				observation.Passed = append(observation.Passed, test.name)
			}
		}
		if pruned := s.pruning(); len(pruned) > 0 {
			observation.Exclusions = append(observation.Exclusions, pruned...)
			survey.worsen(triage.ExplorationUnknown)
		}
		for _, call := range s.calls {
			for _, test := range call.Aborted {
				observation.Reruns = append(observation.Reruns, triage.Rerun{Package: s.pkg, Test: test, Passed: true})
			}
		}
		p.describe(&observation, s)
		targets = append(targets, s.pkg)
		survey.Invisible = append(survey.Invisible, s.code.invisible()...)
		survey.Replays = append(survey.Replays, p.replayFailures(ctx, s)...)
		for _, name := range p.ignoredTests(ctx, s) {
			observation.Exclusions = append(observation.Exclusions, triage.Exclusion{Kind: triage.ExcludedBySkip, Name: name})
			observation.Tests.Skipped++
		}
	}
	observation.Target = strings.Join(sortedSet(targets), " ")
	observation.Models, observation.Warnings = survey.finish()
	// Other tests ran under no detector.
	observation.Tests.Run = survey.Count
	return observation, nil
}

// describe adds a binary, and what it was built and run with.
func (p *loomProbe) describe(observation *probe.Observation, s *suite) {
	binary := triage.Binary{Name: filepath.Base(s.path), Detector: string(parsers.Loom), Instrumented: s.build.CfgLoom}
	switch {
	case !s.buildKnown:
		binary.Evidence = "Cargo's record of its build is not beside it, so --cfg loom cannot be confirmed: build and test in one job"
	case !s.build.CfgLoom:
		binary.Evidence = "it was built without --cfg loom: set `RUSTFLAGS=\"--cfg loom\"`"
	case s.Models:
		binary.Evidence = "it was built with --cfg loom and holds Loom's model checker"
	default:
		binary.Evidence = "it was built with --cfg loom, but holds no model"
	}
	observation.Binaries = append(observation.Binaries, binary)
	if file, err := binaries.Open(s.path); err == nil {
		observation.Toolchain = file.Compiler()
		file.Close()
	}
	maps.Copy(observation.Dependencies, crateVersions(s.workspace))
	for _, call := range s.calls {
		for _, entry := range call.Env {
			if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "LOOM_") {
				observation.Options[name] = value
			}
		}
	}
}

// observeWithoutModels speaks up for a package that depends on Loom, unless ThreadSanitizer is
// what it was run under.
func (p *loomProbe) observeWithoutModels(suites []*suite, outcome probe.Outcome) probe.Observation {
	observation := probe.Observation{Options: map[string]string{}, Dependencies: map[string]string{}}
	for _, s := range suites {
		if file, err := binaries.Open(s.path); err == nil {
			underTSan := file.TSan().Runtime
			file.Close()
			if underTSan {
				return probe.Observation{}
			}
		}
		if s.Harness && (s.build.CfgLoom || dependsOnLoom(s.workspace, s.pkg)) {
			p.describe(&observation, s)
		}
	}
	otherDetector := slices.ContainsFunc(outcome.Conflicts, func(c parsers.Conflict) bool { return c.Detector != parsers.Loom })
	if len(observation.Binaries) == 0 || otherDetector {
		return probe.Observation{}
	}
	observation.Detector, observation.Tests = parsers.Loom, &triage.TestCounts{}
	observation.Models = &triage.Models{Exploration: triage.ExplorationUnknown}
	return observation
}

// run starts a suite's binary as Cargo did, with other arguments and further variables.
func (p *loomProbe) run(ctx context.Context, call invocation, args []string, output io.Writer, variables ...string) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	env := slices.Clone(p.job.UserEnv)
	for _, entry := range slices.Concat(call.Env, variables) {
		if name, value, set := strings.Cut(entry, "="); set {
			env.Set(name, value)
		} else {
			env = env.Without(name)
		}
	}
	status, err := p.job.Exec(ctx, probe.Program{
		Args: slices.Concat(call.Runner, []string{call.Binary}, args), Dir: call.Dir, Env: env, Output: output,
	})
	if err != nil {
		return 0, fmt.Errorf("run %s: %w", call.Binary, err)
	}
	return status, nil
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
