package triage

import (
	"maps"
	"slices"
)

// Renames maps each fingerprint to those that its conflicts have now, in order of appearance.
// One that stayed the same maps to itself.
type Renames map[string][]string

// Add notes that a conflict which had one fingerprint now has another.
func (r Renames) Add(old, now string) {
	if !slices.Contains(r[old], now) {
		r[old] = append(r[old], now)
	}
}

// Changed leaves out the fingerprints that stayed as they were.
func (r Renames) Changed() Renames {
	changed := maps.Clone(r)
	maps.DeleteFunc(changed, func(old string, now []string) bool { return slices.Equal(now, []string{old}) })
	return changed
}

// Translate gives the new values of the fingerprints that a rule was approved for. One that now also stands for conflicts
// which the rule was never approved for is withheld, since to rebuild an index must not excuse a race.
func (r Renames) Translate(approved []string) (carried, withheld []string) {
	isApproved, wider, listed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, old := range approved {
		isApproved[old] = true
		for _, fingerprint := range r[old] {
			wider[fingerprint] = false
		}
	}
	for old, now := range r {
		for _, fingerprint := range now {
			if _, asked := wider[fingerprint]; asked && old != fingerprint && !isApproved[old] {
				wider[fingerprint] = true
			}
		}
	}
	for _, old := range approved {
		now, known := r[old]
		if !known {
			now = []string{old}
		}
		for _, fingerprint := range now {
			if wider[fingerprint] && fingerprint != old {
				// The old one stays, because a pattern rule with no fingerprint hides all that it matches.
				withheld, fingerprint = append(withheld, fingerprint), old
			}
			if !listed[fingerprint] {
				carried, listed[fingerprint] = append(carried, fingerprint), true
			}
		}
	}
	return carried, withheld
}

// Reindexing is what a rebuild of a project's clusters did.
type Reindexing struct {
	// Runs counts those that were read again, and Changed those of them that are now filed otherwise.
	Runs    int `json:"runs"`
	Changed int `json:"changed_runs"`
	// Unreadable runs stay filed as they were.
	Unreadable []ID    `json:"unreadable_runs,omitempty"`
	Renames    Renames `json:"fingerprints"`
	// Created clusters are for conflicts that no longer share a fingerprint, and Merged ones now share one.
	Created []ID `json:"created_clusters,omitempty"`
	Merged  []ID `json:"merged_clusters,omitempty"`
	// Rules now name the new fingerprints. RulesToWiden would have come to excuse more than they did.
	Rules        []string `json:"updated_rules,omitempty"`
	RulesToWiden []string `json:"rules_to_widen,omitempty"`
}
