package store

import (
	"fmt"
	"time"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

var verdictInputs = newPacked("grounds", verdictInputsLayout)

// VerdictInputs is what a run's verdict rested on besides its record and its stored logs.
// With them the verdict can be worked out again.
type VerdictInputs struct {
	// Received describes each log as it came. Bare logs need none.
	Received      []ReceivedLog       `json:"received,omitempty"`
	LogProblem    string              `json:"log_problem,omitempty"`
	Rules         []suppressions.Rule `json:"-"`
	Baseline      *triage.Baseline    `json:"baseline,omitempty"`
	AllowAttested bool                `json:"allow_attested,omitempty"`
	// MaxDays is how far ahead a rule could expire, and 0 for the default.
	MaxDays int `json:"max_days,omitempty"`
	// Earlier are the runs of the same commit and job whose reports this one must answer for.
	Earlier []triage.ID `json:"earlier,omitempty"`
	// Registered is how many of Rules, at their end, are the registry's.
	Registered int `json:"registered,omitempty"`
	// Registry, if set, holds those same rules, and saves encoding them for each run. It does not come back.
	Registry *RuleSet `json:"-"`
	// JudgedAt is set once the run has been judged again, after a change of its rules.
	JudgedAt time.Time `json:"judged_at,omitzero"`
}

// ReceivedLog holds what redaction took away from a log.
type ReceivedLog struct {
	SHA256    string        `json:"sha256"`
	HasMarker bool          `json:"has_marker,omitempty"`
	Leaks     []triage.Leak `json:"leaks,omitempty"`
}

// RuleSet is rules that many runs are judged by, encoded once. They must not be changed.
type RuleSet struct {
	Rules   []suppressions.Rule
	encoded part
}

// NewRuleSet encodes rules.
func NewRuleSet(rules []suppressions.Rule) (*RuleSet, error) {
	data, err := jsonUnlessZero(&rules)
	return &RuleSet{rules, newPart(data)}, err
}

// SaveVerdictInputs stores what a run's verdict rested on.
func (tx *Tx) SaveVerdictInputs(run triage.ID, of VerdictInputs) error {
	return saveWithRun(tx, verdictInputs, run, of)
}

// VerdictInputs returns what a run's verdict rested on.
func (tx *Tx) VerdictInputs(run triage.ID) (VerdictInputs, error) {
	stored, found, err := loadWithRun(tx, verdictInputs, run)
	if err == nil && !found {
		err = fmt.Errorf("the verdict of run %s was %w", run, ErrNotFound)
	}
	return stored, err
}

// verdictInputsWithoutRules leaves out what takes nearly all the time to read.
func (tx *Tx) verdictInputsWithoutRules(run triage.ID) (VerdictInputs, error) {
	skipping := packed[VerdictInputs]{verdictInputs.dense, func(p *packer, g *VerdictInputs) {
		verdictInputsLayoutWith(p, g, func(p *packer, _ *[]suppressions.Rule, _ *RuleSet) { p.nextShared() })
	}}
	stored, _, err := loadWithRun(tx, skipping, run)
	return stored, err
}

// EarlierRuns returns the Earlier of a run's verdict inputs.
func (tx *Tx) EarlierRuns(run triage.ID) ([]triage.ID, error) {
	stored, err := tx.verdictInputsWithoutRules(run)
	return stored.Earlier, err
}
