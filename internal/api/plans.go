package api

import "github.com/racedesk/racedesk/triage"

// PlanReceipt says where a plan that was sent belongs.
type PlanReceipt struct {
	Cluster triage.ID `json:"cluster"`
	URL     string    `json:"url"`
	// Kept is false if the cluster has a better plan for the same race.
	Kept bool `json:"kept"`
}
