package clusters

import (
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// merge saves and counts the whole once, however many parts it gains.
func (t *Tracker) merge(ids []triage.ID, into triage.ID, event triage.Event) (triage.ID, error) {
	if into == 0 {
		return 0, refusal.Invalid.Errorf("name the cluster to merge this one into")
	}
	whole, err := t.Cluster(into)
	if err != nil {
		return 0, err
	}
	upToDate := !t.tx.IsReevaluationQueued(whole.ID)
	var parts []triage.Cluster
	for _, id := range ids {
		part, err := t.Cluster(id)
		if err == nil {
			err = part.CanJoin(whole)
		}
		if err != nil {
			return 0, err
		}
		parts, upToDate = append(parts, part), upToDate && !t.tx.IsReevaluationQueued(part.ID)
	}
	if err := errors.Join(t.join(parts, &whole, event), t.put(&whole)); err != nil {
		return 0, err
	}
	if err := t.regroup(whole.Merged[len(whole.Merged)-len(parts):], []triage.ID{whole.ID}); err != nil || !upToDate {
		return whole.ID, err
	}
	// A merge changes no verdict, and the part's expiries lead to the whole: no log need be read again.
	return whole.ID, t.tx.CancelReevaluation(whole.ID)
}

// join points clusters at another, which the caller must save. All must then be counted again.
func (t *Tracker) join(parts []triage.Cluster, whole *triage.Cluster, event triage.Event) (err error) {
	whole.Absorb(parts, t.tx.LastRunID())
	for _, part := range parts {
		part.MergedInto, event.Part, event.Whole = whole.ID, part.ID, whole.ID
		err = errors.Join(err, t.put(&part), t.record(part.ID, event, whole.ID))
	}
	return errors.Join(err, t.own(whole))
}

func (t *Tracker) split(whole triage.Cluster, decision triage.Decision, event triage.Event) (triage.ID, error) {
	variants, err := t.Variants(whole)
	if err != nil {
		return 0, err
	}
	moved, sides, err := choose(slices.Clone(variants), decision)
	if err != nil {
		return 0, err
	}
	if next, err := t.splitAlongMerges(whole, variants, moved, event); next != 0 || err != nil {
		return next, err
	}
	regressed := false
	if fix := whole.Fix; fix != nil && !fix.Holds() {
		regressed, err = t.reported(fix.Regression.Run, moved)
	}
	id, idErr := t.tx.NewClusterID()
	if err := errors.Join(err, idErr); err != nil {
		return 0, err
	}
	part := whole.SplitOff(id, regressed)
	for _, variant := range moved {
		variant.Pins = append(variant.Pins, triage.Pin{Cluster: part.ID, By: decision.SplitBy})
		err = errors.Join(err, t.tx.SaveVariant(t.project, &variant))
	}
	event.Part, event.Whole, event.Detail = part.ID, whole.ID, strings.Join(sides, "; ")
	return part.ID, errors.Join(err, t.put(&part), t.record(whole.ID, event, part.ID), t.regroup([]triage.ID{whole.ID}, []triage.ID{part.ID}))
}

// splitAlongMerges undoes merges in place of a split that would only part what they joined, so that each race
// has its own URL, owners and notes again. It gives the cluster of the moved variants, and 0 for any other split.
func (t *Tracker) splitAlongMerges(whole triage.Cluster, variants, moved []triage.Variant, event triage.Event) (triage.ID, error) {
	chosen := map[triage.ID]bool{}
	for _, variant := range moved {
		chosen[variant.ID] = true
	}
	// moves says of each member with variants of its own whether they are the chosen ones.
	moves := map[triage.ID]bool{}
	for _, variant := range variants {
		home := t.tx.HomeOfVariant(t.project, variant)
		if others, known := moves[home]; known && others != chosen[variant.ID] {
			return 0, nil
		}
		moves[home] = chosen[variant.ID]
	}
	var cut, staying []triage.ID
	for members := []triage.Cluster{whole}; len(members) > 0; members = members[1:] {
		parent := members[0].ID
		for _, id := range members[0].Merged {
			member, err := t.tx.Cluster(id)
			if err != nil {
				return 0, err
			}
			if _, known := moves[id]; !known {
				moves[id] = moves[parent]
			}
			if members = append(members, member); moves[id] != moves[parent] {
				if cut = append(cut, id); moves[id] == moves[whole.ID] {
					staying = append(staying, id)
				}
			}
		}
	}
	err := t.unmerge(cut, event)
	if err == nil && len(staying) > 0 {
		// They came in with a member that leaves.
		_, err = t.merge(staying, whole.ID, triage.Event{Action: triage.Merge, By: event.By})
	}
	return t.tx.ClusterOfVariant(t.project, moved[0]), err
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
