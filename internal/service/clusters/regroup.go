package clusters

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// merge saves and counts the whole once, however many parts it gains.
func (t *Tracker) merge(parts []triage.ID, into triage.ID, event triage.Event) (triage.ID, error) {
	if into == 0 {
		return 0, refusal.Invalid.Errorf("name the cluster to merge this one into")
	}
	whole, err := t.Cluster(into)
	if err != nil {
		return 0, err
	}
	upToDate, had := !t.tx.IsReevaluationQueued(whole.ID), len(whole.Merged)
	for _, id := range parts {
		part, err := t.Cluster(id)
		if err == nil {
			err = part.CanJoin(whole)
		}
		if err == nil {
			upToDate, err = upToDate && !t.tx.IsReevaluationQueued(part.ID), t.join(part, &whole, event)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := t.put(&whole); err != nil {
		return 0, err
	}
	if err := t.regroup(whole.Merged[had:], []triage.ID{whole.ID}); err != nil || !upToDate {
		return whole.ID, err
	}
	// A merge changes no verdict, and the part's expiries lead to the whole: no log need be read again.
	return whole.ID, t.tx.CancelReevaluation(whole.ID)
}

// join points one cluster at another, which the caller must save. Both must then be counted again.
func (t *Tracker) join(part triage.Cluster, whole *triage.Cluster, event triage.Event) error {
	part.MergedInto, whole.Merged = whole.ID, append(whole.Merged, part.ID)
	event.Part, event.Whole = part.ID, whole.ID
	// The whole shows the history of its parts, so the event is kept once.
	return errors.Join(t.put(&part), t.record(part.ID, event))
}

func (t *Tracker) split(whole triage.Cluster, decision triage.Decision, event triage.Event) (triage.ID, error) {
	variants, err := t.Variants(whole)
	if err != nil {
		return 0, err
	}
	moved, sides, err := choose(variants, decision)
	if err != nil {
		return 0, err
	}
	// It shows the counts of the whole until it has its own.
	part := triage.Cluster{SplitFrom: whole.ID, Seen: whole.Seen}
	part.Inherit(whole)
	if part.ID, err = t.tx.NewClusterID(); err != nil {
		return 0, err
	}
	for _, variant := range moved {
		variant.Pins = append(variant.Pins, triage.Pin{Cluster: part.ID, By: decision.SplitBy})
		err = errors.Join(err, t.tx.SaveVariant(t.project, &variant))
	}
	event.Part, event.Whole, event.Detail = part.ID, whole.ID, strings.Join(sides, "; ")
	return part.ID, errors.Join(err, t.put(&part), t.record(whole.ID, event), t.record(part.ID, event),
		t.regroup([]triage.ID{whole.ID}, []triage.ID{part.ID}))
}

// choose gives the variants that a split moves, and names their line pairs or call paths.
func choose(variants []triage.Variant, decision triage.Decision) (moved []triage.Variant, sides []string, err error) {
	if decision.SplitBy != triage.ByLines && decision.SplitBy != triage.ByPath {
		return nil, nil, refusal.Invalid.Errorf("split_by must be lines or path, and is %.40q", decision.SplitBy)
	}
	groups, chosen := map[string]triage.VariantGroup{}, map[string]bool{}
	for _, group := range triage.GroupVariants(variants, decision.SplitBy) {
		groups[group.Key] = group
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(decision.Keys))) {
		group, known := groups[key]
		if !known {
			return nil, nil, refusal.Invalid.Errorf("the cluster has no line pair or call path with the key %.40q: it may have been split off already", key)
		}
		sides, chosen[key] = append(sides, strings.Join(group.Sides, " and ")), true
	}
	if len(sides) == 0 || len(sides) == len(groups) {
		return nil, nil, refusal.Invalid.Errorf("choose at least one line pair or call path to split off, and leave at least one")
	}
	return slices.DeleteFunc(variants, func(v triage.Variant) bool { return !chosen[v.Group(decision.SplitBy)] }), sides, nil
}
