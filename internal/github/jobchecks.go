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

// AddJobCheck adds a finished check run for a job, with as many annotations as one request takes.
func (r *Repo) AddJobCheck(ctx context.Context, job string, check Check, data string) error {
	output := &gh.CheckRunOutput{
		Title: new(clip(check.Title, maxTitle)), Summary: new(clip(check.Summary, maxBody)), Text: new(dataOpening + data + dataClosing),
		Annotations: apiAnnotations(check.Annotations[:min(len(check.Annotations), annotationsPerRequest)]),
	}
	_, _, err := r.api.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
		Name: clip(jobCheckPrefix+job, maxTitle), HeadSHA: check.Commit, DetailsURL: optional(check.URL),
		Status: new("completed"), Conclusion: new(string(check.State)), Output: output,
	})
	return explain(err)
}

// JobChecks lists what AddJobCheck added to a commit with GITHUB_TOKEN, in any workflow and attempt.
func (r *Repo) JobChecks(ctx context.Context, commit string) ([]JobCheck, error) {
	runs, err := r.actionsChecks(ctx, commit)
	var checks []JobCheck
	for _, run := range runs {
		if data, marked := strings.CutPrefix(run.GetOutput().GetText(), dataOpening); marked {
			checks = append(checks, JobCheck{run.GetID(), strings.TrimPrefix(run.GetName(), jobCheckPrefix), strings.TrimSuffix(data, dataClosing)})
		}
	}
	return checks, err
}

// JobAnnotated reports whether a job of a commit, in any workflow and attempt, wrote an annotation with that title to its log.
func (r *Repo) JobAnnotated(ctx context.Context, commit, title string) (bool, error) {
	runs, err := r.actionsChecks(ctx, commit)
	for _, run := range runs {
		if run.GetOutput().GetAnnotationsCount() == 0 || run.GetConclusion() == string(Success) || strings.HasPrefix(run.GetName(), jobCheckPrefix) {
			continue
		}
		notes, err := r.annotationsOf(ctx, run)
		if err != nil || slices.ContainsFunc(notes, func(note *gh.CheckRunAnnotation) bool { return note.GetTitle() == title }) {
			return err == nil, err
		}
	}
	return false, err
}

func (r *Repo) actionsChecks(ctx context.Context, commit string) ([]*gh.CheckRun, error) {
	runs, err := r.checkRuns(ctx, commit, nil)
	return slices.DeleteFunc(runs, func(run *gh.CheckRun) bool { return run.GetApp().GetSlug() != actionsApp }), err
}
