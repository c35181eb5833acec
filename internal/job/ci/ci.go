// Package ci reads what a CI system says about the job that racedesk runs in, and writes to its log.
package ci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/triage"
)

// Job is what is known of a CI job. Outside CI it is empty.
type Job struct {
	Project string
	Origin  triage.Origin
	// Base is the commit or branch that a pull request or a merge queue builds on.
	Base string
	// PushBases stand in for Base in any other job, the best first.
	PushBases []string
	// Warnings are for the run's record.
	Warnings []string

	// Actions is true under GitHub Actions, which alone sets the fields below it.
	Actions               bool
	RepositoryURL, RunURL string
	// NoSecrets is true for a job from which GitHub withholds the repository's secrets: that of a fork, or of Dependabot.
	NoSecrets bool
	// merged is true when CI's own commit is a test merge, whose parents are the base and the head.
	merged bool
	// target is a better Base for a clone that can fetch it.
	target string
}

// Env looks up a variable, as os.Getenv does.
type Env func(name string) string

// Detect reads the variables of GitHub Actions, GitLab CI or Buildkite.
func Detect(env Env) Job {
	var job Job
	switch {
	case env("GITHUB_ACTIONS") == "true":
		job = detectActions(env)
	case env("GITLAB_CI") == "true":
		job = detectGitLab(env)
	case env("BUILDKITE") == "true":
		job = detectBuildkite(env)
	}
	if triage.CheckProjectName(job.Project) != nil {
		job.Project = ""
	}
	job.Origin.Job = jobName(job.Origin.Job)
	return job
}

// InCheckout holds what CI says against the commit that is checked out in dir, which is what a command there tests.
func (j Job) InCheckout(ctx context.Context, dir string) Job {
	if j.Origin.Commit == "" {
		return j
	}
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return j
	}
	if j.target != "" && repo.HasOrigin(ctx) {
		j.Base = j.target
	}
	origin := &j.Origin
	named := cmp.Or(origin.TestedCommit, origin.Commit)
	head, err := repo.Resolve(ctx, "HEAD")
	switch {
	case err != nil:
	case head == named && j.merged:
		// The base that an event names can be older than the one that was merged.
		if parents := repo.Parents(ctx, head); len(parents) == 2 {
			j.Base, origin.Commit, origin.TestedCommit = parents[0], parents[1], head
		}
	case head == origin.Commit:
		origin.TestedCommit = ""
	case head != named:
		origin.Trust, j.PushBases = origin.Trust.Min(triage.Relayed), nil
		// A job may test another project against the change. The change's base is none of that project's.
		if project := repo.Project(ctx); project != "" && j.Project != "" && !strings.HasSuffix(strings.ToLower(j.Project), strings.ToLower(project)) {
			j.Base = ""
		}
		j.Warnings = append(j.Warnings, fmt.Sprintf(
			"The checkout is at %.12s, but CI runs for %.12s, so this run sets no baseline. Name the commit with --commit.", head, named))
	}
	return j
}

// Fill completes what the flags say. They win.
func (j Job) Fill(given triage.Origin) triage.Origin {
	found := j.Origin
	if given.Commit == "" || triage.SameCommit(given.Commit, found.Commit) {
		given.TestedCommit = cmp.Or(given.TestedCommit, found.TestedCommit)
	}
	given.Commit, given.Branch, given.PR = cmp.Or(given.Commit, found.Commit), cmp.Or(given.Branch, found.Branch), cmp.Or(given.PR, found.PR)
	given.RunID, given.Attempt, given.Job = cmp.Or(given.RunID, found.RunID), cmp.Or(given.Attempt, found.Attempt), cmp.Or(given.Job, found.Job)
	given.Trust = given.Trust.Min(found.Trust)
	return given
}

// FillUpload is Fill for evidence that may come from another job, as when one job uploads for a
// whole matrix. The record, if there is one, wins over CI.
func (j Job) FillUpload(given triage.Origin, record *triage.Record) triage.Origin {
	if record == nil {
		return j.Fill(given)
	}
	if !triage.SameCommit(record.Commit, j.Origin.Commit) && !triage.SameCommit(record.Commit, j.Origin.TestedCommit) {
		given.Trust = given.Trust.Min(j.Origin.Trust)
		return given
	}
	found := &j.Origin
	if record.Format > 0 && triage.SameCommit(record.Commit, found.Commit) {
		found.TestedCommit = record.TestedCommit
	}
	if !strings.HasPrefix(record.RunID, triage.LocalRunPrefix) {
		found.RunID = record.RunID
	}
	found.Branch, found.PR = cmp.Or(record.Branch, found.Branch), cmp.Or(record.PR, found.PR)
	found.Attempt, found.Job = cmp.Or(record.Attempt, found.Attempt), cmp.Or(record.Job, found.Job)
	return j.Fill(given)
}

// maxJobName leaves room for a check's prefix within the 255 bytes that a server and GitHub take.
const maxJobName = 200

// jobName gives one line. A name that is cut ends in a hash, so that two legs stay apart.
func jobName(name string) string {
	name = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(name, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if len(name) <= maxJobName {
		return name
	}
	return fmt.Sprintf("%s %.4x", strings.ToValidUTF8(name[:maxJobName-9], ""), sha256.Sum256([]byte(name)))
}

// hash gives "" for what is no commit's hash, such as Buildkite's "HEAD".
func hash(text string) string {
	if triage.IsCommitHash(text) {
		return text
	}
	return ""
}

// number gives 0 for what is no count, such as Buildkite's "false".
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

func remoteBranch(name string) string {
	if name == "" {
		return ""
	}
	return "origin/" + name
}
