package client

import (
	"context"

	"github.com/racedesk/racedesk/internal/github"
)

// CheckGitHub has the server check what it may do in a project's repository.
func (c *Client) CheckGitHub(ctx context.Context, project string) ([]github.SetupCheck, error) {
	return listAll[github.SetupCheck](ctx, c, "/github/setup", inProject(project))
}
