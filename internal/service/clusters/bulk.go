package clusters

import (
	"slices"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// These bound how long one decision keeps uploads waiting.
const (
	maxBulk = 1000
	// maxWalked is how many visits to commits it may take to hold a fix against the clusters' reports.
	maxWalked = 3_000_000
)

// ApplyAll carries out one decision for many clusters, and returns those to look at next. A merge that names
// no cluster goes into the oldest. After an error the transaction must be undone.
func (t *Tracker) ApplyAll(ids []triage.ID, decision triage.Decision, by string) ([]triage.ID, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	switch {
	case len(ids) == 0 || len(ids) > maxBulk:
		return nil, refusal.Invalid.Errorf("choose from 1 to %d clusters", maxBulk)
	case decision.Action == triage.Split:
		return nil, refusal.Invalid.Errorf("split one cluster at a time")
	case decision.Action == triage.Undo:
		if err := t.admit(&decision); err != nil {
			return nil, err
		}
		return t.undo(ids, triage.Event{By: by, Note: decision.Note})
	}
	// Whoever chose the clusters saw them in a list, which holds none that was merged.
	decision.AsSeen = true
	if decision.Action == triage.Merge {
		return t.mergeAll(ids, decision, by)
	}
	var changed []triage.ID
	for done, id := range ids {
		if t.history.walked > maxWalked {
			return nil, refusal.Invalid.Errorf("these clusters were reported from too many commits to hold them all against the fix at once: choose at most %d", done)
		}
		cluster, err := t.Apply(id, decision, by)
		if err != nil {
			return nil, err
		}
		changed = append(slices.DeleteFunc(changed, func(other triage.ID) bool { return other == cluster.ID }), cluster.ID)
	}
	return changed, nil
}

func (t *Tracker) mergeAll(ids []triage.ID, decision triage.Decision, by string) ([]triage.ID, error) {
	if decision.Into == 0 && len(ids) == 1 {
		return nil, refusal.Invalid.Errorf("choose at least two clusters to merge")
	}
	if decision.Into == 0 {
		decision.Into = ids[0]
	}
	for _, id := range ids {
		if err := t.stillAsSeen(id, decision); err != nil {
			return nil, err
		}
	}
	ids = slices.DeleteFunc(ids, func(id triage.ID) bool { return id == decision.Into })
	if err := t.admit(&decision); err != nil || len(ids) == 0 {
		return nil, err
	}
	whole, err := t.merge(ids, decision.Into, triage.Event{Action: triage.Merge, By: by, Note: decision.Note})
	return []triage.ID{whole}, err
}
