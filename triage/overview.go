package triage

import "time"

// Overview is how a project stands. It leaves out the races that only pull requests have shown.
type Overview struct {
	// States counts the clusters in each state.
	States map[ClusterState]int `json:"states"`
	// Weeks are oldest first, and the last ends today.
	Weeks []Week `json:"weeks"`
	// Ages, Files and Owners count the clusters that are not fixed. An owner with no name stands for none.
	Ages   []Count `json:"ages"`
	Files  []Count `json:"files"`
	Owners []Count `json:"owners"`
	// IncompleteCauses counts the incomplete runs of Weeks by the code of their first reason.
	IncompleteCauses []Count `json:"incomplete_causes"`
}

// Week is seven days of a project.
type Week struct {
	Start time.Time `json:"start"`
	// Opened and Fixed count clusters. A fix that has regressed no longer counts.
	Opened     int `json:"opened"`
	Fixed      int `json:"fixed"`
	Runs       int `json:"runs"`
	Incomplete int `json:"incomplete"`
}

// Count is how many there are of something.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}
