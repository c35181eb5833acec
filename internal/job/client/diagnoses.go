package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

// SampledCluster is a cluster with the conflict that shows it.
type SampledCluster struct {
	triage.Cluster
	Conflict parsers.Conflict `json:"conflict"`
	// SampleCommit is the commit of the run that reported Conflict.
	SampleCommit string `json:"sample_commit"`
}

// SampledCluster reads one cluster.
func (c *Client) SampledCluster(ctx context.Context, id triage.ID) (cluster SampledCluster, err error) {
	err = c.call(ctx, http.MethodGet, "/clusters/"+id.String(), nil, nil, &cluster)
	return cluster, err
}

// AddBrief stores a brief with its cluster.
func (c *Client) AddBrief(ctx context.Context, brief diagnosis.Brief) (triage.ID, error) {
	var stored diagnosis.Brief
	request := map[string]string{"text": brief.Text, "commit": brief.Commit}
	err := c.call(ctx, http.MethodPost, "/clusters/"+brief.Cluster.String()+"/briefs", nil, request, &stored)
	return stored.ID, err
}

// AddDiagnosis has the server check an answer again, and store it.
func (c *Client) AddDiagnosis(ctx context.Context, d diagnosis.Diagnosis) (stored diagnosis.Diagnosis, err error) {
	request := map[string]string{"brief": d.Brief.String(), "analyst": d.Analyst, "answer": d.Answer}
	err = c.call(ctx, http.MethodPost, "/clusters/"+d.Cluster.String()+"/diagnoses", nil, request, &stored)
	return stored, err
}

// Diagnoses lists a cluster's diagnoses, newest first.
func (c *Client) Diagnoses(ctx context.Context, cluster triage.ID) ([]diagnosis.Diagnosis, error) {
	return listAll[diagnosis.Diagnosis](ctx, c, "/clusters/"+cluster.String()+"/diagnoses", url.Values{})
}
