package views

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// Inbox is one page of a project's clusters.
type Inbox struct {
	Filter triage.Filter
	Items  []triage.InboxItem
	Paging Paging
	// ViewCounts counts what the filter takes in each view.
	ViewCounts map[triage.InboxView]int
	// Owners, Detectors and Kinds are the values that some cluster has.
	Owners, Detectors, Kinds []string
	// Runs and Clusters count all of the project's, which tells a new project from one with no race.
	Runs, Clusters int
	// Address is where bulk actions are sent. It holds the filter, so that they come back to it.
	Address string
}

// sparkTop keeps one report in a month from looking like a storm.
const sparkTop = 3

var (
	inboxViewOrder = []triage.InboxView{triage.OpenView, triage.PullRequestView, triage.SuppressedView, triage.FixedView, triage.AllView}
	viewNames      = map[triage.InboxView]string{
		triage.OpenView: "Open", triage.PullRequestView: "Pull requests", triage.SuppressedView: "Suppressed",
		triage.FixedView: "Fixed", triage.AllView: "All",
	}
	viewNotes = map[triage.InboxView]string{
		triage.OpenView:        "Most harmful first",
		triage.PullRequestView: "Not yet seen on the default branch",
		triage.SuppressedView:  "Still there, and excused by a rule",
		triage.FixedView:       "Fixed by a proof or a named commit",
		triage.AllView:         "Open first, then by harm",
	}
	emptyViews = map[triage.InboxView]string{
		triage.OpenView:        "No cluster is waiting for anyone",
		triage.PullRequestView: "No race has been seen only in pull requests",
		triage.SuppressedView:  "No cluster is suppressed",
		triage.FixedView:       "No cluster is fixed yet",
		triage.AllView:         "There are no more clusters",
	}
	severityTones = map[string]tone{"critical": bad, "high": warn, "medium": plain, "low": plain}
)

var inboxKeyHelp = []struct {
	key, does string
	changes   bool
}{
	{"j", "Next cluster", false}, {"k", "Previous cluster", false}, {"o", "Open it", false},
	{"f", "Show what followed it", false}, {"/", "Search", false},
	{"x", "Select it", true}, {"a", "Assign", true}, {"c", "Confirm", true}, {"Esc", "Select none", true},
}

func inboxURL(project string, filter triage.Filter) string {
	if filter.View == filter.DefaultView() {
		filter.View = ""
	}
	address := ClustersURL(project)
	for _, field := range [][2]string{
		{"view", string(filter.View)}, {"q", filter.Search}, {"state", string(filter.State)}, {"owner", filter.Owner},
		{"detector", string(filter.Detector)}, {"kind", string(filter.Kind)}, {"branch", filter.Branch},
	} {
		if field[1] != "" {
			address += "&" + field[0] + "=" + url.QueryEscape(field[1])
		}
	}
	if filter.PullRequestOnly != nil {
		address += "&pull_request_only=" + strconv.FormatBool(*filter.PullRequestOnly)
	}
	if filter.Mine {
		address += "&mine=true"
	}
	return address
}

func (i Inbox) viewURL(project string, view triage.InboxView) string {
	i.Filter.View = view
	return inboxURL(project, i.Filter)
}

func (i Inbox) narrowed() bool {
	i.Filter.View = ""
	return inboxURL("", i.Filter) != ClustersURL("")
}

type menu struct {
	name, chosen string
	options      []menuOption
}

type menuOption struct{ value, label string }

// newMenu offers the chosen value even if no cluster has it, so that the form shows what the URL asks.
func newMenu[T ~string](name string, chosen T, values []T, label func(T) string) menu {
	if at := slices.IndexFunc(values, func(value T) bool { return strings.EqualFold(string(value), string(chosen)) }); at >= 0 {
		chosen = values[at]
	} else if chosen != "" {
		values = append(slices.Clip(values), chosen)
	}
	m := menu{name: name, chosen: string(chosen)}
	for _, value := range values {
		m.options = append(m.options, menuOption{string(value), visible(label(value))})
	}
	return m
}

func (i Inbox) menus() []menu {
	return []menu{
		newMenu("state", i.Filter.State, append([]triage.ClusterState{triage.NotFixed}, triage.ClusterStates...), stateName),
		newMenu("owner", i.Filter.Owner, append([]string{triage.NoOwner}, i.Owners...), func(owner string) string {
			if owner == triage.NoOwner {
				return ownerNames(nil)
			}
			return owner
		}),
		newMenu("detector", string(i.Filter.Detector), i.Detectors, func(name string) string { return parsers.Detector(name).Info().Label }),
		newMenu("kind", string(i.Filter.Kind), i.Kinds, func(kind string) string { return capitalised(triage.KindName(parsers.Kind(kind))) }),
	}
}

func stateName(state triage.ClusterState) string { return capitalised(spaced(string(state))) }

func spaced(name string) string { return strings.ReplaceAll(name, "-", " ") }

func ownerNames(owners []string) string {
	return cmp.Or(visible(strings.Join(owners, " ")), "No owner")
}

// unitOf is counted without the number.
func unitOf(n int, noun string) string { return strings.TrimPrefix(counted(n, noun), grouped(n)) }

func sparkLabel(daily []int) string {
	total, week := 0, 0
	for i, runs := range daily {
		if total += runs; i >= len(daily)-7 {
			week += runs
		}
	}
	return fmt.Sprintf("%s in the last %d days, %d of them in the last 7", counted(total, "run"), len(daily), week)
}

// BulkNotice words what a bulk action did.
func BulkNotice(action triage.Action, clusters int) string {
	done := map[triage.Action]string{
		triage.Assign: "Assigned", triage.Confirm: "Confirmed", triage.SetSeverity: "Set the severity of",
		triage.MarkFixed: "Recorded the fix of", triage.Merge: "Merged",
	}[action]
	return done + " " + counted(clusters, "cluster") + "."
}
