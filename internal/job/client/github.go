package client

import "context"

// SetupPoint is one point of a GitHub set-up. Problem is empty when it is in order.
type SetupPoint struct{ Name, Problem string }

// CheckGitHub has the server check what it may do in a project's repository.
func (c *Client) CheckGitHub(ctx context.Context, project string) ([]SetupPoint, error) {
	return listAll[SetupPoint](ctx, c, "/github/setup", inProject(project))
}
