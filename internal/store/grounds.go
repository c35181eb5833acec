package store

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

var (
	grounds  = newTable[storedGrounds]("grounds")         // run
	ruleSets = newTable[[]suppressions.Rule]("rule-sets") // hash of the rules
)

// Grounds is what a run's verdict rested on besides its record and its stored logs.
// With them the verdict can be worked out again.
type Grounds struct {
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
	// JudgedAt is set once the run has been judged again, after a change of its rules.
	JudgedAt time.Time `json:"judged_at,omitzero"`
}

// ReceivedLog holds what redaction took away from a log.
type ReceivedLog struct {
	SHA256    string `json:"sha256"`
	HasMarker bool   `json:"has_marker,omitempty"`
	Leaks     []Leak `json:"leaks,omitempty"`
}

// Leak is triage.Leak, with the names under which it is stored.
type Leak struct {
	What   string `json:"what"`
	Line   int    `json:"line"`
	Blocks bool   `json:"blocks,omitempty"`
}

// storedGrounds refers to its rules, because thousands of runs bring the same ones.
type storedGrounds struct {
	Grounds
	RuleSet []byte `json:"rule_set,omitempty"`
}

// SaveGrounds stores the grounds of a run's verdict.
func (tx *Tx) SaveGrounds(run triage.ID, of Grounds) error {
	stored := storedGrounds{Grounds: of}
	if len(of.Rules) > 0 {
		text, err := json.Marshal(of.Rules)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(text)
		if stored.RuleSet = sum[:]; ruleSets.in(tx).Get(stored.RuleSet) == nil {
			if err := ruleSets.put(tx, stored.RuleSet, of.Rules); err != nil {
				return err
			}
		}
	}
	return grounds.put(tx, idKey(run), stored)
}

// Grounds returns the grounds of a run's verdict.
func (tx *Tx) Grounds(run triage.ID) (Grounds, error) {
	stored, err := grounds.get(tx, idKey(run), "the verdict of run "+run.String())
	if err == nil && stored.RuleSet != nil {
		stored.Rules, err = ruleSets.get(tx, stored.RuleSet, "the rule set of run "+run.String())
	}
	return stored.Grounds, err
}
