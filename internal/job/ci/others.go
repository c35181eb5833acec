package ci

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/triage"
)

func detectGitLab(env Env) Job {
	job := Job{
		Project: cmp.Or(env("CI_MERGE_REQUEST_PROJECT_PATH"), env("CI_PROJECT_PATH")),
		Base:    cmp.Or(hash(env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")), hash(env("CI_MERGE_REQUEST_DIFF_BASE_SHA"))),
		Origin: triage.Origin{
			Commit: hash(env("CI_COMMIT_SHA")), Branch: cmp.Or(env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), env("CI_COMMIT_BRANCH")),
			PR: number(env("CI_MERGE_REQUEST_IID")), RunID: env("CI_PIPELINE_ID"), Job: env("CI_JOB_NAME"),
		},
	}
	// The base of the diff is where the branch began, and has the policy of that day. A fork's origin is the fork.
	if env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") == "" && job.Project == env("CI_PROJECT_PATH") {
		job.target = remoteBranch(env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
	}
	origin := &job.Origin
	if origin.Branch == "" && env("CI_COMMIT_TAG") == "" {
		origin.Branch = env("CI_COMMIT_REF_NAME")
	}
	if origin.PR == 0 {
		pushed := push{branch: origin.Branch, defaultBranch: env("CI_DEFAULT_BRANCH"), protected: env("CI_COMMIT_REF_PROTECTED") == "true"}
		// Other pipelines have zeros there, as a new branch does.
		if env("CI_PIPELINE_SOURCE") == "push" {
			pushed.before = env("CI_COMMIT_BEFORE_SHA")
		}
		job.PushBases = pushed.bases()
	}
	// Only a pipeline for merged results, or of a merge train, names the head apart.
	if head := hash(env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")); head != "" && head != origin.Commit {
		origin.Commit, origin.TestedCommit = head, origin.Commit
	}
	if retries := env("CI_JOB_RETRY_COUNT"); retries != "" {
		origin.Attempt = number(retries) + 1
	} else if id := env("CI_JOB_ID"); id != "" {
		// Before GitLab 19.3 only its id tells a retry from the try before, which it must be able to replace.
		origin.RunID += "." + id
	}
	if source := env("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH"); source != "" && source != job.Project {
		origin.Trust = triage.Fork
	} else if env("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" {
		origin.Trust = triage.Queued
	}
	return job
}

func detectBuildkite(env Env) Job {
	job := Job{
		Project: git.ProjectOf(env("BUILDKITE_REPO")),
		Base:    cmp.Or(hash(env("BUILDKITE_MERGE_QUEUE_BASE_COMMIT")), remoteBranch(env("BUILDKITE_PULL_REQUEST_BASE_BRANCH"))),
		Origin: triage.Origin{
			Commit: hash(env("BUILDKITE_COMMIT")), PR: number(env("BUILDKITE_PULL_REQUEST")), RunID: env("BUILDKITE_BUILD_ID"),
			Attempt: number(env("BUILDKITE_RETRY_COUNT")) + 1,
			// The label comes first, since the legs of a matrix share their key.
			Job: cmp.Or(env("BUILDKITE_LABEL"), env("BUILDKITE_STEP_KEY")),
		},
	}
	origin := &job.Origin
	if env("BUILDKITE_TAG") == "" {
		origin.Branch = env("BUILDKITE_BRANCH")
	}
	if count := number(env("BUILDKITE_PARALLEL_JOB_COUNT")); count > 1 {
		origin.Job += fmt.Sprintf(" %d/%d", number(env("BUILDKITE_PARALLEL_JOB"))+1, count)
	}
	if source := env("BUILDKITE_PULL_REQUEST_REPO"); source != "" && !strings.EqualFold(git.ProjectOf(source), job.Project) {
		origin.Trust = triage.Fork
	} else if env("BUILDKITE_MERGE_QUEUE_BASE_BRANCH") != "" {
		origin.Trust = triage.Queued
	}
	return job
}
