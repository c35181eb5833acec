package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// unknown fills a field that every record has, where the run did not show its value.
const unknown = "unknown"

// startRecord fills in what is known before the command runs.
func (r *run) startRecord(ctx context.Context) error {
	origin := r.Origin
	r.record = triage.Record{
		RunID:  cmp.Or(origin.RunID, triage.LocalRunPrefix+time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:6])),
		Commit: origin.Commit, Branch: triage.BranchName(origin.Branch), PR: origin.PR, Attempt: origin.Attempt, Job: origin.Job,
		TestedCommit: origin.TestedCommit, Trust: origin.Trust,
		Project: r.Project, BaseCommit: r.baseCommit, ChangedPaths: r.changedPaths,
		Command: r.Command, Marker: r.Marker, Platform: runtime.GOOS + "/" + runtime.GOARCH,
		WorkloadProfile:    cmp.Or(origin.Job, triage.DefaultWorkload),
		JobVariables:       jobVariables(r.Env),
		MaxSuppressionDays: r.policy.MaxSuppressionDays,
		Checkout:           triage.Checkout{Root: r.root},
		Instrumentation:    &triage.Instrumentation{Binaries: []triage.Binary{}},
		Warnings:           slices.Concat(r.Warnings, r.warnings, r.policy.Warnings),
		Missing:            r.missing,
	}
	if r.baseCommit == "" && r.Base == "" && !strings.Contains(r.DetectedBase, "/") {
		// A shallow clone lacks the base, but a server may have runs of it.
		r.record.BaseCommit = r.DetectedBase
	}
	r.noteFlags()
	if r.Dir != r.root {
		r.record.Directory = r.shown(r.Dir)
		r.record.Checkout.Workdir = r.record.Directory
	}
	if r.repo != nil {
		r.identify(context.WithoutCancel(ctx))
	}
	r.record.Commit = cmp.Or(r.record.Commit, unknown)

	workload, err := r.policy.WorkloadFor(r.Workload, origin.Job)
	if workload != nil {
		r.record.Workload, r.record.WorkloadProfile = &workload.Workload, workload.Name
		r.record.Marker = cmp.Or(r.Marker, workload.Marker)
		r.reports = workload.Reports
		r.record.DetectorRequired = workload.Stress && r.policy.RequiresDetector(origin.Job)
	}
	return err
}

func (r *run) noteFlags() {
	for _, path := range r.Binaries {
		if relative, err := filepath.Rel(r.Dir, path); err == nil && !filepath.IsAbs(r.shown(path)) {
			path = relative
		}
		r.record.Flags = append(r.record.Flags, "--binary", path)
	}
	for _, path := range r.LCOV {
		r.record.Flags = append(r.record.Flags, "--lcov", path)
	}
	for _, path := range r.Plans {
		r.record.Flags = append(r.record.Flags, "--plan", path)
	}
	if r.Suppressions != "" {
		r.record.Flags = append(r.record.Flags, "--suppressions", r.Suppressions)
	}
}

// identify asks git for what the options leave open.
func (r *run) identify(ctx context.Context) {
	if r.record.Commit == "" {
		r.record.Commit, _ = r.repo.Resolve(ctx, "HEAD")
	}
	if r.record.Branch == "" {
		r.record.Branch = r.repo.Branch(ctx)
	}
	if name := r.repo.Project(ctx); r.record.Project == "" && triage.CheckProjectName(name) == nil {
		r.record.Project = name
	}
	if r.repo.Modified(ctx) {
		r.warn("The working tree had changes that are not committed, so this run is not evidence for the commit alone.")
	}
}

// mergeObservations merges what the probes saw into the record, and returns the detectors that were at work.
// A job may use several. The record is then filed under the first that has an instrumented binary.
func (r *run) mergeObservations(observations []probe.Observation, conflicts []parsers.Conflict) []parsers.Detector {
	var detectors []parsers.Detector
	var primary probe.Observation
	for _, seen := range observations {
		r.merge(seen)
		if seen.Detector == "" {
			continue
		}
		detectors = append(detectors, seen.Detector)
		if primary.Detector == "" || !hasInstrumented(primary) && hasInstrumented(seen) {
			primary = seen
		}
	}
	if primary.Detector == "" && len(conflicts) > 0 {
		primary.Detector = conflicts[0].Detector
	}
	if r.record.IsStress() && !hasInstrumented(primary) {
		primary.Detector = parsers.Stress
	}
	r.record.Detector = cmp.Or(string(primary.Detector), unknown)
	r.record.Toolchain = cmp.Or(primary.Toolchain, unknown)
	r.record.TestTarget = cmp.Or(primary.Target, strings.Join(r.redactor.Args(r.Command), " "))
	return detectors
}

// notePassed names the tests that passed, by which a proof knows that its test still runs.
func (r *run) notePassed(observations []probe.Observation, held []string) {
	if !r.trial {
		return
	}
	for _, seen := range observations {
		held = append(slices.Clip(held), seen.Passed...)
	}
	r.record.TestsPassed = slices.Compact(slices.Sorted(slices.Values(held)))
}

func hasInstrumented(seen probe.Observation) bool {
	return slices.ContainsFunc(seen.Binaries, func(binary triage.Binary) bool { return binary.Instrumented })
}

func (r *run) merge(seen probe.Observation) {
	record, built := &r.record, r.record.Instrumentation
	built.Binaries = append(built.Binaries, seen.Binaries...)
	built.UninstrumentedLibraries = append(built.UninstrumentedLibraries, seen.UninstrumentedLibraries...)
	if seen.Tests != nil {
		record.Tests = cmp.Or(record.Tests, &triage.TestCounts{})
		record.Tests.Run += seen.Tests.Run
		record.Tests.Skipped += seen.Tests.Skipped
		record.Tests.Processes += seen.Tests.Processes
	}
	record.Models = cmp.Or(record.Models, seen.Models)
	record.Exclusions = append(record.Exclusions, seen.Exclusions...)
	record.Reruns = append(record.Reruns, seen.Reruns...)
	record.Reused = append(record.Reused, seen.Reused...)
	record.Problems = append(record.Problems, seen.Problems...)
	record.Missing = append(record.Missing, seen.Missing...)
	record.Warnings = append(record.Warnings, seen.Warnings...)
	addAll(&record.DetectorOptions, seen.Options)
	addAll(&record.Dependencies, seen.Dependencies)
	addAll(&record.Checkout.Modules, seen.Modules)
}

func addAll(to *map[string]string, from map[string]string) {
	if *to == nil && len(from) > 0 {
		*to = map[string]string{}
	}
	maps.Copy(*to, from)
}
