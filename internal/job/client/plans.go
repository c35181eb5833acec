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
	if err = c.tellCluster(ctx, "plan", project, cluster, trust, plan, &receipt); err == nil && receipt.Cluster == 0 {
		err = c.notRacedesk()
	}
	return receipt, err
}

// tellCluster posts a kind of thing to a cluster or, for the cluster 0, to the project.
func (c *Client) tellCluster(ctx context.Context, kind, project string, cluster triage.ID, trust triage.Trust, thing, receipt any) error {
	path, query := "/clusters/"+cluster.String()+"/"+kind, url.Values{}
	if cluster == 0 {
		if project == "" {
			return ErrNoProject
		}
		path, query = "/"+kind+"s", inProject(project)
	}
	if trust != triage.Own {
		query.Set("trust", string(trust))
	}
	return c.call(ctx, http.MethodPost, path, query, thing, receipt)
}
