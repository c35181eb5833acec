package store

import (
	"encoding/json"

	"github.com/racedesk/racedesk/triage"
)

// FetchWorkflow is the kind of delivery that brings in the artifacts of a workflow run, whose ID is its subject.
const FetchWorkflow = "github-workflow"

// WorkflowFetch is the payload of FetchWorkflow.
type WorkflowFetch struct {
	Commit string `json:"commit"`
	// Seen is what GitHub has listed. It forgets an artifact that is deleted, and that may have held a race.
	Seen   []SeenArtifact `json:"begun,omitempty"`
	Origin triage.Origin  `json:"origin,omitzero"`
	// Uploads is true while the workflow runs and its jobs upload their runs themselves. The commit does
	// not wait for its end then, since one of its jobs may be waiting for the commit.
	Uploads bool `json:"uploads,omitempty"`
}

// SeenArtifact is an artifact that existed.
type SeenArtifact struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// WorkflowFetch reads the payload of a FetchWorkflow. It is empty for a delivery that does not wait.
func (d Delivery) WorkflowFetch() (fetch WorkflowFetch, err error) {
	if len(d.Payload) > 0 {
		err = json.Unmarshal(d.Payload, &fetch)
	}
	return fetch, err
}

// AwaitedWorkflows names the workflow runs of a commit whose evidence has yet to be fetched.
func (tx *Tx) AwaitedWorkflows(project triage.Project, commit string) ([]string, error) {
	if !tx.OnGitHub(project) {
		return nil, nil
	}
	deliveries, err := tx.Deliveries(project, FetchWorkflow)
	var awaited []string
	for _, delivery := range deliveries {
		fetch, err := delivery.WorkflowFetch()
		if err != nil {
			return nil, err
		}
		if triage.SameCommit(fetch.Commit, commit) && !fetch.Uploads {
			awaited = append(awaited, delivery.Subject)
		}
	}
	return awaited, err
}
