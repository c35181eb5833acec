package client

import (
	"context"
	"net/http"

	"github.com/racedesk/racedesk/triage"
)

// Reindex has the server rebuild a project's clusters from its stored logs.
func (c *Client) Reindex(ctx context.Context, project string) (result triage.Reindexing, err error) {
	err = c.call(ctx, http.MethodPost, "/reindex", inProject(project), nil, &result)
	return result, err
}
