package triage

import (
	"time"

	"github.com/racedesk/racedesk/parsers"
)

// ClusterState is where a cluster is in its life.
type ClusterState string

// The states of a cluster.
const (
	// ClusterNew is the state of a cluster that nobody has looked at.
	ClusterNew ClusterState = "new"
	// ClusterSuppressed is the state of a cluster that a rule excuses in the latest run that reported it.
	ClusterSuppressed ClusterState = "suppressed"
)

// Cluster is one defect of one project. Its ID stays the same whatever becomes of its fingerprints.
type Cluster struct {
	ID           ID               `json:"id"`
	Project      string           `json:"project"`
	Title        string           `json:"title"`
	State        ClusterState     `json:"state"`
	Detector     parsers.Detector `json:"detector"`
	Kind         parsers.Kind     `json:"kind"`
	Fingerprints []string         `json:"fingerprints"`
	// Location is the innermost frame of the project's own code, as file:line.
	Location string `json:"location"`
	// Occurrences counts the runs that reported it, and FiledRuns those of them in which it was
	// the first conflict of a process. A cluster with no FiledRuns has only ever followed others.
	Occurrences int      `json:"occurrences"`
	FiledRuns   int      `json:"filed_runs"`
	FirstSeen   Sighting `json:"first_seen"`
	LastSeen    Sighting `json:"last_seen"`
}

// Sighting names a run that reported a cluster.
type Sighting struct {
	Run    ID        `json:"run"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
}

// Sample is the one conflict of a cluster that is kept in full.
type Sample struct {
	Conflict parsers.Conflict `json:"conflict"`
	// Checkout tells the project's own frames from the others.
	Checkout Checkout `json:"checkout,omitzero"`
	// Run and Log say which log Conflict.Lines refers to.
	Run ID  `json:"run"`
	Log int `json:"log,omitempty"`
}

// Path is the path of the cluster's page.
func (c Cluster) Path() string { return "/clusters/" + c.ID.String() }

// SetSuppressed notes whether a rule excuses the cluster, and reports whether that changed its state.
func (c *Cluster) SetSuppressed(suppressed bool) bool {
	if suppressed == (c.State == ClusterSuppressed) {
		return false
	}
	if c.State = ClusterNew; suppressed {
		c.State = ClusterSuppressed
	}
	return true
}

// Observe counts one more run that reported the cluster.
func (c *Cluster) Observe(run Run, first bool) {
	c.LastSeen = Sighting{Run: run.ID, Commit: run.Commit, At: run.ReceivedAt}
	if c.Occurrences == 0 {
		c.FirstSeen = c.LastSeen
	}
	c.Occurrences++
	if first {
		c.FiledRuns++
	}
}
