package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	occurrences   = newPacked("occurrences", occurrencesLayout)
	runsByCluster = newScatteredDense("runs-by-cluster") // cluster, run
)

func clustersIn(all []triage.Occurrence) map[triage.ID]bool {
	set := map[triage.ID]bool{}
	for _, occurrence := range all {
		set[occurrence.Cluster] = true
	}
	return set
}

// listRun moves a run from the clusters that it was listed under to those that it now has.
func (tx *Tx) listRun(run triage.ID, had, has map[triage.ID]bool) (err error) {
	for cluster := range had {
		if !has[cluster] {
			err = errors.Join(err, runsByCluster.remove(tx, idKey(cluster).id(run)))
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(has)) {
		if !had[cluster] {
			err = errors.Join(err, runsByCluster.mark(tx, idKey(cluster).id(run)))
		}
	}
	return err
}

// SaveOccurrences stores what a run reported, one for each variant in the order of its logs, in place of what it had.
func (tx *Tx) SaveOccurrences(run triage.ID, all []triage.Occurrence) error {
	old, err := tx.VariantOccurrences(run)
	err = errors.Join(err, tx.listRun(run, clustersIn(old), clustersIn(all)))
	if len(all) == 0 {
		return errors.Join(err, occurrences.drop(tx, run))
	}
	return errors.Join(err, occurrences.save(tx, run, all))
}

// skimOccurrences reads the texts of only one cluster's occurrences, since that takes most of the time.
// It also returns the shared values that hold them all.
func (tx *Tx) skimOccurrences(run, cluster triage.ID) (all []triage.Occurrence, shared []triage.ID, err error) {
	all, _, err = packed[[]triage.Occurrence]{occurrences.dense, func(p *packer, all *[]triage.Occurrence) {
		shared = p.shared
		occurrencesLayoutWith(p, all, func(o *triage.Occurrence, text *string) {
			if o.Run = run; o.Cluster == cluster {
				p.sharedText(text)
			} else {
				p.nextShared()
			}
		})
	}}.load(tx, run)
	return all, shared, err
}

// MoveOccurrences files each occurrence of a run under the cluster that holds its variant.
func (tx *Tx) MoveOccurrences(run triage.ID, holder func(variant triage.ID) (triage.ID, error)) error {
	all, shared, err := tx.skimOccurrences(run, 0)
	had, moved := clustersIn(all), false
	for i, o := range all {
		if all[i].Cluster, err = holder(o.Variant); err != nil {
			return err
		}
		moved = moved || all[i].Cluster != o.Cluster
	}
	if !moved {
		return err
	}
	has, body := clustersIn(all), packer{shared: shared}
	occurrencesLayoutWith(&body, &all, func(*triage.Occurrence, *string) {})
	return errors.Join(occurrences.put(tx, idKey(run), body.stored()), tx.listRun(run, had, has))
}

// OccurrencesOf returns those of VariantOccurrences that are filed under a cluster.
func (tx *Tx) OccurrencesOf(run, cluster triage.ID) ([]triage.Occurrence, error) {
	all, _, err := tx.skimOccurrences(run, cluster)
	return slices.DeleteFunc(all, func(o triage.Occurrence) bool { return o.Cluster != cluster }), err
}

// VariantOccurrences returns what SaveOccurrences was given.
func (tx *Tx) VariantOccurrences(run triage.ID) ([]triage.Occurrence, error) {
	all, _, err := occurrences.load(tx, run)
	for i := range all {
		all[i].Run = run
	}
	return all, err
}

// RunOccurrences returns what a run reported, one for each fingerprint of each cluster, in the order of its logs.
func (tx *Tx) RunOccurrences(run triage.ID) ([]triage.Occurrence, error) {
	type part struct {
		cluster     triage.ID
		fingerprint string
	}
	byVariant, err := tx.VariantOccurrences(run)
	all, index := []triage.Occurrence{}, map[part]int{}
	for _, next := range byVariant {
		if i, seen := index[part{next.Cluster, next.Fingerprint}]; seen {
			all[i].Count, all[i].First = all[i].Count+next.Count, all[i].First || next.First
			continue
		}
		index[part{next.Cluster, next.Fingerprint}] = len(all)
		all = append(all, next)
	}
	return all, err
}

// ClusterRunsAfter returns up to limit of the runs that reported a cluster and came after one, oldest first.
func (tx *Tx) ClusterRunsAfter(cluster, after triage.ID, limit int) []triage.ID {
	return runsByCluster.idsAfter(tx, idKey(cluster), after, limit)
}

// ClusterOccurrences lists one occurrence for each run that reported a cluster, newest first.
func (tx *Tx) ClusterOccurrences(cluster triage.Cluster, page Page) (List[triage.Occurrence], error) {
	return listing[triage.Occurrence]{
		index: runsByCluster, prefix: idKey(cluster.ID), total: cluster.Occurrences,
		load: func(k, _ []byte) (triage.Occurrence, error) { return tx.occurrenceIn(lastID(k), cluster.ID) },
	}.page(tx, page)
}

// occurrenceIn gives a run's first occurrence of a cluster, with the count of them all.
func (tx *Tx) occurrenceIn(run, cluster triage.ID) (first triage.Occurrence, err error) {
	all, err := tx.OccurrencesOf(run, cluster)
	for _, occurrence := range all {
		if first.Run == 0 {
			first = occurrence
		} else {
			first.Count += occurrence.Count
		}
	}
	if err == nil && first.Run == 0 {
		err = fmt.Errorf("run %s is listed under cluster %s, but has no occurrence of it", run, cluster)
	}
	return first, err
}
