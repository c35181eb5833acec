package clusters

import (
	"errors"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// undo takes back the merge or the split of each cluster, and returns those to look at next. Merges go first,
// since they can stand in a split's way. A whole is counted once for each of the two.
func (t *Tracker) undo(ids []triage.ID, event triage.Event) ([]triage.ID, error) {
	var merged, split []triage.ID
	for _, id := range ids {
		cluster, err := t.unresolved(id)
		switch {
		case err != nil:
			return nil, err
		case cluster.MergedInto != 0:
			merged = append(merged, id)
		case cluster.SplitFrom != 0:
			split = append(split, id)
		default:
			return nil, refusal.Invalid.Errorf("cluster %s was neither merged into another nor split from one, so there is nothing to undo", id)
		}
	}
	if err := t.unmerge(merged, event); err != nil {
		return nil, err
	}
	wholes, err := t.unsplit(split, event)
	return slices.Compact(slices.Sorted(slices.Values(append(merged, wholes...)))), err
}

// family holds merged clusters in memory while parts are taken out of them.
type family struct {
	members map[triage.ID]*triage.Cluster
	// own counts the variants that each member brought, and held those in each cluster that is merged into none.
	own, held map[triage.ID]int
}

// readFamily adds a cluster with all that were merged into it, unless it is known.
func (t *Tracker) readFamily(f family, root triage.ID) error {
	if f.members[root] != nil {
		return nil
	}
	for ids := []triage.ID{root}; len(ids) > 0; {
		member, err := t.tx.Cluster(ids[0])
		if err != nil {
			return err
		}
		f.members[member.ID], ids = &member, append(ids[1:], member.Parts()...)
	}
	variants, err := t.Variants(*f.members[root])
	for _, variant := range variants {
		f.own[t.tx.HomeOfVariant(t.project, variant)]++
	}
	f.held[root] = len(variants)
	return err
}

// under lists a member with all that it would take with it.
func (f family) under(id triage.ID) []triage.ID {
	ids := []triage.ID{id}
	for _, part := range f.members[id].Parts() {
		// One that has left is still listed until its whole is saved.
		if f.members[part].MergedInto == id {
			ids = append(ids, f.under(part)...)
		}
	}
	return ids
}

func (t *Tracker) unmerge(ids []triage.ID, event triage.Event) error {
	if len(ids) == 0 {
		return nil
	}
	f := family{members: map[triage.ID]*triage.Cluster{}, own: map[triage.ID]int{}, held: map[triage.ID]int{}}
	// leaving holds, for each member, those that it loses.
	leaving, wholes := map[triage.ID]map[triage.ID]bool{}, map[triage.ID]triage.Cluster{}
	for _, id := range ids {
		root := t.tx.MergeRoot(id)
		if err := t.readFamily(f, root); err != nil {
			return err
		}
		part := f.members[id]
		if slices.Contains(f.members[part.MergedInto].Workings.Rejoined, id) {
			return refusal.Invalid.Errorf("the split that made cluster %s was undone: split cluster %s again instead", id, root)
		}
		members, taken := f.under(id), 0
		for _, member := range members {
			taken += f.own[member]
		}
		if taken == 0 || taken >= f.held[root] {
			return refusal.Invalid.Errorf("no report of cluster %s is left in cluster %s: they were split off, or now have the fingerprint of another", id, root)
		}
		f.held[root], f.held[id], wholes[id] = f.held[root]-taken, taken, *f.members[root]
		for above := part.MergedInto; above != 0; above = f.members[above].MergedInto {
			if leaving[above] == nil {
				leaving[above] = map[triage.ID]bool{}
			}
			for _, member := range members {
				leaving[above][member] = true
			}
		}
		event.Action, event.Part, event.Whole, part.MergedInto = triage.Unmerge, id, part.MergedInto, 0
		if err := errors.Join(t.put(part), t.record(event.Whole, event, id)); err != nil {
			return err
		}
	}
	var losers []triage.ID
	for _, id := range slices.Sorted(maps.Keys(leaving)) {
		f.members[id].Release(leaving[id])
		if err := t.put(f.members[id]); err != nil {
			return err
		}
	}
	for _, id := range ids {
		if err := t.handOver(wholes[id], id); err != nil {
			return err
		}
		losers = append(losers, wholes[id].ID)
	}
	return t.regroup(losers, ids)
}

// unsplit sends each variant back to where it was, and returns the wholes. A part's URL then leads to its whole.
func (t *Tracker) unsplit(ids []triage.ID, event triage.Event) ([]triage.ID, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var fingerprints []string
	var roots []triage.ID
	for _, id := range ids {
		part, err := t.tx.Cluster(id)
		whole, wholeErr := t.Cluster(part.SplitFrom)
		if err = errors.Join(err, wholeErr); err == nil && (len(part.Merged) > 0 || whole.ID == id) {
			err = refusal.Invalid.Errorf("other clusters were merged into cluster %s since it was split off: undo those merges first", id)
		}
		if part.Fix != nil {
			// A half that has regressed reopens the whole, and so closes nothing.
			whole.Rejoin(part)
		}
		if err == nil {
			err = part.CanJoin(whole)
		}
		if err != nil {
			return nil, err
		}
		fingerprints, roots = append(fingerprints, part.Fingerprints...), append(roots, whole.ID)
		event.Action, event.Part, event.Whole = triage.Unsplit, id, part.SplitFrom
		if err := errors.Join(t.rejoin(part), t.record(part.SplitFrom, event, id)); err != nil {
			return nil, err
		}
	}
	for i, id := range roots {
		roots[i] = t.tx.MergeRoot(id)
	}
	gainers, err := t.unpin(fingerprints, ids)
	return roots, errors.Join(err, t.regroup(ids, append(gainers, roots...)))
}

// rejoin points a part at the cluster that it was split from, which may have been merged into others since.
func (t *Tracker) rejoin(part triage.Cluster) error {
	part.MergedInto = part.SplitFrom
	err := t.put(&part)
	for above := part.SplitFrom; above != 0 && err == nil; {
		var whole triage.Cluster
		if whole, err = t.tx.Cluster(above); err != nil {
			break
		}
		if above == part.SplitFrom {
			whole.Workings.Rejoined = slices.Sorted(slices.Values(append(whole.Workings.Rejoined, part.ID)))
		}
		whole.Rejoin(part)
		above, err = whole.MergedInto, t.put(&whole)
	}
	return err
}

// unpin takes the pins of parts off the fingerprints' variants, and returns the clusters that may now hold those.
func (t *Tracker) unpin(fingerprints []string, parts []triage.ID) (gainers []triage.ID, err error) {
	for _, fingerprint := range slices.Compact(slices.Sorted(slices.Values(fingerprints))) {
		variants, failure := t.tx.Variants(t.project, fingerprint)
		err = errors.Join(err, failure)
		for _, variant := range variants {
			variant.Pins = slices.DeleteFunc(variant.Pins, func(pin triage.Pin) bool { return slices.Contains(parts, pin.Cluster) })
			err = errors.Join(err, t.tx.SaveVariant(t.project, &variant))
		}
		gainers = append(gainers, t.tx.ClustersOf(t.project, fingerprint)...)
	}
	return gainers, err
}
