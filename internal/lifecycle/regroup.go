package lifecycle

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

func (t *Tracker) merge(part triage.Cluster, into triage.ID, event triage.Event) (triage.ID, error) {
	if into == 0 {
		return 0, triage.Refuse("name the cluster to merge this one into")
	}
	whole, err := t.Cluster(into)
	if err == nil {
		err = part.CanJoin(whole)
	}
	if err != nil {
		return 0, err
	}
	if err := t.join(part, whole, event); err != nil {
		return 0, err
	}
	settled := !t.tx.IsUnsettled(part.ID) && !t.tx.IsUnsettled(whole.ID)
	if err := t.recount(part.ID, whole.ID); err != nil || !settled {
		return whole.ID, err
	}
	// A merge changes no verdict, and the part's alarms lead to the whole: no log need be read again.
	return whole.ID, t.tx.MarkSettled(whole.ID)
}

// join points one cluster at another. Both must then be counted again.
func (t *Tracker) join(part, whole triage.Cluster, event triage.Event) error {
	part.MergedInto, whole.Merged = whole.ID, append(whole.Merged, part.ID)
	event.Part, event.Whole = part.ID, whole.ID
	// The whole shows the history of its parts, so the event is kept once.
	return errors.Join(t.tx.SaveCluster(t.project, &part), t.tx.SaveCluster(t.project, &whole), t.record(part.ID, event))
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
	part := triage.Cluster{SplitFrom: whole.ID}
	part.Inherit(whole)
	if part.ID, err = t.tx.NewClusterID(); err != nil {
		return 0, err
	}
	for _, variant := range moved {
		variant.Pins = append(variant.Pins, triage.Pin{Cluster: part.ID, By: decision.SplitBy})
		err = errors.Join(err, t.tx.SaveVariant(t.project, &variant))
	}
	event.Part, event.Whole, event.Detail = part.ID, whole.ID, strings.Join(sides, "; ")
	return part.ID, errors.Join(err, t.record(whole.ID, event), t.record(part.ID, event), t.recountAll([]triage.Cluster{whole, part}))
}

// choose gives the variants that a split moves, and names their line pairs or call paths.
func choose(variants []triage.Variant, decision triage.Decision) (moved []triage.Variant, sides []string, err error) {
	if decision.SplitBy != triage.ByLines && decision.SplitBy != triage.ByPath {
		return nil, nil, triage.Refuse("split_by must be lines or path, and is %.40q", decision.SplitBy)
	}
	groups := triage.GroupVariants(variants, decision.SplitBy)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(decision.Keys))) {
		at := slices.IndexFunc(groups, func(group triage.VariantGroup) bool { return group.Key == key })
		if at < 0 {
			return nil, nil, triage.Refuse("the cluster has no line pair or call path with the key %.40q: it may have been split off already", key)
		}
		sides = append(sides, strings.Join(groups[at].Sides, " and "))
	}
	if len(sides) == 0 || len(sides) == len(groups) {
		return nil, nil, triage.Refuse("choose at least one line pair or call path to split off, and leave at least one")
	}
	return slices.DeleteFunc(variants, func(v triage.Variant) bool { return !slices.Contains(decision.Keys, v.Group(decision.SplitBy)) }), sides, nil
}

func (t *Tracker) undo(cluster triage.Cluster, event triage.Event) (triage.ID, error) {
	switch {
	case cluster.MergedInto != 0:
		return cluster.ID, t.unmerge(cluster, event)
	case cluster.SplitFrom != 0:
		return t.unsplit(cluster, event)
	}
	return 0, triage.Refuse("cluster %s was neither merged into another nor split from one, so there is nothing to undo", cluster.ID)
}

func (t *Tracker) unmerge(part triage.Cluster, event triage.Event) error {
	parent, err := t.tx.Cluster(part.MergedInto)
	if err != nil {
		return err
	}
	if !slices.Contains(parent.Merged, part.ID) {
		return triage.Refuse("the split that made cluster %s was undone: split cluster %s again instead", part.ID, t.tx.Whole(part.ID))
	}
	if held, err := t.holdsReports(part); err != nil || !held {
		return errors.Join(err, triage.Refuse("no report of cluster %s is left in cluster %s: they were split off, or now have the fingerprint of another", part.ID, t.tx.Whole(part.ID)))
	}
	event.Action, event.Part, event.Whole = triage.Unmerge, part.ID, parent.ID
	parent.Merged = slices.DeleteFunc(parent.Merged, func(id triage.ID) bool { return id == part.ID })
	part.MergedInto = 0
	return errors.Join(
		t.tx.SaveCluster(t.project, &parent), t.tx.SaveCluster(t.project, &part),
		t.record(parent.ID, event), t.record(part.ID, event), t.recount(t.tx.Whole(parent.ID), part.ID))
}

// holdsReports reports whether a merged cluster would take some of the whole's reports with it, and leave some.
func (t *Tracker) holdsReports(part triage.Cluster) (bool, error) {
	whole, err := t.Cluster(part.ID)
	variants, variantsErr := t.Variants(whole)
	parts, partsErr := t.Parts(part)
	taken := 0
	for _, variant := range variants {
		home := t.tx.Home(t.project, variant.Fingerprint)
		if last := len(variant.Pins) - 1; last >= 0 {
			home = variant.Pins[last].Cluster
		}
		if slices.Contains(parts, home) {
			taken++
		}
	}
	return taken > 0 && taken < len(variants), errors.Join(err, variantsErr, partsErr)
}

