package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v66/github"
)

// asInstallation signs a repository's requests with the token of the App's installation there.
type asInstallation struct {
	repo      *Repo
	mutex     sync.Mutex
	transport http.RoundTripper
	// writesStatuses is true if the installation has a permission that racedesk does not ask for.
	writesStatuses bool
}

func (a *asInstallation) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := a.find(request.Context())
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if statusOf(err) == http.StatusUnauthorized || IsForbidden(err) || isTokenFailure(err) {
		// The App may have been installed anew or given more permissions, which takes a new token.
		a.mutex.Lock()
		a.transport = nil
		a.mutex.Unlock()
	}
	return response, err
}

func isTokenFailure(err error) bool {
	_, failed := errors.AsType[*ghinstallation.HTTPError](err)
	return failed
}

func (a *asInstallation) find(ctx context.Context) (http.RoundTripper, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.transport != nil {
		return a.transport, nil
	}
	installation, err := a.repo.installation(ctx)
	if err != nil {
		return nil, err
	}
	c := a.repo.client
	app, err := c.appTransport(c.guardOf(installation.GetID()))
	if err != nil {
		return nil, err
	}
	transport := ghinstallation.NewFromAppsTransport(app, installation.GetID())
	// Without options the body would be null, which GitHub's description does not allow.
	transport.InstallationTokenOptions = &gh.InstallationTokenOptions{}
	a.transport, a.writesStatuses = transport, installation.GetPermissions().GetStatuses() == "write"
	return a.transport, nil
}

// mayTryStatuses is false for an App that would be refused, and would then take a new token.
func (r *Repo) mayTryStatuses() bool {
	if r.asApp == nil {
		return true
	}
	r.asApp.mutex.Lock()
	defer r.asApp.mutex.Unlock()
	return r.asApp.writesStatuses
}

func (c *Client) guardOf(installation int64) *guard {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.guards[installation] == nil {
		c.guards[installation] = newGuard(c.base, &c.failures)
	}
	return c.guards[installation]
}

func (r *Repo) installation(ctx context.Context) (*gh.Installation, error) {
	installation, _, err := r.client.api.Apps.FindRepositoryInstallation(ctx, r.owner, r.name)
	if IsNotFound(err) {
		// Not an *Error, or callers would take it for the absence of what they asked for.
		return nil, fmt.Errorf("the App is not installed on %s/%s", r.owner, r.name)
	}
	return installation, explain(err)
}
