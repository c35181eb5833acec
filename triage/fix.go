package triage

import (
	"cmp"
	"slices"
	"time"
)

// maxUnplaced bounds the reports whose ancestry a fix waits to learn.
const maxUnplaced = 10

// What a cluster's history says of a fix that did not count.
const (
	Refute  Action = "refuted"
	Outdate Action = "proof-outdated"
)

// Fix is a change that is meant to repair a cluster.
type Fix struct {
	Commit string `json:"commit,omitempty"`
	// URL is that of a pull request, where a proposal has one.
	URL string `json:"url,omitempty"`
	// Proof is the proof that verified it. Without one, it rests on the word of By.
	Proof ID        `json:"proof,omitempty"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`

	// Regression is the first report from a commit that contains the fix.
	Regression *Sighting `json:"regression,omitempty"`
	// Older counts the reports since the fix that came from commits without it.
	Older int `json:"older_reports,omitempty"`
	// Unplaced are the latest reports since the fix of whose commits it is unknown whether they contain it.
	Unplaced []Sighting `json:"ancestry_unknown,omitempty"`
}

// Holds reports whether there is a fix, and no report has refuted it.
func (f *Fix) Holds() bool { return f != nil && f.Regression == nil }

// CheckRegression takes a report of a fixed cluster, and says what to put in its history, if anything.
func (c *Cluster) CheckRegression(report Sighting, answer Containment) *Event {
	if !c.Fix.Holds() {
		return nil
	}
	fix := *c.Fix
	c.Fix = &fix
	waited := slices.ContainsFunc(fix.Unplaced, func(s Sighting) bool { return s.Run == report.Run })
	fix.Unplaced = slices.DeleteFunc(slices.Clone(fix.Unplaced), func(s Sighting) bool { return s.Run == report.Run })
	event := &Event{Run: report.Run, Commit: report.Commit}
	switch answer {
	case Contains:
		fix.Regression, fix.Unplaced, c.Workings.Regressed = &report, nil, true
		event.Action = Regress
		return event
	case Lacks:
		fix.Older++
		return nil
	default:
		first := len(fix.Unplaced) == 0 && !waited
		// One report stands for its commit, so that reruns do not push other commits out.
		fix.Unplaced = slices.DeleteFunc(fix.Unplaced, func(s Sighting) bool { return s.Commit == report.Commit })
		fix.Unplaced = append(fix.Unplaced[max(0, len(fix.Unplaced)+1-maxUnplaced):], report)
		if event.Action = Doubt; first {
			return event
		}
		return nil
	}
}

// Verify takes a proof's word for a fix, which counts once Land says that it is on the default branch.
func (c *Cluster) Verify(fix Fix) *Event {
	if c.Fix.Holds() && (c.Fix.Proof != 0 || !SameCommit(c.Fix.Commit, fix.Commit)) {
		return nil
	}
	if c.Proposal != nil {
		fix.URL = cmp.Or(fix.URL, c.Proposal.URL)
	}
	c.Proposal, c.Workings.Regressed = &fix, false
	return &Event{Action: Verify, By: fix.By, Commit: fix.Commit, Proof: fix.Proof}
}

// Refute takes back the cluster's fix or its proposal, in whose commit a proof has seen the race.
func (c *Cluster) Refute(fix *Fix, proof ID) *Event {
	if fix == c.Proposal {
		c.Proposal = nil
	} else {
		c.Fix = nil
	}
	c.Workings.Confirmed = true
	return &Event{Action: Refute, Commit: fix.Commit, Proof: proof}
}

// Outdate leaves the proposal standing, without the proof that it rested on.
func (c *Cluster) Outdate() *Event {
	proposal := *c.Proposal
	event := &Event{Action: Outdate, Commit: proposal.Commit, Proof: proposal.Proof}
	proposal.Proof, c.Proposal = 0, &proposal
	return event
}

// AwaitedCommit gives the commit whose arrival on the default branch will fix the cluster, if there is one.
func (c Cluster) AwaitedCommit() string {
	if c.Proposal == nil || c.Proposal.Proof == 0 || c.MergedInto != 0 {
		return ""
	}
	return c.Proposal.Commit
}

// Land makes the verified proposal the fix. commit is what it became on the default branch.
func (c *Cluster) Land(commit string, now time.Time) Event {
	fix := *c.Proposal
	fix.Commit, fix.At = commit, now
	c.Fix, c.Proposal, c.Workings.Regressed, c.Workings.Confirmed = &fix, nil, false, true
	return Event{Action: Land, Commit: commit, Proof: fix.Proof}
}
