package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// Token is a project token. Secret is set only when it has just been made.
type Token struct {
	ID         triage.ID `json:"id"`
	Name       string    `json:"name"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at"`
	Secret     string    `json:"token"`
}

// CreateToken makes a token for a project, and the project too if it is new.
func (c *Client) CreateToken(ctx context.Context, project, name string) (token Token, err error) {
	err = c.call(ctx, http.MethodPost, "/tokens", inProject(project), map[string]string{"name": name}, &token)
	return token, err
}

// Tokens lists a project's tokens.
func (c *Client) Tokens(ctx context.Context, project string) ([]Token, error) {
	return listAll[Token](ctx, c, "/tokens", inProject(project))
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, project string, id triage.ID) error {
	return c.call(ctx, http.MethodDelete, "/tokens/"+id.String(), inProject(project), nil, nil)
}

// Projects lists the projects, by name.
func (c *Client) Projects(ctx context.Context) ([]triage.Project, error) {
	projects, err := listAll[triage.Project](ctx, c, "/projects", url.Values{})
	slices.Reverse(projects)
	return projects, err
}

// ChangeProject changes the settings of a project, and makes it if it is new.
func (c *Client) ChangeProject(ctx context.Context, name string, change triage.ProjectChange) (project triage.Project, err error) {
	err = c.call(ctx, http.MethodPatch, "/project", inProject(name), change, &project)
	return project, err
}

// SignInLink returns a link that signs a browser in once.
func (c *Client) SignInLink(ctx context.Context) (string, error) {
	var link struct{ URL string }
	err := c.call(ctx, http.MethodPost, "/signin-links", nil, nil, &link)
	return link.URL, err
}
