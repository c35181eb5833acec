package triage

import (
	"maps"
	"slices"
	"time"

	"github.com/racedesk/racedesk/parsers"
)

// ClusterState is where a cluster is in its life.
type ClusterState string

// The states of a cluster. Cluster.Conclude says which one holds.
const (
	ClusterNew         ClusterState = "new"
	ClusterConfirmed   ClusterState = "confirmed"
	ClusterSuppressed  ClusterState = "suppressed"
	ClusterFixProposed ClusterState = "fix-proposed"
	ClusterFixed       ClusterState = "fixed"
	ClusterRegressed   ClusterState = "regressed"
)

// ClusterStates lists every state.
var ClusterStates = []ClusterState{ClusterNew, ClusterConfirmed, ClusterSuppressed, ClusterFixProposed, ClusterFixed, ClusterRegressed}

// Severities lists what a person may call a cluster, gravest first.
var Severities = []string{"critical", "high", "medium", "low"}

const (
	// ActivityDays is how many days, up to its last report, a cluster counts its runs for.
	ActivityDays = 30
	// maxListed bounds each of a cluster's lists of tests, branches and pull requests.
	maxListed = 20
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
	// Files are those of the project in which the accesses lie.
	Files []string `json:"files,omitempty"`
	Seen

	// Follows is the open cluster that this one is folded under, because it has only ever come second.
	Follows ID `json:"follows,omitempty"`
	// MergedInto is set on a cluster that is now part of another. It then belongs in no list.
	MergedInto ID `json:"merged_into,omitempty"`
	// Merged lists the clusters that were merged into this one.
	Merged    []ID `json:"merged,omitempty"`
	SplitFrom ID   `json:"split_from,omitempty"`

	// Owners come from CODEOWNERS, unless Assigned says that a person named them.
	Owners   []string `json:"owners,omitempty"`
	Assigned bool     `json:"assigned,omitempty"`
	Severity string   `json:"severity,omitempty"`
	Links    []string `json:"links,omitempty"`

	// Proposal is a fix that does not count yet. Fix is the last that did, whether or not it held.
	Proposal *Fix `json:"proposal,omitempty"`
	Fix      *Fix `json:"fix,omitempty"`

	Workings Workings `json:"workings,omitzero"`
}

// Seen is all that follows from the runs that reported a cluster, and is counted again when they change.
type Seen struct {
	// Occurrences counts the runs that reported it, and FiledRuns those of them in which it was
	// the first conflict of a process. A cluster with no FiledRuns has only ever followed others.
	Occurrences int      `json:"occurrences"`
	FiledRuns   int      `json:"filed_runs"`
	FirstSeen   Sighting `json:"first_seen"`
	LastSeen    Sighting `json:"last_seen"`

	OnDefaultBranch bool `json:"on_default_branch"`
	// PullRequestOnly keeps the cluster out of the main inbox until it reaches the default branch.
	PullRequestOnly bool `json:"pull_request_only"`

	// Tests, Branches and PullRequests hold the latest few, oldest first.
	Tests        []string `json:"tests,omitempty"`
	Branches     []string `json:"branches,omitempty"`
	PullRequests []int    `json:"pull_requests,omitempty"`
	// Blocked counts the pull requests in which it was reported and no rule excused it.
	Blocked       int       `json:"blocked_pull_requests"`
	LastBlockedAt time.Time `json:"last_blocked_at,omitzero"`
}

// Workings are what a cluster's facts are worked out from. They are stored, and are no part of the API.
type Workings struct {
	Confirmed bool `json:"confirmed,omitempty"`
	// Excused is true when a rule excused each of its fingerprints in the latest run that reported it.
	Excused bool `json:"excused,omitempty"`
	// Regressed is true from a regression until somebody deals with it.
	Regressed bool `json:"regressed,omitempty"`
	// Doubted is true while a fixed cluster has a report from a commit that may contain the fix.
	Doubted bool     `json:"doubted,omitempty"`
	Counts  Counters `json:"counts,omitzero"`
	// Headline is that of its sample's explanation, for lists.
	Headline Sentence `json:"headline,omitempty"`

	// Shares are set while others are merged into it, and Inherited is what a cluster that was split off started with.
	Shares    []Share `json:"shares,omitempty"`
	Inherited *Share  `json:"inherited,omitempty"`
	// Rejoined lists the clusters that were split off it, and put back.
	Rejoined []ID `json:"rejoined,omitempty"`
}

// Counters are the part of the workings that is counted again with Seen.
type Counters struct {
	// Days counts runs by the number of their day since 1970.
	Days      map[int]int      `json:"days,omitempty"`
	Workloads map[string]Tally `json:"workloads,omitempty"`
	Blocked   []int            `json:"blocked,omitempty"`
	// Leader is the variant that came first in the latest process in which this cluster followed one.
	Leader ID `json:"leader,omitempty"`
}

