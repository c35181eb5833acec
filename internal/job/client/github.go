package client

import "context"

// SetupCheck is one check of a GitHub setup. Problem is empty when it is in order.
type SetupCheck struct{ Name, Problem string }

// CheckGitHub has the server check what it may do in a project's repository.
func (c *Client) CheckGitHub(ctx context.Context, project string) ([]SetupCheck, error) {
	return listAll[SetupCheck](ctx, c, "/github/setup", inProject(project))
}
