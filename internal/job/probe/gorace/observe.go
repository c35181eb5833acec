package gorace

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	unseenRemedy = "it ran where racedesk could not see it; call go through PATH or keep $GOFLAGS, " +
		"or build it with `go test -race -c`, run it with `-test.v`, and name it with `racedesk run --binary PATH`"
	helperWarning = "A program started by go run was taken for a helper tool, not for the workload. " +
		"To have it count, give racedesk the go run command itself."
	unmarkedWarning = "A test binary was built without racedesk's flags, so the change map may miss what it ran. " +
		"Have go test build it, and give -gcflags in GOFLAGS or to a go command that is found through PATH."
	namedWarning = "A Go binary named with --binary showed no test that ran. Give a test binary -test.v, " +
		"or give racedesk the binary itself as the command."
	// maxTargets is how many packages a target names before it names their modules instead.
	maxTargets = 3
)

func (p *goProbe) Observe(_ context.Context, outcome probe.Outcome) (probe.Observation, error) {
	invocations, err := readAll[hooks](p.job.Scratch, ".hooks")
	if err != nil {
		return probe.Observation{}, err
	}
	invocations = slices.DeleteFunc(invocations, func(h *hooks) bool { return !h.GoTest })
	p.tidyCache(outcome)
	subjects := p.subjects()
	unseen, err := p.unseenPackages(outcome.Log)
	if err != nil {
		return probe.Observation{}, err
	}

	seen := probe.Observation{Exclusions: p.childExclusions(), Reached: gobuild.Reached{}}
	for _, s := range p.sightings {
		for _, mark := range s.Tally.Marks {
			p.hooks.Plan.Note(seen.Reached, mark)
		}
	}
	if len(subjects) == 0 && slices.ContainsFunc(p.sightings, func(s *sighting) bool { return s.Build.Race }) {
		seen.Warnings = append(seen.Warnings, helperWarning)
	}
	if len(subjects)+len(unseen)+len(p.named)+len(invocations) == 0 {
		return seen, nil
	}
	seen.Detector, seen.Tests = parsers.GoRace, &triage.TestCounts{}
	seen.Dependencies, seen.Modules = map[string]string{}, map[string]string{}
	for _, s := range subjects {
		p.addBinary(&seen, s)
	}
	p.addTests(&seen, subjects)
	for _, name := range unseen {
		seen.Binaries = append(seen.Binaries, triage.Binary{Name: name, Detector: string(parsers.GoRace), Evidence: unseenRemedy})
	}
	p.addNamed(&seen, outcome.Summary.Tests)
	if i := slices.IndexFunc(subjects, (*sighting).uncounted); i >= 0 && seen.Tests.Run == 0 {
		seen.Missing = append(seen.Missing, triage.Reason{
			Code:    triage.CodeNothingRan,
			Message: subjects[i].Build.Package + " was built outside racedesk run, so nothing shows whether it skipped all its tests",
			Remedy:  "Give it `-test.v`, or have go test build and start it inside racedesk run.",
		})
	}
	if len(unseen) > 0 && seen.Tests.Run == 0 {
		seen.Tests.Run = outcome.Summary.Tests.Passed
	}
	if gorace := p.allOptions(subjects); gorace != "" {
		seen.Options = map[string]string{"GORACE": gorace}
	}
	seen.Target = p.target(subjects)
	if outcome.Ending == triage.Exited {
		seen.Problems = p.problems(subjects, invocations, outcome.Summary)
	}
	return seen, nil
}

// subjects are the processes that the run is about: the test binaries or, with none, the program
// that the command is.
func (p *goProbe) subjects() []*sighting {
	tests := slices.DeleteFunc(slices.Clone(p.sightings), func(s *sighting) bool { return !s.Build.Test })
	if len(tests) == 0 && p.hooks.CountPrograms {
		return p.sightings[:min(1, len(p.sightings))]
	}
	return tests
}

func (p *goProbe) addBinary(seen *probe.Observation, s *sighting) {
	binary := triage.Binary{Name: s.Build.Package, Detector: string(parsers.GoRace)}
	binary.Instrumented, binary.Evidence = s.Build.verdict()
	if s.Unreadable != "" {
		binary.Evidence = "its build information cannot be read: " + s.Unreadable
	} else {
		seen.Toolchain = s.Build.toolchain()
	}
	seen.Binaries = lists.Add(seen.Binaries, binary)
	p.addModule(seen, s.Dir)
	maps.Copy(seen.Dependencies, s.Build.Dependencies)
	if s.Wrapped && s.Build.Race && s.Ended {
		seen.Missing = lists.Add(seen.Missing, triage.Reason{
			Code:    triage.CodeNotInstrumented,
			Message: s.Build.Package + " ran behind an -exec program, which may have turned reports off in GORACE",
			Remedy:  "Have that program pass the environment on and share the temporary folder, or run racedesk behind it.",
		})
	}
	if s.Build.Test && s.Build.Race && !s.Build.Hooked && len(p.hooks.Plan.Files) > 0 {
		seen.Warnings = lists.Add(seen.Warnings, unmarkedWarning)
	}
	if s.Unread {
		seen.Missing = lists.Add(seen.Missing, triage.Reason{
			Code:    triage.CodeArtifactMissing,
			Message: "a child of " + s.Build.Package + " wrote output that racedesk cannot read",
			Remedy:  "Run racedesk as a user who can read the child's files.",
		})
	}
	seen.Exclusions = lists.Add(seen.Exclusions, p.exclusionsOf(s)...)
}

