package triage

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/parsers"
)

// InboxView is a tab of the inbox. Each cluster is in one.
type InboxView string

// The views, and the view that holds them all.
const (
	OpenView        InboxView = "open"
	PullRequestView InboxView = "pull-requests"
	SuppressedView  InboxView = "suppressed"
	FixedView       InboxView = "fixed"
	AllView         InboxView = "all"
)

// InboxViews lists the views from the least pressing. Indexes store a view as its place here.
var InboxViews = []InboxView{FixedView, SuppressedView, PullRequestView, OpenView}

// InboxView says where the inbox lists the cluster.
func (c Cluster) InboxView() InboxView {
	switch {
	case c.Workings.Doubted:
		return OpenView
	case c.State == ClusterFixed:
		return FixedView
	case c.PullRequestOnly:
		return PullRequestView
	case c.State == ClusterSuppressed:
		return SuppressedView
	}
	return OpenView
}

// NoOwner is the Owner of a filter for the clusters that have none.
const NoOwner = "none"

// NotFixed is the State of a filter for the clusters in any state but fixed.
const NotFixed ClusterState = "not-fixed"

// Filter chooses clusters. An empty field chooses them all.
type Filter struct {
	View InboxView
	// Search holds words that must all be found, in any case, in a cluster's SearchText or owners, or be
	// its number or a fingerprint.
	Search   string
	State    ClusterState
	Owner    string
	Detector parsers.Detector
	Kind     parsers.Kind
	Branch   string
	// PullRequestOnly chooses by the field of that name.
	PullRequestOnly *bool
	// Mine chooses the clusters that one of Handles owns.
	Mine    bool
	Handles []string
}

// DefaultView is the inbox's view when none is named. Whoever asks for a state or a number wants it wherever it lies.
func (f Filter) DefaultView() InboxView {
	if _, isNumber := NumberIn(strings.TrimSpace(f.Search)); isNumber || f.State != "" {
		return AllView
	}
	return OpenView
}

// InboxItem is a cluster with those that are folded under it.
type InboxItem struct {
	Cluster Cluster
	// Followers are the first few of FollowerCount.
	Followers     []Cluster
	FollowerCount int
}

const (
	harmHalfLife = 7 * 24 * time.Hour
	// blockedWeight is how many reports weigh as much as one pull request that could not merge.
	blockedWeight = 25
)

// Priority ranks a cluster. A regression beats all else. Beyond that each report and each blocked pull
// request has a weight that halves every week. All weights fade alike, so the order never needs working
// out again: the rank is the second at which the sum will have faded to one report's.
func (c Cluster) Priority() uint64 {
	last := c.LastSeen.At
	fade := func(since time.Duration) float64 { return math.Exp2(-max(0, float64(since)) / float64(harmHalfLife)) }
	weight := blockedWeight * float64(c.Blocked) * fade(last.Sub(c.LastBlockedAt))
	days := c.Workings.Counts.Days
	for _, day := range slices.Sorted(maps.Keys(days)) {
		weight += float64(days[day]) * fade(time.Duration(dayOf(last)-day)*24*time.Hour)
	}
	rank := uint64(max(0, last.Unix())) + uint64(math.Log2(max(1, weight))*harmHalfLife.Seconds())
	if c.State == ClusterRegressed {
		rank |= 1 << 62
	}
	return rank
}
