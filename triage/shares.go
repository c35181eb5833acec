package triage

import (
	"cmp"
	"slices"
)

// Share is what one member of a merged cluster brings to it. The cluster shows all its shares
// joined, so an undo has only to take some away.
type Share struct {
	Cluster ID `json:"cluster"`
	// MergedAfter is the last run before the member joined.
	MergedAfter ID `json:"merged_after,omitempty"`
	// Owners were named by a person. Unless it is Assigned, the CODEOWNERS of its Files count.
	Owners   []string `json:"owners,omitempty"`
	Files    []string `json:"files,omitempty"`
	Assigned bool     `json:"assigned,omitempty"`
	Severity string   `json:"severity,omitempty"`
	Links    []string `json:"links,omitempty"`

	Confirmed bool `json:"confirmed,omitempty"`
	Regressed bool `json:"regressed,omitempty"`
	Proposal  *Fix `json:"proposal,omitempty"`
	Fix       *Fix `json:"fix,omitempty"`
}

// asShare gives what the cluster shows now.
func (c Cluster) asShare() Share {
	share := Share{
		Cluster: c.ID, Files: c.Files, Assigned: c.Assigned, Severity: c.Severity, Links: c.Links,
		Confirmed: c.Workings.Confirmed, Regressed: c.Workings.Regressed, Proposal: c.Proposal, Fix: c.Fix,
	}
	if c.Assigned {
		share.Owners = c.Owners
	}
	return share
}

// joined gives the most urgent state of the shares, their highest severity, and all their assigned owners and links.
func joined(shares []Share) Share {
	all := Share{Proposal: shares[0].Proposal, Confirmed: shares[0].Confirmed}
	for _, share := range shares {
		all.Fix = weightierFix(all.Fix, share.Fix)
	}
	if all.Fix.Holds() && slices.ContainsFunc(shares, func(share Share) bool { return share.Fix == nil }) {
		// One member's fix closes no other.
		all.Fix = nil
	}
	for _, share := range shares {
		for _, owner := range share.Owners {
			all.Owners = WithOwner(all.Owners, owner)
		}
		for _, link := range share.Links {
			// Past the limit a link is still in the history.
			if len(all.Links) < maxListed && !slices.Contains(all.Links, link) {
				all.Links = append(all.Links, link)
			}
		}
		all.Severity = graver(all.Severity, share.Severity)
		all.Regressed = all.Regressed || (share.Regressed && share.Fix.refuted())
		if !share.Fix.Holds() && !all.Fix.Holds() {
			all.Confirmed, all.Proposal = all.Confirmed || share.Confirmed, cmp.Or(all.Proposal, share.Proposal)
		}
	}
	return all
}

func graver(a, b string) string {
	if a == "" || (b != "" && slices.Index(Severities, b) < slices.Index(Severities, a)) {
		return b
	}
	return a
}

func (f *Fix) refuted() bool { return f != nil && f.Regression != nil }

// weightierFix prefers a fix that has regressed, and then the later.
func weightierFix(kept, other *Fix) *Fix {
	if kept == nil || other != nil && (other.refuted() && kept.Holds() || other.Holds() == kept.Holds() && other.At.After(kept.At)) {
		return other
	}
	return kept
}

// Same reports whether two fixes are one claim, whatever reports have been held against each since.
func (f *Fix) Same(other *Fix) bool {
	if f == nil || other == nil {
		return f == other
	}
	return f.Commit == other.Commit && f.URL == other.URL && f.Proof == other.Proof && f.At.Equal(other.At)
}

// shares gives a copy of the cluster's shares, its own first.
func (c *Cluster) shares() []Share {
	if c.settleShares(); len(c.Workings.Shares) == 0 {
		return []Share{c.asShare()}
	}
	return slices.Clone(c.Workings.Shares)
}

// setShares has the cluster show the shares. The owners that CODEOWNERS gives must be added afterwards.
func (c *Cluster) setShares(shares []Share) {
	all := joined(shares)
	c.Owners, c.Assigned, c.Severity, c.Proposal, c.Fix = all.Owners, len(all.Owners) > 0, all.Severity, all.Proposal, all.Fix
	// The links that it keeps stay in their order.
	c.Links = slices.Concat(without(c.Links, without(c.Links, all.Links)), without(all.Links, c.Links))
	c.Workings.Confirmed, c.Workings.Regressed, c.Workings.Shares = all.Confirmed, all.Regressed, nil
	if len(shares) > 1 {
		c.Workings.Shares = shares
	}
}

// settleShares passes what has been decided about a merged cluster on to its shares. It then outlasts an undo.
func (c *Cluster) settleShares() {
	if len(c.Workings.Shares) == 0 {
		return
	}
	shares, now := slices.Clone(c.Workings.Shares), c.asShare()
	// The fix goes first, since the rest of the state depends on it.
	fix := joined(shares).Fix
	for i := range shares {
		if !fix.Same(now.Fix) || shares[i].Fix.Same(now.Fix) {
			shares[i].Fix = now.Fix
		}
	}
	was := joined(shares)
	for i := range shares {
		share := &shares[i]
		if was.Severity != now.Severity {
			share.Severity = now.Severity
		}
		if was.Confirmed != now.Confirmed {
			share.Confirmed = now.Confirmed
		}
		if was.Regressed != now.Regressed {
			share.Regressed = now.Regressed
		}
		if !was.Proposal.Same(now.Proposal) {
			share.Proposal = now.Proposal
		}
		if !slices.Equal(was.Links, now.Links) {
			share.Links = without(share.Links, without(was.Links, now.Links))
		}
	}
	shares[0].Links = slices.Concat(shares[0].Links, without(now.Links, was.Links))
	c.Workings.Shares = shares
}

func without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}

