package suppressions

import (
	"slices"
	"strings"
)

// Filter picks from a list of rules. The zero Filter picks those in use.
type Filter struct {
	// Words must each be in the rule's text, in any case, or be its number.
	Words string
	// State and Need are ignored when empty.
	State State
	Need  NeedKind
	// WithRemoved lets removed rules in, as does asking for that state.
	WithRemoved bool
}

// States lists the states of a rule.
func States() []State { return []State{Active, Draft, Expired, Removed} }

// Narrows reports whether the filter asks anything of a rule but to be in use.
func (f Filter) Narrows() bool { return f != Filter{WithRemoved: f.WithRemoved} }

// Picks reports whether the rule passes the filter.
func (f Filter) Picks(item Item) bool {
	switch {
	case f.State != "" && item.State != f.State,
		f.State == "" && item.State == Removed && !f.WithRemoved,
		f.Need != "" && !item.Has(f.Need):
		return false
	}
	parts := []string{item.Pattern, item.Owner, item.Reason, item.Removal.String(), item.Limits(), InWords(item.Problem)}
	for _, cluster := range item.Hides {
		parts = append(parts, cluster.Title, cluster.Fingerprint)
	}
	text := strings.ToLower(strings.Join(parts, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Words)), func(word string) bool {
		return strings.TrimPrefix(word, "#") != item.ID && !strings.Contains(text, word)
	})
}