// allOptions joins the values of GORACE that the binaries got. It ends in halt_on_error=1 if any had
// that, since the verdict reads the last value.
func (p *goProbe) allOptions(subjects []*sighting) string {
	for _, binary := range p.named {
		subjects = append(slices.Clip(subjects), &binary.sighting)
	}
	var values []string
	halts := false
	for _, s := range subjects {
		if halts = halts || s.Options.On("halt_on_error"); s.GORACE != "" {
			values = lists.Add(values, s.GORACE)
		}
	}
	if halts && (len(values) > 1 || !strings.Contains(values[0], "halt_on_error")) {
		values = append(values, "halt_on_error=1")
	}
	return strings.Join(values, " ")
}

func (p *goProbe) exclusionsOf(s *sighting) []triage.Exclusion {
	found := s.Options.Silencing("GORACE")
	if s.RulesPath != "" {
		found = append(found, probe.NativeRuleText(p.job, p.job.Shown(s.RulesPath), s.Rules)...)
	}
	_, others := s.Build.undone()
	for _, flags := range others {
		found = append(found, triage.Exclusion{
			Kind: triage.ExcludedByOption, Name: "-gcflags=" + flags, Concern: "it builds a dependency without the detector",
		})
	}
	return found
}

func (p *goProbe) addTests(seen *probe.Observation, subjects []*sighting) {
	listed := map[triage.Exclusion]bool{}
	for _, s := range subjects {
		if !s.Build.Test && (s.Ended || !s.Build.Race) || s.uncounted() && !s.MaySkip {
			seen.Tests.Run++
			seen.Tests.Processes++
		}
		if !s.Build.Test {
			continue
		}
		if s.Reused != nil {
			seen.Reused = append(seen.Reused, *s.Reused)
		}
		seen.Tests.Run += s.Tally.ran()
		seen.Tests.Skipped += len(s.Tally.Skipped)
		seen.Reruns, seen.Passed = append(seen.Reruns, s.Reruns...), append(seen.Passed, s.Tally.Passed...)
		for _, test := range slices.Sorted(slices.Values(s.Tally.Skipped)) {
			if skip := (triage.Exclusion{Kind: triage.ExcludedBySkip, Name: test, Path: p.job.Shown(s.Dir)}); !listed[skip] {
				seen.Exclusions, listed[skip] = append(seen.Exclusions, skip), true
			}
		}
	}
}

// uncounted is true for a test binary that ran tests, with neither hooks nor -test.v to name them.
func (s *sighting) uncounted() bool {
	t := &s.Tally
	return s.Build.Test && !t.Hooked && !t.Started && t.Finished && !t.NoTests && t.ran() == 0
}

// addNamed has only the log to go by for the tests of a named binary.
func (p *goProbe) addNamed(seen *probe.Observation, logged parsers.Tests) {
	for _, binary := range p.named {
		p.addBinary(seen, &binary.sighting)
		if binary.Build.Test {
			seen.Tests.Run = max(seen.Tests.Run, logged.Passed+len(logged.Failed))
			seen.Tests.Skipped = max(seen.Tests.Skipped, logged.Skipped)
		} else if binary.seen && len(p.subjects()) == 0 {
			seen.Tests.Run++
			seen.Tests.Processes++
		}
	}
	if len(p.named) > 0 && seen.Tests.Run == 0 {
		seen.Warnings = append(seen.Warnings, namedWarning)
	}
}

// unseenPackages lists the packages that the log calls ok although racedesk met no binary of theirs.
func (p *goProbe) unseenPackages(log string) ([]string, error) {
	known := map[string]bool{}
	for _, s := range p.sightings {
		for _, name := range append(s.Tally.Nested, s.Build.Package) {
			known[name] = known[name] || s.Build.Test
		}
	}
	for _, binary := range p.named {
		known[binary.Build.Package] = true
	}
	var unseen []string
	err := probe.EachLine(log, func(line string) {
		if !strings.Contains(line, "ok  ") {
			return
		}
		if match := packageLine.FindStringSubmatch(line); match != nil && !known[match[1]] {
			unseen = lists.Add(unseen, match[1])
		}
	})
	return unseen, err
}

// target names the packages in which tests ran, as a go command in the repository root would.
func (p *goProbe) target(subjects []*sighting) string {
	var packages, modules []string
	for _, s := range subjects {
		if s.Build.Test && (s.Tally.ran() > 0 || s.uncounted()) && s.Dir != "" {
			_, root := moduleOf(s.Dir)
			packages = lists.Add(packages, asPattern(p.job.Shown(s.Dir)))
			modules = lists.Add(modules, asPattern(p.job.Shown(root)))
		}
	}
	if len(packages) > maxTargets {
		return fmt.Sprintf("%d packages in %s", len(packages), strings.Join(slices.Sorted(slices.Values(modules)), ", "))
	}
	return strings.Join(slices.Sorted(slices.Values(packages)), " ")
}

func asPattern(dir string) string {
	if dir == "." || filepath.IsAbs(dir) {
		return dir
	}
	return "./" + dir
}
