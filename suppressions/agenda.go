package suppressions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
)

const expiringWithin = 14 * day

// NeedKind is a cause for a rule to be on the agenda.
type NeedKind string

// The kinds of need, from the most pressing.
const (
	NeedConditionMet NeedKind = "condition-met"
	NeedExpired      NeedKind = "expired"
	NeedDrifting     NeedKind = "drifting"
	NeedStale        NeedKind = "stale"
	NeedDraft        NeedKind = "draft"
	NeedExpiring     NeedKind = "expiring"
	NeedManual       NeedKind = "manual"
)

// NeedKinds lists the kinds in the agenda's order.
func NeedKinds() []NeedKind {
	return []NeedKind{NeedConditionMet, NeedExpired, NeedDrifting, NeedStale, NeedDraft, NeedExpiring, NeedManual}
}

// Title is the heading under which the agenda shows the kind.
func (k NeedKind) Title() string { return needTitles[k] }

var needTitles = map[NeedKind]string{
	NeedConditionMet: "Condition met", NeedExpired: "Expired", NeedDrifting: "Drifting", NeedStale: "Stale",
	NeedDraft: "Draft or ownerless", NeedExpiring: "Expiring soon", NeedManual: "For a person to check",
}

// Need is one cause for a rule to be on the agenda.
type Need struct {
	Kind   NeedKind `json:"kind"`
	Detail string   `json:"detail"`
}

// ClusterRef names a cluster that a rule bears on. One that the server has not seen has no ID.
type ClusterRef struct {
	ID          string `json:"id,omitempty"`
	Title       string `json:"title"`
	Fingerprint string `json:"fingerprint"`
}

// Item is a rule with all that a review needs to know of it.
type Item struct {
	Entry
	// FormerKeys and Answered keep the entry's out of the JSON, as they mean nothing to a reader.
	FormerKeys struct{} `json:"former_keys,omitzero"`
	Answered   struct{} `json:"answered,omitzero"`
	State      State    `json:"state"`
	// Problem says why the rule hides nothing: it is not in force, or no run is of its job.
	Problem string `json:"problem,omitempty"`
	Usage   Usage  `json:"usage"`
	// Progress says how the removal condition stands.
	Progress string `json:"progress,omitempty"`
	// Needs are in the agenda's order.
	Needs   []Need `json:"needs"`
	AgeDays int    `json:"age_days"`
	// HiddenCount counts the clusters that the rule hides when it is in force.
	HiddenCount int `json:"hidden_count"`
	// Narrowest is a narrower pattern that would do.
	Narrowest string `json:"narrowest,omitempty"`
	// Hides and Drifts name those clusters, and the ones in Usage.Drift: in a list, the first few.
	Hides  []ClusterRef `json:"hides"`
	Drifts []ClusterRef `json:"drifts,omitempty"`
	// Changes say what happened since the last meeting.
	Changes []string `json:"changes,omitempty"`
	// Decision is the latest since the last meeting, on whichever page. A rule that still waits for one has none.
	Decision *Event `json:"decision,omitempty"`
	// Overlaps are the other rules in force that hide one of its clusters.
	Overlaps []Rule `json:"-"`
}

// Title names the rule for a reader: by its pattern, or by the cluster that it is for.
func (item Item) Title() string {
	if item.Target == ByCluster && len(item.Hides) > 0 && item.Hides[0].ID != "" {
		return item.Hides[0].Title
	}
	return item.Name()
}

// HidesLabel heads the list of the rule's clusters.
func (item Item) HidesLabel() string {
	switch {
	case item.State == Removed:
		return "Was for"
	case item.Problem != "":
		return "Would hide"
	}
	return "Hides"
}