// assign replaces the owners of all shares. With none, the cluster follows CODEOWNERS again.
func (c *Cluster) assign(owners []string) {
	shares := c.shares()
	for i := range shares {
		shares[i].Owners, shares[i].Assigned = nil, len(owners) > 0
	}
	shares[0].Owners = owners
	c.setShares(shares)
}

// Ownership gives the owners that people have named, and the files whose CODEOWNERS own the cluster with them.
func (c Cluster) Ownership() (assigned, files []string) {
	shares := c.shares()
	for _, share := range shares {
		if !share.Assigned {
			files = append(files, without(share.Files, files)...)
		}
	}
	return joined(shares).Owners, files
}

// FollowFiles has a member's share follow its race into the files that the cluster now shows.
func (c *Cluster) FollowFiles(member ID) {
	if at := slices.IndexFunc(c.Workings.Shares, func(share Share) bool { return share.Cluster == member }); at >= 0 {
		c.Workings.Shares = slices.Clone(c.Workings.Shares)
		c.Workings.Shares[at].Files = c.Files
	}
}

// MergedAfter is the last run before the cluster's latest merge, and 0 if it has had none.
func (c Cluster) MergedAfter() (run ID) {
	for _, share := range c.Workings.Shares {
		run = max(run, share.MergedAfter)
	}
	return run
}

// Absorb takes in the parts of a merge, with all that was decided about them. after is the latest run.
func (c *Cluster) Absorb(parts []Cluster, after ID) {
	shares := c.shares()
	for _, part := range parts {
		brought := part.shares()
		for i := range brought {
			if c.Fix.Holds() {
				// Only a reindex brings an open cluster to a fixed one, having found them to be one race.
				brought[i].Fix = cmp.Or(brought[i].Fix, c.Fix)
			}
		}
		brought[0].MergedAfter = after
		c.Merged, shares = append(c.Merged, part.ID), append(shares, brought...)
	}
	c.setShares(shares)
}

// Release takes away what some members brought, at any depth of merges.
func (c *Cluster) Release(members map[ID]bool) {
	c.Merged = slices.DeleteFunc(slices.Clone(c.Merged), func(id ID) bool { return members[id] })
	c.setShares(slices.DeleteFunc(c.shares(), func(share Share) bool { return members[share.Cluster] }))
}

// SplitOff makes the other half of a split, which starts with all that was decided about the whole.
// regressed says whether the whole's regression is a report of that half.
func (c Cluster) SplitOff(id ID, regressed bool) Cluster {
	// It shows the counts of the whole until it has its own.
	part, share := Cluster{ID: id, SplitFrom: c.ID, Seen: c.Seen}, joined(c.shares())
	share.Assigned = len(share.Owners) > 0
	if !regressed && share.Fix.refuted() && slices.ContainsFunc(c.Workings.Shares, func(s Share) bool { return !s.Fix.Same(share.Fix) }) {
		// The fix was named for some members only, so it cannot close this half.
		share.Fix, share.Regressed = nil, false
	}
	part.setShares([]Share{share})
	part.Workings.Inherited = &share
	return part
}

// Rejoin takes back a half that was split off, with whatever has been decided about it since.
func (c *Cluster) Rejoin(part Cluster) {
	shares, was, news := c.shares(), *cmp.Or(part.Workings.Inherited, &Share{}), joined(part.shares())
	// If the fix was named for some members only, an earlier report of another may have stood in for the part's.
	restored := news.Fix.refuted() && was.Fix.refuted() && news.Fix.Regression.Run == was.Fix.Regression.Run &&
		slices.ContainsFunc(shares, func(share Share) bool { return !share.Fix.Same(news.Fix) })
	for i, share := range shares {
		if news.Fix.refuted() && news.Fix.Same(share.Fix) && (restored || share.Fix.Holds() || news.Fix.Regression.Run < share.Fix.Regression.Run) {
			shares[i].Fix, shares[i].Regressed = news.Fix, news.Regressed || (share.Regressed && share.Fix.refuted())
		}
	}
	news.Cluster, news.Owners, news.Links = part.ID, without(news.Owners, was.Owners), without(news.Links, was.Links)
	news.Assigned, news.Confirmed = len(news.Owners) > 0, news.Confirmed && !was.Confirmed
	if news.Severity == was.Severity {
		news.Severity = ""
	}
	if news.Proposal.Same(was.Proposal) {
		news.Proposal = nil
	}
	sameFix := news.Fix.Same(was.Fix)
	news.Regressed = news.Regressed && !sameFix
	if news.Assigned || news.Confirmed || news.Severity != "" || len(news.Links) > 0 || news.Proposal != nil || (!sameFix && news.Fix != nil) {
		shares = append(shares, news)
	}
	c.setShares(shares)
}

// MoveRegression is for a cluster that no longer has the report which refuted its fix. report is another
// that does, and with none the fix holds again.
func (c *Cluster) MoveRegression(report *Sighting) {
	shares, fix := c.shares(), *c.Fix
	fix.Regression = report
	for i := range shares {
		if shares[i].Fix.Same(&fix) {
			shares[i].Fix, shares[i].Regressed = &fix, shares[i].Regressed && report != nil
		}
	}
	owners := c.Owners
	c.setShares(shares)
	c.Owners = owners
}

// Covers reports whether a fix or a proposal is a member's too, as one is that came after their merge.
func (c Cluster) Covers(member Cluster, fix *Fix) bool {
	if fix == nil {
		return false
	}
	for _, share := range c.Workings.Shares {
		if share.Cluster == member.ID {
			return share.Fix.Same(fix) || share.Proposal.Same(fix)
		}
	}
	// A merge in format 2 left no share. A member's counts stop at its merge.
	return fix.At.After(member.LastSeen.At)
}
