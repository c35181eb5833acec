package registry

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Rename has each rule name the fingerprints that its clusters have after a reindex.
func (r *Registry) Rename(result *triage.Reindexing) error {
	entries, err := r.tx.AllRules(r.project, false)
	for _, entry := range entries {
		carried, withheld := result.Renames.Translate(entry.Fingerprints)
		usage, failure := r.tx.RuleUsage(r.project, entry.ID)
		drift := withheld
		for _, old := range usage.Drift {
			if drift = append(drift, result.Renames[old]...); result.Renames[old] == nil {
				drift = append(drift, old)
			}
		}
		usage.Drift = slices.Compact(slices.Sorted(slices.Values(drift)))
		var variables []string
		for _, variable := range usage.DriftVariables {
			name, old := suppressions.CutVariable(variable)
			now, _ := result.Renames.Translate([]string{old})
			for _, fingerprint := range now {
				variables = addNew(variables, suppressions.VariableIn(name, fingerprint))
			}
		}
		usage.DriftVariables = variables
		err = errors.Join(err, failure, r.tx.SaveRuleUsage(r.project, entry.ID, usage))
		if len(withheld) > 0 {
			result.RulesToWiden = append(result.RulesToWiden, entry.ID)
		}
		if slices.Equal(carried, entry.Fingerprints) {
			continue
		}
		entry.Rule, result.Rules = entry.WithFingerprints(carried, result.Renames), append(result.Rules, entry.ID)
		entry.Record(suppressions.Event{
			Action: suppressions.Approve, By: "racedesk", At: r.Terms.Now, Detail: "for " + strings.Join(carried, ", "),
			Why: "a reindex gave the same conflicts new fingerprints",
		})
		err = errors.Join(err, r.save(&entry, withheld))
	}
	return err
}