// Assess works out how a rule stands.
func Assess(entry Entry, usage Usage, facts Facts, terms Terms) Item {
	item := Item{Entry: entry, Usage: usage, Needs: []Need{}, AgeDays: int(terms.Now.Sub(entry.CreatedAt) / day)}
	if item.State, item.Problem = entry.Standing(terms); item.State == Removed {
		return item
	}
	need := func(holds bool, kind NeedKind, detail string) {
		if holds {
			item.Needs = append(item.Needs, Need{kind, detail})
		}
	}
	met, progress := entry.ConditionMet(usage, facts, terms.Now)
	staleness, left := usage.staleness(entry.Rule, terms.Now), entry.ExpiresAt.Sub(terms.Now)
	item.Progress = progress
	need(met, NeedConditionMet, progress)
	need(item.State == Expired, NeedExpired, item.Problem)
	need(len(usage.Drift) > 0, NeedDrifting, entry.driftInWords(usage.Drift))
	need(staleness != "", NeedStale, staleness)
	need(item.State == Draft, NeedDraft, item.Problem)
	need(item.State == Active && left <= expiringWithin, NeedExpiring, "it expires in "+plural.Count(int((left+day-1)/day), "day"))
	need(entry.Removal.Kind == Manual, NeedManual, "has this happened? "+entry.Removal.Text)
	return item
}

// driftInWords tells other clusters from the rule's own, in which it drifts when another variable races there.
func (r Rule) driftInWords(drift []string) string {
	var parts []string
	others := len(without(drift, r.Fingerprints))
	if others > 0 {
		parts = append(parts, plural.Count(others, "cluster")+" that it was not approved for")
	}
	if own := len(drift) - others; own > 0 {
		parts = append(parts, "a race on another variable in "+plural.Count(own, "cluster")+" of its own")
	}
	return "it matches " + strings.Join(parts, ", and ")
}

// Meeting is a review that has been closed.
type Meeting struct {
	Number   int       `json:"number"`
	ClosedAt time.Time `json:"closed_at"`
	ClosedBy string    `json:"closed_by"`
	// Minutes are Markdown.
	Minutes string `json:"minutes"`
	// Hits maps a rule's ID to its hits at the close, from which the next meeting counts.
	Hits map[string]int `json:"hits,omitempty"`
}

// Agenda is the open meeting.
type Agenda struct {
	Project string `json:"project"`
	// Meeting is its number. Since is when the one before it closed.
	Meeting int       `json:"meeting"`
	Since   time.Time `json:"since,omitzero"`
	// Items are ordered by need, with the rules that have none last. A removed rule is among them
	// only if it was removed since the last meeting.
	Items []Item       `json:"items"`
	Trend []TrendPoint `json:"trend"`
}

// NewAgenda orders a project's rules, removed ones included, for the meeting that follows last.
func NewAgenda(project string, items []Item, last Meeting, now time.Time) Agenda {
	agenda := Agenda{Project: project, Meeting: last.Number + 1, Since: last.ClosedAt, Items: []Item{}, Trend: trend(items, now)}
	for _, item := range items {
		agenda.recount(&item, last)
		if item.State != Removed || item.Decision != nil || item.RemovedAt.After(last.ClosedAt) {
			agenda.Items = append(agenda.Items, item)
		}
	}
	kinds := NeedKinds()
	rank := func(needs []Need) int {
		if len(needs) == 0 {
			return len(kinds)
		}
		return slices.Index(kinds, needs[0].Kind)
	}
	slices.SortStableFunc(agenda.Items, func(a, b Item) int {
		return cmp.Or(rank(a.Needs)-rank(b.Needs), a.CreatedAt.Compare(b.CreatedAt))
	})
	return agenda
}

// Events gives all that was done to a rule since the last meeting, in this one or on any other page.
func (a Agenda) Events(item Item) []Event {
	return slices.DeleteFunc(slices.Clone(item.History), func(event Event) bool {
		return event.Meeting != a.Meeting && (event.Meeting != 0 || !event.At.After(a.Since))
	})
}

// isDecision is false for how a rule came to be.
func (e Event) isDecision() bool {
	return !slices.Contains([]Action{Create, Import, Adopt, Approve}, e.Action)
}

// settles reports whether a decision answers a need that the rule still has. Only the meeting's do. One
// that hands the rule over, or widens it to some of its drift, leaves the rest to decide.
func (e Event) settles(need NeedKind, rule Rule) bool {
	switch {
	case e.Meeting == 0, need == NeedExpired && e.At.Before(rule.ExpiresAt):
		return false
	case e.Action == Renew, e.Action == Complete:
		return need != NeedDrifting
	}
	return e.Action == Keep
}

