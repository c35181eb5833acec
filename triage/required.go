package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// RequiredJob is a CI job that a commit must have a run of.
type RequiredJob struct {
	Name string `json:"name"`
	// Paths are the patterns that make the job required. With none it always is.
	Paths []string `json:"paths,omitempty"`
}

// RequiredJobs names the jobs that a change to the given paths requires. A renamed file counts
// under both names. Nil means that the paths are unknown, and then every job is required.
func RequiredJobs(jobs []RequiredJob, changed []string) []string {
	var names []string
	for _, job := range jobs {
		if changed == nil || len(job.Paths) == 0 || slices.ContainsFunc(changed, job.watches) {
			names = append(names, job.Name)
		}
	}
	return names
}

// watches lets the last matching pattern decide, as the path filters of CI systems do.
func (j RequiredJob) watches(path string) bool {
	// A list that starts with an exception means "everything but".
	watched := strings.HasPrefix(j.Paths[0], "!")
	for _, pattern := range j.Paths {
		pattern, exception := strings.CutPrefix(pattern, "!")
		if MatchPath(pattern, path) {
			watched = !exception
		}
	}
	return watched
}

// MatchPath reports whether a pattern from .racedesk.yaml matches a path below the repository
// root, or a folder that holds it.
func MatchPath(pattern, path string) bool {
	pattern = strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
	return pattern == path || pattern == "." ||
		doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}

// MissingJobs gives a job-missing reason for each required job that has not reported a run.
func MissingJobs(required, reported []string) []Reason {
	var reasons []Reason
	for _, name := range required {
		if slices.Contains(reported, name) {
			continue
		}
		reasons = append(reasons, Reason{
			Code:    CodeJobMissing,
			Message: fmt.Sprintf("the required job %q has no run for this commit", name),
			Remedy: "Run that job and upload its evidence under that name. " +
				"If it is no longer needed, change required_jobs in .racedesk.yaml on the base branch.",
		})
	}
	return reasons
}
