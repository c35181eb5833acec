package store

import (
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// ownerTallies counts owners whose names differ only in case as one, under the commonest spelling.
func (tx *Tx) ownerTallies(project triage.Project, dimension dimension) map[string]int {
	counts, spellings := map[string]int{}, map[string]string{}
	for _, owner := range ranked(tx.tallies(project, dimension, "")) {
		folded := strings.ToLower(owner.Name)
		if _, known := spellings[folded]; !known {
			spellings[folded] = owner.Name
		}
		counts[spellings[folded]] += owner.Count
	}
	return counts
}