// AnsweredBy gives the entry's Answered once a decision has left the rule as the item shows it.
func (item Item) AnsweredBy(decision Event) []string {
	if !decision.settles(NeedManual, item.Rule) {
		return item.Entry.Answered
	}
	answered := []string{}
	for _, need := range item.Needs {
		answered = append(answered, string(need.Kind))
	}
	if decision.settles(NeedDrifting, item.Rule) {
		return append(answered, item.Usage.drifted()...)
	}
	return append(answered, without(item.Usage.drifted(), without(item.Usage.drifted(), item.Entry.Answered))...)
}

// aroseSince reports whether a need has come, or the drift has grown, since the meeting's answer.
func (item Item) aroseSince(need NeedKind) bool {
	asked := []string{string(need)}
	if need == NeedDrifting {
		asked = item.Usage.drifted()
	}
	return item.Entry.Answered != nil && len(without(asked, item.Entry.Answered)) > 0
}

// recount finds the item's decision, and what else has happened to it since the last meeting.
func (a Agenda) recount(item *Item, last Meeting) {
	waiting := slices.Clone(item.Needs)
	for _, event := range a.Events(*item) {
		if event.isDecision() {
			item.Decision = &event
			waiting = slices.DeleteFunc(waiting, func(need Need) bool {
				return event.settles(need.Kind, item.Rule) && !item.aroseSince(need.Kind)
			})
		}
		if event.Meeting == 0 {
			item.Changes = append(item.Changes, event.Summary()+" by "+event.By+" on "+dayOf(event.At))
		}
	}
	if len(waiting) > 0 {
		item.Decision = nil
	}
	if item.State == Expired && item.ExpiresAt.After(last.ClosedAt) {
		item.Changes = append(item.Changes, "Expired on "+dayOf(item.ExpiresAt))
	}
	if hits := item.Usage.Hits - last.Hits[item.ID]; hits > 0 {
		item.Changes = append(item.Changes, "Hit in "+plural.Count(hits, "run"))
	}
}

// Section is the waiting items that have one kind of need.
type Section struct {
	Kind NeedKind
	// Items are those whose most pressing need it is. Above are the others, which an earlier section holds.
	Items, Above []Item
}

// Count counts the rules that have the need.
func (s Section) Count() int { return len(s.Items) + len(s.Above) }

// Waiting gives the items that have a need and no decision yet.
func (a Agenda) Waiting() []Item {
	return slices.DeleteFunc(slices.Clone(a.Items), func(item Item) bool { return item.Decision != nil || len(item.Needs) == 0 })
}

// Open sorts the waiting items into sections.
func (a Agenda) Open() (sections []Section) {
	waiting := a.Waiting()
	for _, kind := range NeedKinds() {
		section := Section{Kind: kind}
		for _, item := range waiting {
			if item.Needs[0].Kind == kind {
				section.Items = append(section.Items, item)
			} else if item.Has(kind) {
				section.Above = append(section.Above, item)
			}
		}
		if section.Count() > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

// Decided gives the items that have been dealt with, in the order of their decisions.
func (a Agenda) Decided() []Item {
	decided := slices.DeleteFunc(slices.Clone(a.Items), func(item Item) bool { return item.Decision == nil })
	slices.SortStableFunc(decided, func(a, b Item) int { return a.Decision.At.Compare(b.Decision.At) })
	return decided
}

// Others gives the items that need nothing.
func (a Agenda) Others() []Item {
	return slices.DeleteFunc(slices.Clone(a.Items), func(item Item) bool { return item.Decision != nil || len(item.Needs) > 0 })
}

// ParseNeeds reads the names of kinds. "any" stands for all but NeedManual, which a rule never loses.
func ParseNeeds(names []string) ([]NeedKind, error) {
	var kinds []NeedKind
	for _, name := range names {
		switch kind := NeedKind(name); {
		case name == "any":
			kinds = append(kinds, slices.DeleteFunc(NeedKinds(), func(k NeedKind) bool { return k == NeedManual })...)
		case kind.Title() == "":
			return nil, fmt.Errorf("%q is not a need: give any, or some of %v", name, NeedKinds())
		default:
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

// Has reports whether some rule has a need of one of the kinds, whatever was decided of it.
func (a Agenda) Has(kinds []NeedKind) bool {
	return slices.ContainsFunc(a.Items, func(item Item) bool { return slices.ContainsFunc(kinds, item.Has) })
}

// Has reports whether the rule has a need of the kind.
func (item Item) Has(kind NeedKind) bool {
	return slices.ContainsFunc(item.Needs, func(need Need) bool { return need.Kind == kind })
}
