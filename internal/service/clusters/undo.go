package clusters

import (
	"errors"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// undo takes back the merge or the split of each cluster, and returns those to look at next. Merges go first,
// since they can stand in a split's way. A whole is read, saved and counted once for each of the two.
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
		f.members[member.ID], ids = &member, append(ids[1:], member.Merged...)
	}
	variants, err := t.Variants(*f.members[root])
	for _, variant := range variants {
		original := t.tx.OriginalCluster(t.project, variant.Fingerprint)
		if last := len(variant.Pins) - 1; last >= 0 {
			original = variant.Pins[last].Cluster
		}
		f.own[original]++
	}
	f.held[root] = len(variants)
	return err
}

// variantsUnder counts the variants that a member would take with it.
func (f family) variantsUnder(id triage.ID) int {
	count := f.own[id]
	for _, part := range f.members[id].Merged {
		count += f.variantsUnder(part)
	}
	return count
}

func (t *Tracker) unmerge(ids []triage.ID, event triage.Event) error {
	if len(ids) == 0 {
		return nil
	}
	f := family{members: map[triage.ID]*triage.Cluster{}, own: map[triage.ID]int{}, held: map[triage.ID]int{}}
	parents := map[triage.ID]bool{}
	var losers []triage.ID
	for _, id := range ids {
		root := t.tx.MergeRoot(id)
		if err := t.readFamily(f, root); err != nil {
			return err
		}
		part := f.members[id]
		if part == nil {
			return refusal.Invalid.Errorf("the split that made cluster %s was undone: split cluster %s again instead", id, root)
		}
		taken := f.variantsUnder(id)
		if taken == 0 || taken >= f.held[root] {
			return refusal.Invalid.Errorf("no report of cluster %s is left in cluster %s: they were split off, or now have the fingerprint of another", id, root)
		}
		f.held[root], f.held[id] = f.held[root]-taken, taken
		parent := f.members[part.MergedInto]
		parent.Merged = slices.DeleteFunc(parent.Merged, func(other triage.ID) bool { return other == id })
		part.MergedInto, parents[parent.ID], losers = 0, true, append(losers, root)
		event.Action, event.Part, event.Whole = triage.Unmerge, id, parent.ID
		if err := errors.Join(t.put(part), t.record(parent.ID, event), t.record(id, event)); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(parents)) {
		if err := t.put(f.members[id]); err != nil {
			return err
		}
	}
	return t.regroup(losers, ids)
}

// unsplit sends each variant back to where it was, and returns the wholes. A part's URL then leads to its whole.
func (t *Tracker) unsplit(ids []triage.ID, event triage.Event) ([]triage.ID, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	wholes := map[triage.ID]triage.Cluster{}
	var fingerprints []string
	for _, id := range ids {
		part, err := t.tx.Cluster(id)
		root := t.tx.MergeRoot(part.SplitFrom)
		if _, known := wholes[root]; err == nil && !known {
			wholes[root], err = t.unresolved(root)
		}
		if err == nil && (len(part.Merged) > 0 || root == id) {
			err = refusal.Invalid.Errorf("other clusters were merged into cluster %s since it was split off: undo those merges first", id)
		}
		if err == nil {
			err = part.CanJoin(wholes[root])
		}
		if err != nil {
			return nil, err
		}
		part.MergedInto, fingerprints = root, append(fingerprints, part.Fingerprints...)
		event.Action, event.Part, event.Whole = triage.Unsplit, id, root
		if err := errors.Join(t.put(&part), t.record(root, event), t.record(id, event)); err != nil {
			return nil, err
		}
	}
	var roots []triage.ID
	for id := range wholes {
		roots = append(roots, t.tx.MergeRoot(id))
	}
	gainers, err := t.unpin(fingerprints, ids)
	return roots, errors.Join(err, t.regroup(ids, append(gainers, roots...)))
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
