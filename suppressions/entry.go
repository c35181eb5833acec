package suppressions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

// Entry is a rule as the registry keeps it. A removed one stays, for its history.
type Entry struct {
	Rule
	// Revision grows with each change. A change names the revision that its author saw.
	Revision  int       `json:"revision"`
	RemovedAt time.Time `json:"removed_at,omitzero"`
	// History is the audit trail, oldest first.
	History []Event `json:"history"`
	// FormerKeys let an import know a rule that has been narrowed or widened since.
	FormerKeys []string `json:"former_keys,omitempty"`
	// Answered holds the kinds of need and the drifting fingerprints that a meeting has seen when it last kept,
	// renewed or completed the rule. It is nil where an earlier release did not note them.
	Answered []string `json:"answered,omitzero"`
}

// Action is something done to a rule.
type Action string

// The actions. Create, Import, Adopt and Approve appear only in a rule's history.
const (
	Create   Action = "create"
	Import   Action = "import"
	Adopt    Action = "adopt"
	Approve  Action = "approve"
	Complete Action = "complete"
	Renew    Action = "renew"
	Reassign Action = "reassign"
	Narrow   Action = "narrow"
	Widen    Action = "widen"
	Move     Action = "move"
	Keep     Action = "keep"
	Remove   Action = "remove"
)

var pastTense = map[Action]string{
	Create: "Created", Import: "Imported", Adopt: "Adopted", Approve: "Approved", Complete: "Completed", Renew: "Renewed",
	Reassign: "Reassigned", Narrow: "Narrowed", Widen: "Widened", Move: "Moved", Keep: "Kept", Remove: "Removed",
}

// Event is one entry of the audit trail.
type Event struct {
	Action Action    `json:"action"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Why    string    `json:"why,omitempty"`
	// Detail says what changed, such as "from @acme/search to @acme/payments".
	Detail string `json:"detail,omitempty"`
	// Meeting is the number of the review meeting that decided it.
	Meeting int `json:"meeting,omitempty"`
}

// Summary says what happened, without who or why.
func (e Event) Summary() string { return strings.TrimSpace(pastTense[e.Action] + " " + e.Detail) }

// NewEntry starts the registry's record of a rule.
func NewEntry(rule Rule, first Event) Entry {
	if rule.CreatedAt.IsZero() || rule.CreatedAt.After(first.At) {
		rule.CreatedAt = first.At
	}
	return Entry{Rule: rule, Revision: 1, History: []Event{first}}
}

// Standing is Rule.Standing for an entry, which may have been removed.
func (e Entry) Standing(terms Terms) (State, string) {
	if !e.RemovedAt.IsZero() {
		return Removed, "it was removed on " + e.RemovedAt.UTC().Format(time.DateOnly)
	}
	return e.Rule.Standing(terms)
}

// RulesOf gives the rules of the entries.
func RulesOf(entries []Entry) []Rule {
	rules := make([]Rule, len(entries))
	for i, entry := range entries {
		rules[i] = entry.Rule
	}
	return rules
}

// Path is the path of the rule's page.
func (e Entry) Path() string { return "/suppressions/" + e.ID }

// Renewals counts how often the rule was renewed.
func (e Entry) Renewals() int {
	n := 0
	for _, event := range e.History {
		if event.Action == Renew {
			n++
		}
	}
	return n
}

// Record adds an event to the audit trail, which makes a new revision.
func (e *Entry) Record(event Event) {
	e.Revision++
	e.History = append(slices.Clip(e.History), event)
}

// Check gives a refusal unless the rule would be in force.
func (r Rule) Check(terms Terms) error {
	problem := r.flaw(terms)
	if problem == "" {
		if terms.Now.Before(r.ExpiresAt) {
			return nil
		}
		problem = "expires_at (" + FormatTime(r.ExpiresAt) + ") is not in the future"
	}
	return &refusal.Error{Message: "the rule is refused: " + problem, Missing: r.Missing(), TooBroad: r.breadth(terms.Roots) != ""}
}

// FillFrom gives the rule those of the four parts that it lacks and other has, and names them.
func (r *Rule) FillFrom(other Rule) []string {
	before := r.Missing()
	r.Owner, r.Reason = cmp.Or(strings.TrimSpace(r.Owner), other.Owner), cmp.Or(strings.TrimSpace(r.Reason), other.Reason)
	r.Removal, r.ExpiresAt = cmp.Or(r.Removal, other.Removal), cmp.Or(r.ExpiresAt, other.ExpiresAt)
	if r.Owner != "" {
		r.SuggestedOwner = ""
	}
	return slices.DeleteFunc(before, func(part string) bool { return slices.Contains(r.Missing(), part) })
}
