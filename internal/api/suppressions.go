// Package api holds the requests and answers that the client and the server share, where the core has no type for them.
package api

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/suppressions"
)

// Parts are the four parts of a rule, as a person gives them.
type Parts struct {
	Owner     string                 `json:"owner,omitempty"`
	Reason    string                 `json:"reason,omitempty"`
	Removal   suppressions.Condition `json:"removal_condition,omitzero"`
	ExpiresAt string                 `json:"expires_at,omitempty"`
}

// Rule gives a rule that has these parts and no aim.
func (p Parts) Rule() (rule suppressions.Rule, err error) {
	rule = suppressions.Rule{Owner: strings.TrimSpace(p.Owner), Reason: Tidy(p.Reason), Removal: p.Removal}
	rule.Removal.Text = Tidy(rule.Removal.Text)
	if strings.TrimSpace(p.ExpiresAt) == "" {
		return rule, nil
	}
	if rule.ExpiresAt, err = suppressions.ParseTime(p.ExpiresAt); err != nil {
		return rule, refusal.Invalid.Errorf("expires_at: %v", err)
	}
	return rule, nil
}

// Tidy trims text from a form, and gives it Unix line ends.
func Tidy(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

// Aim is what a rule is to match.
type Aim struct {
	Pattern  string `json:"pattern,omitempty"`
	Detector string `json:"detector,omitempty"`
	Job      string `json:"job,omitempty"`
}

// RuleWith gives the rule that has this aim and those parts.
func (a Aim) RuleWith(parts Parts) (suppressions.Rule, error) {
	rule, err := parts.Rule()
	rule.Pattern, rule.Detector, rule.Job = strings.TrimSpace(a.Pattern), strings.TrimSpace(a.Detector), strings.TrimSpace(a.Job)
	return rule, err
}

// ClusterID is the ID of a cluster, which JSON may give as a string or as a number.
type ClusterID string

// UnmarshalJSON implements json.Unmarshaler.
func (id *ClusterID) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*id = ClusterID(bytes.Trim(data, `"`))
	}
	return nil
}

// AddRequest asks for a new rule. With both a pattern and a cluster, the pattern is approved for that cluster alone.
type AddRequest struct {
	Aim
	Cluster ClusterID `json:"cluster,omitempty"`
	Parts
	Links []string `json:"links,omitempty"`
	By    string   `json:"by,omitempty"`
}

// ChangeRequest asks for one action on a rule: see suppressions.Change.
type ChangeRequest struct {
	Action   suppressions.Action `json:"action"`
	Revision int                 `json:"revision"`
	Why      string              `json:"why"`
	By       string              `json:"by,omitempty"`
	// Meeting is the number of the open meeting, if this is its decision.
	Meeting int `json:"meeting,omitempty"`
	Aim
	Parts
	// Clusters are those that narrowing keeps, or widening adds.
	Clusters []ClusterID `json:"clusters,omitempty"`
	// Variables are those that widening approves in the clusters, each as NAME or NAME@FINGERPRINT.
	Variables []string `json:"variables,omitempty"`
}

// NeedsKnown reports whether the change needs the known clusters.
func (c ChangeRequest) NeedsKnown() bool {
	return c.Action == suppressions.Narrow || c.Action == suppressions.Widen
}

// ImportRequest brings the rules of a file.
type ImportRequest struct {
	Items   []suppressions.Rule `json:"items"`
	Preview bool                `json:"preview,omitempty"`
	By      string              `json:"by,omitempty"`
}

// AdoptRequest asks for one rule for each open cluster. Without Clusters it only previews them.
type AdoptRequest struct {
	// Parts has the owner for clusters that CODEOWNERS gives none. The other parts have defaults.
	Parts
	Codeowners string `json:"codeowners,omitempty"`
	// Clusters are those of the preview whose rules are to be saved.
	Clusters []ClusterID `json:"clusters,omitempty"`
	By       string      `json:"by,omitempty"`
}

// Outcome is what an import did with one rule.
type Outcome string

// The outcomes of an import.
const (
	Added Outcome = "added"
	// Completed is for a draft that took from the file parts that it lacked.
	Completed Outcome = "completed"
	// Unchanged is for a rule that the registry has, or once had: what people decided there stands.
	Unchanged Outcome = "unchanged"
)

// Imported says what became of one rule of a file.
type Imported struct {
	Outcome Outcome            `json:"outcome"`
	Rule    suppressions.Rule  `json:"rule"`
	State   suppressions.State `json:"state"`
	Problem string             `json:"problem,omitempty"`
}

// CountOutcomes says, as a sentence, how many rules had each outcome.
func CountOutcomes(results []Imported) string {
	counts := map[Outcome]int{}
	for _, result := range results {
		counts[result.Outcome]++
	}
	return fmt.Sprintf("%d added, %d completed, %d unchanged.", counts[Added], counts[Completed], counts[Unchanged])
}

// Preview is what a rule would do if it were saved.
type Preview struct {
	Rule  suppressions.Rule         `json:"rule"`
	Hides []suppressions.ClusterRef `json:"hides"`
	// Narrowest are the narrowest patterns for the first few of those clusters.
	Narrowest []string `json:"narrowest,omitempty"`
	// Refusal says why it would not be saved.
	Refusal *refusal.Error `json:"refusal,omitempty"`
}
