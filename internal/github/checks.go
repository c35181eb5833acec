package github

import (
	"context"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

const (
	// CheckName is the name of the check and of the commit status, which a branch rule requires.
	CheckName             = "racedesk"
	annotationsPerRequest = 50
	maxTitle              = 255
	maxDescription        = 140
	// refusalMemory saves a token that cannot write checks from trying each time.
	refusalMemory = 10 * time.Minute
)

// State is the outcome of a check. There is no neutral one, since that satisfies a required check.
type State string

// The states of a check. Only Success lets a pull request merge.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Check is what a commit's check shows.
type Check struct {
	Commit, Title, Summary, URL string
	State                       State
	Annotations                 []Annotation
	// Fresh asks for a new check run even if nothing has changed, as a rerun by a user does.
	Fresh bool
}

// Annotation is a note on one line. Level is "failure" or "warning".
type Annotation struct {
	Path           string
	Line           int
	Level          string
	Title, Message string
}

// PutCheck shows a check on a commit: as a check run, or as a commit status where the token cannot write one.
func (r *Repo) PutCheck(ctx context.Context, check Check) error {
	r.client.mutex.Lock()
	refused := time.Since(r.checksRefusedAt) < refusalMemory
	r.client.mutex.Unlock()
	if refused {
		return r.putStatus(ctx, check, true)
	}
	err := r.putCheckRun(ctx, check)
	if !r.mayTryStatuses() {
		return err
	}
	if err == nil {
		// A status of the same name, from before checks could be written, would have to pass too.
		if err := r.putStatus(ctx, check, false); !IsForbidden(err) {
			return err
		}
		return nil
	}
	if !IsForbidden(err) {
		return err
	}
	if failure := r.putStatus(ctx, check, true); failure != nil {
		return failure
	}
	r.client.mutex.Lock()
	defer r.client.mutex.Unlock()
	r.checksRefusedAt = time.Now()
	return nil
}

func (r *Repo) putStatus(ctx context.Context, check Check, create bool) error {
	statuses, err := all(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		return r.api.Repositories.ListStatuses(ctx, r.owner, r.name, check.Commit, &page)
	})
	latest := slices.IndexFunc(statuses, func(status *gh.RepoStatus) bool { return status.GetContext() == CheckName })
	if err != nil || (latest < 0 && !create) {
		return err
	}
	status := &gh.RepoStatus{Context: new(CheckName), State: new(string(check.State)), Description: new(clip(check.Title, maxDescription))}
	// A commit takes only 1,000 statuses of one name.
	if latest >= 0 && statuses[latest].GetState() == *status.State && statuses[latest].GetDescription() == *status.Description {
		return nil
	}
	status.TargetURL = optional(check.URL)
	_, _, err = r.api.Repositories.CreateStatus(ctx, r.owner, r.name, check.Commit, status)
	return explain(err)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// putCheckRun sends only the annotations that the run lacks, because an update appends them.
func (r *Repo) putCheckRun(ctx context.Context, check Check) error {
	check.Title, check.Summary = clip(check.Title, maxTitle), clip(strings.TrimSpace(check.Summary), maxBody)
	run, missing, err := r.reusableRun(ctx, check)
	if err != nil {
		return err
	}
	status, conclusion := "completed", new(string(check.State))
	if check.State == Pending {
		status, conclusion = "in_progress", nil
	}
	unchanged := run.GetStatus() == status && (conclusion == nil || run.GetConclusion() == *conclusion) &&
		run.GetOutput().GetTitle() == check.Title && run.GetOutput().GetSummary() == check.Summary
	for done := unchanged; !done || len(missing) > 0; done = true {
		output := &gh.CheckRunOutput{Title: &check.Title, Summary: &check.Summary}
		size := min(len(missing), annotationsPerRequest)
		output.Annotations = apiAnnotations(missing[:size])
		if missing = missing[size:]; run == nil {
			run, _, err = r.api.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
				Name: CheckName, HeadSHA: check.Commit, ExternalID: new(CheckName), DetailsURL: optional(check.URL),
				Status: &status, Conclusion: conclusion, Output: output,
			})
		} else {
			_, _, err = r.api.Checks.UpdateCheckRun(ctx, r.owner, r.name, run.GetID(), gh.UpdateCheckRunOptions{
				Name: CheckName, DetailsURL: optional(check.URL), Status: &status, Conclusion: conclusion, Output: output,
			})
		}
		if err != nil {
			return explain(err)
		}
	}
	return nil
}

// reusableRun returns the commit's check run and the annotations that it lacks, or nil and all of
// them. Neither an annotation nor a conclusion can be taken back: that takes a new run of the same name.
func (r *Repo) reusableRun(ctx context.Context, check Check) (*gh.CheckRun, []Annotation, error) {
	var wanted []Annotation
	for _, a := range check.Annotations {
		a.Line, a.Title, a.Message = max(a.Line, 1), clip(a.Title, maxTitle), clip(strings.TrimSpace(a.Message), maxBody)
		if !slices.Contains(wanted, a) {
			wanted = append(wanted, a)
		}
	}
	run, err := r.latestRun(ctx, check.Commit)
	if run == nil || check.Fresh || (check.State == Pending && run.GetStatus() == "completed") {
		return nil, wanted, err
	}
	if run.GetOutput().GetAnnotationsCount() == 0 {
		return run, wanted, nil
	}
	present, err := r.annotationsOf(ctx, run)
	missing := slices.Clone(wanted)
	for _, a := range present {
		i := slices.Index(missing, Annotation{a.GetPath(), a.GetStartLine(), a.GetAnnotationLevel(), a.GetTitle(), a.GetMessage()})
		if i < 0 {
			return nil, wanted, nil
		}
		missing = slices.Delete(missing, i, i+1)
	}
	return run, missing, err
}

// latestRun goes by the external ID too, since a workflow's job may have the same name.
func (r *Repo) latestRun(ctx context.Context, commit string) (latest *gh.CheckRun, err error) {
	runs, err := r.checkRuns(ctx, commit, new(CheckName))
	for _, run := range runs {
		own := run.GetExternalID() == CheckName && (!r.client.IsApp() || run.GetApp().GetID() == r.client.config.AppID)
		if own && run.GetID() > latest.GetID() {
			latest = run
		}
	}
	return latest, err
}

// checkRuns lists those of all attempts, with that name unless it is nil.
func (r *Repo) checkRuns(ctx context.Context, commit string, name *string) ([]*gh.CheckRun, error) {
	return all(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		list, response, err := r.api.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, commit,
			&gh.ListCheckRunsOptions{CheckName: name, Filter: new("all"), ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, response, nil
	})
}

func (r *Repo) annotationsOf(ctx context.Context, run *gh.CheckRun) ([]*gh.CheckRunAnnotation, error) {
	return all(func(page gh.ListOptions) ([]*gh.CheckRunAnnotation, *gh.Response, error) {
		return r.api.Checks.ListCheckRunAnnotations(ctx, r.owner, r.name, run.GetID(), &page)
	})
}

func apiAnnotations(annotations []Annotation) (converted []*gh.CheckRunAnnotation) {
	for _, a := range annotations {
		converted = append(converted, &gh.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Title: optional(a.Title), Message: &a.Message,
		})
	}
	return converted
}
