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

// RuleControls is what the forms that act on a rule need.
type RuleControls struct {
	Terms suppressions.Terms
	// Jobs are the names that a field for a job offers.
	Jobs []string
	// MayAct is false for a reader who can only look.
	MayAct bool
	// meeting is the number of the open meeting, and 0 away from it.
	meeting int
	// next is the anchor that the meeting goes on to once the rule is decided.
	next string
}

// RuleForm is the form for a new rule, and what that rule would hide.
type RuleForm struct {
	RuleControls
	Values    url.Values
	Refusal   *refusal.Error
	Previewed bool
	Hides     []suppressions.ClusterRef
	Narrowest []string
	// Approved are the fingerprints that the rule would be approved for.
	Approved []string
	// JobDoubt says why the rule's job looks mistaken.
	JobDoubt string
}

// RuleList is a page of a project's rules.
type RuleList struct {
	Items  []suppressions.Item
	Paging Paging
	Filter suppressions.Filter
	// Jobs are those that a file can be exported for.
	Jobs []string
}

// RuleImport is the form that imports a file and, once it has one, what importing it would do.
type RuleImport struct {
	Values   url.Values
	Terms    suppressions.Terms
	Warnings []string
	Rules    []ImportedRule
	// Summary counts the outcomes.
	Summary string
}

// ImportedRule is what an import would make of one rule.
type ImportedRule struct {
	suppressions.Rule
	Outcome, Problem string
	State            suppressions.State
}

// ReviewURL is the address of a project's open meeting.
func ReviewURL(project string) string { return "/review" + projectQuery(project) }

// MinutesURL is the address of a closed meeting.
func MinutesURL(project string, number int) string {
	return "/meetings/" + strconv.Itoa(number) + projectQuery(project)
}

// RulesURL is the address of a project's list of rules.
func RulesURL(project string) string { return "/suppressions" + projectQuery(project) }

func newRuleURL(project string) string { return "/suppressions/new" + projectQuery(project) }

// RulePreviewURL is the address of the form for a new rule, filled in as it was sent.
func RulePreviewURL(project string, sent url.Values) string {
	query := url.Values{}
	for _, name := range []string{"cluster", "pattern", "owner", "reason", "removal", "expires", "detector", "job", "meant-job"} {
		if value := sent.Get(name); value != "" {
			query.Set(name, value)
		}
	}
	return newRuleURL(project) + "&" + query.Encode()
}

func importURL(project string) string { return "/suppressions/import" + projectQuery(project) }

const exportPath = "/api/v1/suppressions/export"

func exportURL(project, format string) string {
	return exportPath + projectQuery(project) + "&format=" + format
}

// RuleAnchor is the ID of a rule's card.
func RuleAnchor(item suppressions.Item) string { return "rule-" + item.ID }

// expiryOffer is the date with which a rule's form to complete or renew it starts.
func expiryOffer(item suppressions.Item, terms suppressions.Terms) string {
	if item.State == suppressions.Draft && item.ExpiresAt.After(terms.Now) && item.ExpiresAt.Before(terms.LatestExpiry()) {
		return day(item.ExpiresAt)
	}
	return day(item.RenewedExpiry(terms))
}

func actionsFor(item suppressions.Item) []suppressions.Action {
	actions := []suppressions.Action{suppressions.Remove, suppressions.Renew, suppressions.Narrow}
	if item.State == suppressions.Draft {
		actions[1] = suppressions.Complete
	}
	if len(item.Drifts) > 0 {
		actions = append(actions, suppressions.Widen)
	}
	if item.Job != "" {
		actions = append(actions, suppressions.Move)
	}
	return append(actions, suppressions.Reassign)
}

func actionLabel(action suppressions.Action) string {
	if action == suppressions.Move {
		return "Change job"
	}
	return capitalised(string(action))
}

type driftChoice struct{ value, label string }

// driftChoices offers each variable of a cluster by itself, so that widening approves only what was shown.
func driftChoices(item suppressions.Item) (choices []driftChoice) {
	for _, cluster := range item.Drifts {
		names := suppressions.VariablesIn(item.Usage.DriftVariables, cluster.Fingerprint)
		if whole := (driftChoice{cluster.ID, cluster.Title}); len(names) == 0 && cluster.ID != "" && !slices.Contains(choices, whole) {
			choices = append(choices, whole)
		}
		for _, name := range names {
			choices = append(choices, driftChoice{cluster.ID + " " + suppressions.VariableIn(name, cluster.Fingerprint), cluster.Title + ", on " + name})
		}
	}
	return choices
}

// distinctClusters names a cluster once, though it has several fingerprints.
func distinctClusters(clusters []suppressions.ClusterRef) []suppressions.ClusterRef {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(clusters), func(cluster suppressions.ClusterRef) bool {
		repeated := seen[cluster.ID] && cluster.ID != ""
		seen[cluster.ID] = true
		return repeated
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

// inWords makes a sentence of a clause that names the API's fields.
func inWords(clause string) string { return capitalised(suppressions.InWords(visible(clause))) }

func isWebLink(link string) bool {
	return strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
