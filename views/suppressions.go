package views

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
)

// SubmittedForm is a form as it was sent, so that a refusal loses nothing that was typed.
type SubmittedForm struct {
	// Rule is the ID of the rule that the form was about, if any.
	Rule    string
	Form    url.Values
	Refusal *refusal.Error
}

// RuleControls is what the forms that act on a rule need.
type RuleControls struct {
	SubmittedForm
	Terms suppressions.Terms
	// Meeting is the number of the open meeting, and 0 away from it.
	Meeting int
	// MayAct is false for a reader who can only look.
	MayAct bool
	// next is the anchor that the page returns to after a decision.
	next string
}

// RuleForm is the form for a new rule, and what that rule would hide.
type RuleForm struct {
	SubmittedForm
	Terms     suppressions.Terms
	Previewed bool
	Hides     []suppressions.ClusterRef
	Narrowest []string
}

// ReviewURL is the address of a project's open meeting.
func ReviewURL(project string) string { return "/review" + projectQuery(project) }

// MinutesURL is the address of a closed meeting.
func MinutesURL(project string, number int) string {
	return "/meetings/" + strconv.Itoa(number) + projectQuery(project)
}

func rulesURL(project string) string { return "/suppressions" + projectQuery(project) }

func newRuleURL(project string) string { return "/suppressions/new" + projectQuery(project) }

func exportURL(project, format string) string {
	return "/api/v1/suppressions/export" + projectQuery(project) + "&format=" + format
}

func ruleAnchor(item suppressions.Item) string { return "rule-" + item.ID }

// before gives the controls for an item that the one at index i of the sections follows.
func (d RuleControls) before(sections []suppressions.Section, section, i int) RuleControls {
	switch items := sections[section].Items; {
	case i+1 < len(items):
		d.next = ruleAnchor(items[i+1])
	case section+1 < len(sections):
		d.next = string(sections[section+1].Kind)
	default:
		d.next = "decided"
	}
	return d
}

// step is one action on one rule.
type step struct {
	RuleControls
	item   suppressions.Item
	action suppressions.Action
}

func (s step) refused() bool {
	return s.Refusal != nil && s.Rule == s.item.ID && s.Form.Get("action") == string(s.action)
}

// value is what a field holds: what was typed if this step was refused, and otherwise the usual.
func (s step) value(name, usual string) string {
	if s.refused() {
		return s.Form.Get(name)
	}
	return usual
}

func (s step) ticked(cluster suppressions.ClusterRef) bool {
	return s.refused() && slices.Contains(s.Form["clusters"], cluster.ID)
}

func (s step) expiry() string {
	if state := s.item.State; state == suppressions.Draft && s.item.ExpiresAt.After(s.Terms.Now) && s.item.ExpiresAt.Before(s.Terms.LatestExpiry()) {
		return s.value("expires", day(s.item.ExpiresAt))
	}
	// Renewing never offers to bring the expiry forward.
	if s.item.State == suppressions.Active && s.item.ExpiresAt.After(s.Terms.DefaultExpiry()) {
		return s.value("expires", day(s.Terms.LatestExpiry()))
	}
	return s.value("expires", day(s.Terms.DefaultExpiry()))
}

func actionsFor(item suppressions.Item) []suppressions.Action {
	actions := []suppressions.Action{suppressions.Remove, suppressions.Renew, suppressions.Narrow}
	if item.State == suppressions.Draft {
		actions[1] = suppressions.Complete
	}
	if len(item.Drifts) > 0 {
		actions = append(actions, suppressions.Widen)
	}
	return append(actions, suppressions.Reassign)
}

// onAgenda reports whether the rule has a card of its own, beside which a refusal can be shown.
func onAgenda(sections []suppressions.Section, id string) bool {
	return slices.ContainsFunc(sections, func(section suppressions.Section) bool {
		return slices.ContainsFunc(section.Items, func(item suppressions.Item) bool { return item.ID == id })
	})
}

func needTone(kind suppressions.NeedKind) tone {
	switch kind {
	case suppressions.NeedConditionMet:
		return good
	case suppressions.NeedExpired, suppressions.NeedDrifting:
		return bad
	case suppressions.NeedManual:
		return info
	}
	return warn
}

func ruleTone(state suppressions.State) tone {
	return map[suppressions.State]tone{
		suppressions.Active: good, suppressions.Draft: warn, suppressions.Expired: bad, suppressions.Removed: plain,
	}[state]
}

func day(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}

var fieldWords = strings.NewReplacer("removal_condition", "removal condition", "expires_at", "expiry")

// inWords makes a sentence of a clause that names the API's fields.
func inWords(clause string) string { return capitalised(fieldWords.Replace(visible(clause))) }

func isWebLink(link string) bool {
	return strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
