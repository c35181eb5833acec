package github

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// SetupCheck is one point of the set-up.
type SetupCheck struct {
	Name string `json:"name"`
	// Problem is empty when the point is in order.
	Problem string `json:"problem,omitempty"`
}

// CheckSetup says, point by point, whether racedesk may do its work in the repository. It changes nothing.
func (r *Repo) CheckSetup(ctx context.Context) []SetupCheck {
	access := SetupCheck{Name: "access to " + r.URL()}
	repository, response, err := r.api.Repositories.Get(ctx, r.owner, r.name)
	if err != nil {
		access.Problem = explain(err).Error()
		return []SetupCheck{access}
	}
	if r.client.IsApp() {
		return append([]SetupCheck{access}, r.checkApp(ctx)...)
	}
	// A classic token is told 404 for what it may not do, so no probe would show that.
	if scopes, classic := response.Header["X-Oauth-Scopes"]; classic {
		held := strings.Split(strings.ReplaceAll(strings.Join(scopes, ","), " ", ""), ",")
		if !slices.Contains(held, "repo") && (repository.GetPrivate() || !slices.Contains(held, "public_repo")) {
			access.Problem = "the token lacks the scope repo"
		} else if !repository.Permissions["push"] {
			access.Problem = "the token's user lacks write access to the repository"
		}
		return []SetupCheck{access}
	}
	return append([]SetupCheck{access}, r.checkToken(ctx)...)
}

func permission(name, purpose string, held bool) SetupCheck {
	check := SetupCheck{Name: "permission " + name}
	if !held {
		check.Problem = "it is missing, and is needed " + purpose
	}
	return check
}

func (r *Repo) checkApp(ctx context.Context) []SetupCheck {
	// go-github v66 has no field for the permission of merge queues.
	var installation struct {
		Permissions map[string]string
		Events      []string
	}
	request, err := r.client.api.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/%s/installation", r.owner, r.name), nil)
	if err == nil {
		_, err = r.client.api.Do(ctx, request, &installation)
	}
	if err != nil {
		return []SetupCheck{{"the App's installation", explain(err).Error()}}
	}
	var checks []SetupCheck
	for _, need := range []struct{ key, level, name, purpose string }{
		{"pull_requests", "write", "Pull requests", "to comment"},
		{"checks", "write", "Checks", "for the check and its annotations"},
		{"actions", "read", "Actions", "to fetch the evidence"},
		{"contents", "read", "Contents", "to read CODEOWNERS and the history"},
		{"issues", "write", "Issues", "to open and follow issues"},
		{"merge_queues", "read", "Merge queues", "to hear of queued commits"},
	} {
		held := installation.Permissions[need.key]
		checks = append(checks, permission(need.name+": "+need.level, need.purpose, held == need.level || held == "write"))
	}
	for _, event := range []string{"workflow_run", "pull_request", "merge_group", "issue_comment", "issues"} {
		check := SetupCheck{Name: "event " + event}
		if !slices.Contains(installation.Events, event) {
			check.Problem = "the App does not subscribe to it"
		}
		checks = append(checks, check)
	}
	return checks
}

// checkToken writes to things that cannot exist. GitHub checks the permission first, and only then finds them missing.
func (r *Repo) checkToken(ctx context.Context) (checks []SetupCheck) {
	probe := func(name, purpose string, err error) {
		check := permission(name, purpose, !IsForbidden(err))
		if err != nil && !IsForbidden(err) && !IsNotFound(err) && statusOf(err) != http.StatusUnprocessableEntity {
			check.Problem = explain(err).Error()
		}
		checks = append(checks, check)
	}
	_, _, err := r.api.PullRequests.Edit(ctx, r.owner, r.name, math.MaxInt32, &gh.PullRequest{})
	probe("Pull requests: write", "to comment", err)
	_, _, err = r.api.Repositories.CreateStatus(ctx, r.owner, r.name, strings.Repeat("0", 40), &gh.RepoStatus{State: new(string(Pending))})
	probe("Commit statuses: write", "for the status", err)
	_, _, err = r.api.Repositories.GetCommit(ctx, r.owner, r.name, strings.Repeat("0", 40), nil)
	probe("Contents: read", "to read CODEOWNERS and the history", err)
	// Of the permission for issues only reading can be tried: each harmless write takes that of pull requests too.
	_, _, err = r.api.Issues.Get(ctx, r.owner, r.name, math.MaxInt32)
	probe("Issues: read", "to follow issues; opening one takes write", err)
	return checks
}
