package client

import (
	"context"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/triage"
)

// AddBisection tells a cluster which commit brought it or, with the cluster 0, the one that has the fingerprint.
func (c *Client) AddBisection(ctx context.Context, project string, cluster triage.ID, trust triage.Trust, found api.Bisection) (receipt api.BisectionReceipt, err error) {
	if err = c.tellCluster(ctx, "bisection", project, cluster, trust, found, &receipt); err == nil && receipt.Cluster == 0 {
		err = c.notRacedesk()
	}
	return receipt, err
}