// Sighting names a run that reported a cluster.
type Sighting struct {
	Run    ID        `json:"run"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
}

// Sighting names the run.
func (r Run) Sighting() Sighting { return Sighting{Run: r.ID, Commit: r.Commit, At: r.ReceivedAt} }

// Path is the path of the cluster's page.
func (c Cluster) Path() string { return "/clusters/" + c.ID.String() }

// Parts lists the clusters whose URLs lead straight to this one.
func (c Cluster) Parts() []ID { return slices.Concat(c.Merged, c.Workings.Rejoined) }

// Open reports whether the cluster still stands for a defect of its own.
func (c Cluster) Open() bool { return c.MergedInto == 0 && c.State != ClusterFixed }

// Conclude works the state out. No count of clean runs is among its grounds.
func (c *Cluster) Conclude() {
	c.settleShares()
	c.Workings.Doubted = c.Fix.Holds() && len(c.Fix.Unplaced) > 0
	switch {
	case c.Fix.Holds():
		c.State = ClusterFixed
	case c.Workings.Regressed:
		c.State = ClusterRegressed
	case c.Proposal != nil:
		c.State = ClusterFixProposed
	case c.Workings.Excused:
		c.State = ClusterSuppressed
	case c.Workings.Confirmed:
		c.State = ClusterConfirmed
	default:
		c.State = ClusterNew
	}
}

// SetExcused notes whether rules excuse the cluster. To suppress a regression is to deal with it.
func (c *Cluster) SetExcused(excused bool) {
	if excused && !c.Workings.Excused {
		c.Workings.Regressed = false
	}
	c.Workings.Excused = excused
}

// Describe takes the title and the places from a sample.
func (c *Cluster) Describe(sample Sample) {
	conflict := sample.Conflict
	c.Title, c.Detector, c.Kind, c.Location = NamedTitle(conflict), conflict.Detector, conflict.Kind, sample.Checkout.Locate(conflict)
	c.Workings.Headline, c.Files = "", nil
	if account := AccountOf(conflict); account.Headline != "" {
		c.Workings.Headline = account.Sentences()[0]
	}
	for _, frame := range sample.Checkout.SourceFrames(conflict) {
		if file, _ := sample.Checkout.Own(frame); !slices.Contains(c.Files, file) && len(c.Files) < maxListed {
			c.Files = append(c.Files, file)
		}
	}
}

// Appearance is how one run reported a cluster.
type Appearance struct {
	Run   Run
	Trial Trial
	// Occurrences are those of the run that belong to the cluster.
	Occurrences []Occurrence
}

// Observe counts one more run that reported the cluster. Runs must come in the order of their IDs.
func (c *Cluster) Observe(project Project, seen Appearance) {
	run, counts := seen.Run, &c.Workings.Counts
	if c.LastSeen = run.Sighting(); c.Occurrences == 0 {
		c.FirstSeen = c.LastSeen
	}
	c.Occurrences++
	if slices.ContainsFunc(seen.Occurrences, func(o Occurrence) bool { return o.First }) {
		c.FiledRuns++
	}
	for _, occurrence := range seen.Occurrences {
		c.Tests = listed(c.Tests, occurrence.Test)
		if occurrence.Leader != 0 {
			counts.Leader = occurrence.Leader
		}
		if run.PR != 0 && !occurrence.Excused {
			if !slices.Contains(counts.Blocked, run.PR) {
				c.Blocked++
			}
			counts.Blocked, c.LastBlockedAt = listed(counts.Blocked, run.PR), run.ReceivedAt
		}
	}
	if run.OnDefaultBranch(project) && !c.OnDefaultBranch {
		// From now on the rate is that of the default branch.
		c.OnDefaultBranch, counts.Workloads = true, nil
	}
	c.PullRequestOnly = !c.OnDefaultBranch && (c.PullRequestOnly || c.confinedTo(run))
	c.Branches, c.PullRequests = listed(c.Branches, run.Branch), listed(c.PullRequests, run.PR)
	if run.OnDefaultBranch(project) || !c.OnDefaultBranch {
		counts.tally(seen.Trial, slices.ContainsFunc(seen.Occurrences, func(o Occurrence) bool { return !o.Forced }))
	}
	counts.countDay(run.ReceivedAt)
}

// confinedTo reports whether the run being counted is of a proposed change, and only that change has
// reported the cluster. A push to a branch is often tested before its pull request is.
func (c Cluster) confinedTo(run Run) bool {
	if run.PR == 0 && run.Trust == Own {
		return false
	}
	return c.Occurrences == 1 || (!run.Trust.Untrusted() && slices.Equal(c.Branches, []string{run.Branch}))
}

// listed moves an item to the end of a bounded list.
func listed[T comparable](list []T, item T) []T {
	var none T
	if item == none {
		return list
	}
	list = append(slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item }), item)
	return list[max(0, len(list)-maxListed):]
}

func dayOf(t time.Time) int { return int(t.Unix() / (24 * 60 * 60)) }

func (t *Counters) countDay(at time.Time) {
	days := map[int]int{}
	maps.Copy(days, t.Days)
	days[dayOf(at)]++
	maps.DeleteFunc(days, func(day, _ int) bool { return day <= dayOf(at)-ActivityDays })
	t.Days = days
}

// Activity counts the runs that reported the cluster on each of the last ActivityDays days (UTC), today last.
func (c Cluster) Activity(now time.Time) []int {
	runs := make([]int, ActivityDays)
	for i := range runs {
		runs[i] = c.Workings.Counts.Days[dayOf(now)-ActivityDays+1+i]
	}
	return runs
}

// FoldUnder says which cluster, if any, this one is shown under. A leader that the inbox does not
// show beside it would hide it.
func (c Cluster) FoldUnder(leader Cluster) ID {
	hidden := !leader.Open() || (leader.PullRequestOnly && !c.PullRequestOnly) || (leader.Workings.Excused && !c.Workings.Excused)
	if c.FiledRuns > 0 || leader.FiledRuns == 0 || hidden || c.Workings.Regressed || c.Workings.Doubted {
		return 0
	}
	return leader.ID
}
