package api

import "github.com/racedesk/racedesk/triage"

// Bisection names the commit that brought the race with a fingerprint.
type Bisection struct {
	Fingerprint string `json:"fingerprint"`
	triage.NamedCommit
	Confidence float64 `json:"confidence"`
}

// BisectionReceipt says which cluster was told.
type BisectionReceipt struct {
	Cluster triage.ID `json:"cluster"`
	URL     string    `json:"url"`
}
