package github

import (
	"context"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// Issue is an issue, or a pull request seen as one.
type Issue struct {
	Number int
	URL    string
	// Done is true for an issue that is closed and a pull request that is merged.
	Done bool
}

func issueOf(issue *gh.Issue) Issue {
	done := issue.GetState() == "closed"
	if links := issue.GetPullRequestLinks(); links != nil {
		done = links.MergedAt != nil
	}
	return Issue{issue.GetNumber(), issue.GetHTMLURL(), done}
}

// Issue reads an issue of any repository that this one's token can see, such as a public one upstream.
func (r *Repo) Issue(ctx context.Context, repository string, number int) (Issue, error) {
	owner, name, _ := strings.Cut(repository, "/")
	issue, _, err := r.api.Issues.Get(ctx, owner, name, number)
	return issueOf(issue), explain(err)
}

// OpenIssue opens an issue whose body starts with a marker. An attempt since asked may have done
// that and lost the answer, so it looks for one first.
func (r *Repo) OpenIssue(ctx context.Context, title, marker, body string, asked time.Time) (Issue, error) {
	self, err := r.self(ctx)
	if err != nil {
		return Issue{}, err
	}
	recent, err := all(func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
		// The hour allows for clocks that differ.
		return r.api.Issues.ListByRepo(ctx, r.owner, r.name, &gh.IssueListByRepoOptions{State: "all", Since: asked.Add(-time.Hour), ListOptions: page})
	})
	if err != nil {
		return Issue{}, err
	}
	for _, issue := range recent {
		if issue.GetUser().GetID() == self && strings.HasPrefix(issue.GetBody(), marker) {
			return issueOf(issue), nil
		}
	}
	issue, _, err := r.api.Issues.Create(ctx, r.owner, r.name, &gh.IssueRequest{
		Title: new(clip(title, maxTitle)), Body: new(clip(marker+"\n"+body, maxBody)),
	})
	return issueOf(issue), explain(err)
}
