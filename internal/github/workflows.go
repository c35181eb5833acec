package github

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// ArtifactPrefix starts the name of each artifact that holds evidence.
const ArtifactPrefix = "racedesk-"

// Workflow is a run of a workflow, with what GitHub itself knows of it.
type Workflow struct {
	ID                    int64
	Attempt               int
	Event, Commit, Branch string
	Finished, Fork        bool

	headRepo  int64
	headOwner string
}

// Workflow reads a run of a workflow.
func (r *Repo) Workflow(ctx context.Context, id int64) (Workflow, error) {
	run, _, err := r.api.Actions.GetWorkflowRunByID(ctx, r.owner, r.name, id)
	head := run.GetHeadRepository()
	return Workflow{
		ID: id, Attempt: run.GetRunAttempt(), Event: run.GetEvent(), Commit: run.GetHeadSHA(), Branch: run.GetHeadBranch(),
		Finished: run.GetStatus() == "completed", Fork: head.GetID() != run.GetRepository().GetID(),
		headRepo: head.GetID(), headOwner: head.GetOwner().GetLogin(),
	}, explain(err)
}

// AttemptPassed reports whether an attempt of a workflow run ended with no job failed or cancelled.
func (r *Repo) AttemptPassed(ctx context.Context, id int64, attempt int) (bool, error) {
	run, _, err := r.api.Actions.GetWorkflowRunAttempt(ctx, r.owner, r.name, id, attempt, nil)
	// The last is that of a fork's workflow that waited for approval, and ran no job.
	return slices.Contains([]string{"success", "skipped", "startup_failure", "action_required"}, run.GetConclusion()), explain(err)
}

// FindPull gives the number of the pull request that a workflow ran for, or 0. GitHub names none
// for a fork, so it goes by the head's repository, branch and commit. After a later push no commit
// matches, and the branch's open pull request is the one.
func (r *Repo) FindPull(ctx context.Context, run Workflow) (int, error) {
	pulls, err := r.listPulls(ctx, "all", run.headOwner+":"+run.Branch)
	for _, matches := range []func(Pull) bool{
		func(pull Pull) bool { return pull.Head == run.Commit && pull.Open },
		func(pull Pull) bool { return pull.Head == run.Commit },
		func(pull Pull) bool { return pull.Open },
	} {
		if i := slices.IndexFunc(pulls, func(pull Pull) bool { return pull.headRepo == run.headRepo && matches(pull) }); i >= 0 {
			return pulls[i].Number, nil
		}
	}
	return 0, err
}

// Artifact is a zip of evidence that a workflow kept.
type Artifact struct {
	ID, Workflow int64
	Name, Commit string
	Expired      bool
}

func evidenceOf(listed []*gh.Artifact) (evidence []Artifact) {
	for _, a := range listed {
		if strings.HasPrefix(a.GetName(), ArtifactPrefix) {
			evidence = append(evidence, Artifact{a.GetID(), a.GetWorkflowRun().GetID(), a.GetName(), a.GetWorkflowRun().GetHeadSHA(), a.GetExpired()})
		}
	}
	return evidence
}

// Artifacts lists the evidence of all attempts of a workflow run.
func (r *Repo) Artifacts(ctx context.Context, workflow int64) ([]Artifact, error) {
	listed, err := all(func(page gh.ListOptions) ([]*gh.Artifact, *gh.Response, error) {
		list, response, err := r.api.Actions.ListWorkflowRunArtifacts(ctx, r.owner, r.name, workflow, &page)
		if err != nil {
			return nil, nil, err
		}
		return list.Artifacts, response, nil
	})
	return evidenceOf(listed), err
}

// ArtifactsSince lists the evidence of any workflow that was kept after a time. GitHub lists the newest first.
func (r *Repo) ArtifactsSince(ctx context.Context, since time.Time) ([]Artifact, error) {
	listed, err := all(func(page gh.ListOptions) ([]*gh.Artifact, *gh.Response, error) {
		list, response, err := r.api.Actions.ListArtifacts(ctx, r.owner, r.name, &page)
		if err != nil {
			return nil, nil, err
		}
		recent := slices.DeleteFunc(list.Artifacts, func(a *gh.Artifact) bool { return a.GetCreatedAt().Before(since) })
		if len(recent) == 0 {
			response.NextPage = 0
		}
		return recent, response, nil
	})
	return evidenceOf(listed), err
}

// Download opens an artifact's zip. It lies on another host, which is sent no token.
func (r *Repo) Download(ctx context.Context, artifact Artifact) (io.ReadCloser, error) {
	address, _, err := r.api.Actions.DownloadArtifact(ctx, r.owner, r.name, artifact.ID, 1)
	if err != nil {
		return nil, explain(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, explain(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("GitHub's storage answered %s for the artifact %s", response.Status, artifact.Name)
	}
	return response.Body, nil
}
