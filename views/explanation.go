package views

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// splitAccount parts what holds of a race from what one change did, since a cluster outlasts the change.
func splitAccount(conflict parsers.Conflict) (standing triage.Account, edits []triage.Sentence) {
	if conflict.Explanation == nil {
		return triage.AccountOf(conflict), nil
	}
	facts := *conflict.Explanation
	edits = triage.AccountOf(parsers.Conflict{Explanation: &parsers.Explanation{Edits: facts.Edits}}).Details
	facts.Edits, conflict.Explanation = nil, &facts
	return triage.AccountOf(conflict), edits
}
