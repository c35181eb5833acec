// Package policy reads .racedesk.yaml, and combines the base's file with the head's so that a
// change cannot weaken the policy it is judged by.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// FileName is the policy file, in the repository root.
const FileName = ".racedesk.yaml"

// File is a policy. The zero value is that of a repository with no file.
type File struct {
	Workloads        []Workload
	RequiredJobs     []triage.RequiredJob
	RequireChangeMap bool
	// Redact holds regular expressions that are known to compile.
	Redact []string
	// Suppressions is the committed suppression file, relative to the repository root.
	Suppressions string
	// Plans are patterns for the files of plans that each run replays.
	Plans []string
	// MaxSuppressionDays is how far ahead a suppression may expire, or 0 for the default.
	MaxSuppressionDays int
	// Warnings say how a change loosens its own workloads. Against sets them.
	Warnings []string

	exclusions []excuse
	waivers    []excuse
	// base is the policy that f is held against, if any.
	base *File
}

// Workload is a declared workload, with the text that its log must hold.
type Workload struct {
	triage.Workload
	Marker string
	// Reports are patterns for the JUnit files that a stress test writes.
	Reports []string
}

// Read reads the policy of the working tree at root. With no file the policy is empty.
func Read(root string) (*File, error) {
	file, err := os.Open(filepath.Join(root, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		// Passing over a misnamed file would switch its requirements off without a word.
		if _, err := os.Stat(filepath.Join(root, ".racedesk.yml")); err == nil {
			return nil, errors.New(".racedesk.yml is not read: rename it to " + FileName)
		}
		return &File{}, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// Against returns the policy that judges a change from base to f. Required jobs and the life
// of suppressions come from the base, either side can ask for the change map or for redaction,
// and the rest comes from f, with the reasons and waivers that the base lacks marked as added.
func (f *File) Against(base *File) *File {
	judged := *f
	judged.base = base
	judged.RequiredJobs = base.RequiredJobs
	judged.MaxSuppressionDays = base.MaxSuppressionDays
	judged.RequireChangeMap = f.RequireChangeMap || base.RequireChangeMap
	judged.Redact = slices.Clone(f.Redact)
	for _, pattern := range base.Redact {
		if !slices.Contains(judged.Redact, pattern) {
			judged.Redact = append(judged.Redact, pattern)
		}
	}
	judged.exclusions = markAdded(f.exclusions, base.exclusions)
	judged.waivers = markAdded(f.waivers, base.waivers)
	judged.Warnings = f.loosenedWorkloads(base)
	return &judged
}

func (f *File) loosenedWorkloads(base *File) []string {
	var warnings []string
	warn := func(what, name string) {
		warnings = append(warnings, fmt.Sprintf("This change %s the workload %q in %s.", what, name, FileName))
	}
	for _, before := range base.Workloads {
		if before.Marker != "" && f.workload(before.Name).Marker != before.Marker {
			warn("alters or removes the marker of", before.Name)
		}
	}
	for _, now := range f.Workloads {
		if now.Bounds != (triage.Bounds{}) && !reflect.DeepEqual(now.Bounds, base.workload(now.Name).Bounds) {
			warn("sets the Loom bounds of", now.Name)
		}
		if now.Stress && !base.workload(now.Name).Stress {
			warn("makes a stress test, which needs no detector, of", now.Name)
		}
	}
	return warnings
}

// WorkloadFor returns the workload that was asked for by name, or else the one named after the
// job, or else the default one. It is nil when no name is given and there is none of these.
func (f *File) WorkloadFor(name, job string) (*Workload, error) {
	if name == "" {
		if workload := f.workload(job); workload.Name != "" {
			return &workload, nil
		}
		// A named job does without a detector only where it is told to.
		if workload := f.workload(triage.DefaultWorkload); workload.Name != "" && (job == "" || !workload.Stress) {
			return &workload, nil
		}
		return nil, nil
	}
	if workload := f.workload(name); workload.Name != "" {
		return &workload, nil
	}
	var names []string
	for _, workload := range f.Workloads {
		names = append(names, workload.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no workload %q: declare it under workloads in %s", name, FileName)
	}
	return nil, fmt.Errorf("there is no workload %q in %s, which declares %s", name, FileName, strings.Join(names, ", "))
}

func (f *File) workload(name string) Workload {
	for _, workload := range f.Workloads {
		if workload.Name == name {
			return workload
		}
	}
	return Workload{}
}

// RequiresDetector reports whether a job is required, and is no stress test, in the accepted policy.
func (f *File) RequiresDetector(job string) bool {
	accepted := cmp.Or(f.base, f)
	return !accepted.workload(job).Stress &&
		slices.ContainsFunc(accepted.RequiredJobs, func(j triage.RequiredJob) bool { return j.Name == job })
}

// LeavesToOthers reports whether a path is outside those of a required job, and makes another one
// required. That other job then answers for reaching it.
func (f *File) LeavesToOthers(job, path string) bool {
	required := triage.RequiredJobs(f.RequiredJobs, []string{path})
	return len(required) > 0 && !slices.Contains(required, job) &&
		slices.ContainsFunc(f.RequiredJobs, func(j triage.RequiredJob) bool { return j.Name == job })
}
