package github

import (
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

const (
	jobCheckPrefix = CheckName + ": "
	// actionsApp is the App behind GITHUB_TOKEN.
	actionsApp = "github-actions"
	actionsBot = actionsApp + "[bot]"
	// MaxJobData is the most bytes that a job's check can carry.
	MaxJobData  = maxBody - len(dataOpening+dataClosing)
	dataOpening = "<!-- racedesk data\n"
	dataClosing = "\n-->"
)

// JobCheck is the check run of one job, which carries hidden data for the commit's other jobs.
type JobCheck struct {
	ID        int64
	Job, Data string
}

// CommitChecks is what the check runs that Actions made say of a commit.
type CommitChecks struct {
	Commit string
	// Jobs is what AddJobCheck added with GITHUB_TOKEN, in any workflow and attempt.
	Jobs []JobCheck
	// Heads gives the head of each open pull request of the commit's branch, as it is now. GitHub names none for a fork.
	Heads map[int]string

	// annotated are the jobs that did not succeed and wrote annotations to their logs.
	annotated []*gh.CheckRun
}

func (c *CommitChecks) add(run *gh.CheckRun) {
	if run.GetApp().GetSlug() != actionsApp {
		return
	}
	if data, marked := strings.CutPrefix(run.GetOutput().GetText(), dataOpening); marked {
		c.Jobs = append(c.Jobs, JobCheck{run.GetID(), strings.TrimPrefix(run.GetName(), jobCheckPrefix), strings.TrimSuffix(data, dataClosing)})
	} else if run.GetOutput().GetAnnotationsCount() > 0 && run.GetConclusion() != string(Success) {
		c.annotated = append(c.annotated, run)
	}
	for _, pull := range run.PullRequests {
		// A fork may have a pull request of the same number, for a branch of this repository.
		if pull.GetBase().GetRepo().GetID() == pull.GetHead().GetRepo().GetID() {
			c.Heads[pull.GetNumber()] = pull.GetHead().GetSHA()
		}
	}
}

// AddJobCheck adds a finished check run for a job to the commit and to its list, with as many annotations as one request takes.
func (r *Repo) AddJobCheck(ctx context.Context, to *CommitChecks, job string, check Check, data string) error {
	output := &gh.CheckRunOutput{
		Title: new(clip(check.Title, maxTitle)), Summary: new(clip(check.Summary, maxBody)), Text: new(dataOpening + data + dataClosing),
		Annotations: apiAnnotations(check.Annotations[:min(len(check.Annotations), annotationsPerRequest)]),
	}
	run, _, err := r.api.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
		Name: clip(jobCheckPrefix+job, maxTitle), HeadSHA: to.Commit, DetailsURL: optional(check.URL),
		Status: new("completed"), Conclusion: new(string(check.State)), Output: output,
	})
	if err == nil {
		to.add(run)
	}
	return explain(err)
}

// CommitChecks lists a commit's check runs.
func (r *Repo) CommitChecks(ctx context.Context, commit string) (CommitChecks, error) {
	runs, err := r.checkRuns(ctx, commit, nil)
	checks := CommitChecks{Commit: commit, Heads: map[int]string{}}
	for _, run := range runs {
		checks.add(run)
	}
	return checks, err
}

// JobAnnotated reports whether a job of a commit, in any workflow and attempt, wrote an annotation with that title to its log.
func (r *Repo) JobAnnotated(ctx context.Context, checks CommitChecks, title string) (bool, error) {
	for _, run := range checks.annotated {
		notes, err := r.annotationsOf(ctx, run)
		if err != nil || slices.ContainsFunc(notes, func(note *gh.CheckRunAnnotation) bool { return note.GetTitle() == title }) {
			return err == nil, err
		}
	}
	return false, nil
}

// JobComments lists the comments that racedesk wrote on a pull request with GITHUB_TOKEN, oldest first.
func (r *Repo) JobComments(ctx context.Context, pull int) ([]Comment, error) {
	// No user can have brackets in a login.
	return r.commentsBy(ctx, pull, func(author *gh.User) bool { return author.GetLogin() == actionsBot })
}
