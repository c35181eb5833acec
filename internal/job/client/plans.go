package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/triage"
)

// AddPlan stores a plan on a cluster or, for the cluster 0, on the project's one with its fingerprint.
func (c *Client) AddPlan(ctx context.Context, project string, cluster triage.ID, trust triage.Trust, plan triage.Plan) (receipt api.PlanReceipt, err error) {
	path, query := "/clusters/"+cluster.String()+"/plan", url.Values{}
	if cluster == 0 {
		if project == "" {
			return receipt, ErrNoProject
		}
		path, query = "/plans", inProject(project)
	}
	if trust != triage.Own {
		query.Set("trust", string(trust))
	}
	if err = c.call(ctx, http.MethodPost, path, query, plan, &receipt); err == nil && receipt.Cluster == 0 {
		err = c.notRacedesk()
	}
	return receipt, err
}