// unsplit sends each variant back to where it was. The part's URL then leads to the whole.
func (t *Tracker) unsplit(part triage.Cluster, event triage.Event) (triage.ID, error) {
	whole, err := t.Cluster(part.SplitFrom)
	if err == nil && (len(part.Merged) > 0 || whole.ID == part.ID) {
		err = triage.Refuse("other clusters were merged into cluster %s since it was split off: undo those merges first", part.ID)
	}
	if err == nil {
		err = part.CanJoin(whole)
	}
	if err != nil {
		return 0, err
	}
	affected := []triage.ID{part.ID, whole.ID}
	for _, fingerprint := range part.Fingerprints {
		variants, failure := t.tx.Variants(t.project, fingerprint)
		err = errors.Join(err, failure)
		for _, variant := range variants {
			variant.Pins = slices.DeleteFunc(variant.Pins, func(pin triage.Pin) bool { return pin.Cluster == part.ID })
			err = errors.Join(err, t.tx.SaveVariant(t.project, &variant))
		}
		affected = append(affected, t.tx.ClustersOf(t.project, fingerprint)...)
	}
	part.MergedInto = whole.ID
	event.Action, event.Part, event.Whole = triage.Unsplit, part.ID, whole.ID
	return whole.ID, errors.Join(err, t.tx.SaveCluster(t.project, &part), t.record(whole.ID, event), t.record(part.ID, event), t.recount(affected...))
}

func (t *Tracker) recount(ids ...triage.ID) error {
	var clusters []triage.Cluster
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		cluster, err := t.tx.Cluster(id)
		if err != nil {
			return err
		}
		clusters = append(clusters, cluster)
	}
	return t.recountAll(clusters)
}

// recountAll files the runs of some clusters again after variants have moved among them. It reads no log.
func (t *Tracker) recountAll(clusters []triage.Cluster) error {
	work := recounting{Tracker: t, clusters: map[triage.ID]*triage.Cluster{}, holders: map[triage.ID]triage.ID{}}
	runs, fingerprints := map[triage.ID]bool{}, []string{}
	for i := range clusters {
		cluster := &clusters[i]
		for _, run := range t.tx.ClusterRuns(cluster.ID) {
			runs[run] = true
		}
		if cluster.MergedInto == 0 {
			fingerprints = append(fingerprints, cluster.Fingerprints...)
			cluster.Seen, cluster.Workings.Counts, cluster.Fingerprints = triage.Seen{}, triage.Tallies{}, []string{}
			work.clusters[cluster.ID] = cluster
		}
	}
	for _, run := range slices.Sorted(maps.Keys(runs)) {
		if err := work.refile(run); err != nil {
			return err
		}
	}
	ids := slices.Sorted(maps.Keys(work.clusters))
	var err error
	for _, id := range ids {
		err = errors.Join(err, t.finishRecount(work.clusters[id]))
		fingerprints = append(fingerprints, work.clusters[id].Fingerprints...)
	}
	for _, id := range ids {
		// Verdicts that wait to be judged again are found by cluster, and their runs have moved.
		err = errors.Join(err, t.refoldFollowers(*work.clusters[id]), t.tx.Unsettle(id))
	}
	return errors.Join(err, t.tellRules(slices.Compact(slices.Sorted(slices.Values(fingerprints)))))
}

type recounting struct {
	*Tracker
	clusters map[triage.ID]*triage.Cluster
	// holders maps a variant to its cluster.
	holders map[triage.ID]triage.ID
}

func (r recounting) refile(id triage.ID) error {
	run, err := r.tx.RunWithoutReasons(id)
	trial, trialErr := r.tx.Trial(id)
	holder := func(id triage.ID) triage.ID {
		if _, known := r.holders[id]; !known {
			variant, failure := r.tx.Variant(id)
			r.holders[id], err = r.tx.Holder(r.project, variant), errors.Join(err, failure)
		}
		return r.holders[id]
	}
	occurrences, moveErr := r.tx.MoveOccurrences(id, holder, func(cluster triage.ID) bool { return r.clusters[cluster] != nil })
	for _, part := range byCluster(occurrences) {
		cluster := r.clusters[part[0].Cluster]
		holdFingerprints(cluster, part)
		cluster.Observe(r.project, triage.Appearance{Run: run, Trial: trial, Occurrences: part})
	}
	return errors.Join(err, trialErr, moveErr)
}

func (t *Tracker) finishRecount(cluster *triage.Cluster) error {
	variants, err := t.Variants(*cluster)
	if err != nil {
		return err
	}
	if len(variants) > 0 {
		// Among equals a cluster is shown by its own variants before those merged in, so it keeps its title.
		rank := func(v triage.Variant) int {
			if pins := v.Pins; t.tx.Home(t.project, v.Fingerprint) == cluster.ID || (len(pins) > 0 && pins[len(pins)-1].Cluster == cluster.ID) {
				return 2*v.Worth + 3
			}
			return 2 * v.Worth
		}
		best := slices.MaxFunc(variants, func(a, b triage.Variant) int { return rank(a) - rank(b) })
		sample, err := t.tx.VariantSample(t.project, best.ID)
		if err = errors.Join(err, t.show(cluster, sample)); err != nil {
			return err
		}
	}
	if err := t.excuse(cluster); err != nil {
		return err
	}
	regressed, err := t.recheck(cluster)
	return errors.Join(err, t.save(cluster, regressed))
}
