package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	occurrences   = newPacked("occurrences", occurrencesLayout)
	runsByCluster = newScatteredDense("runs-by-cluster") // cluster, run
)

func occurrenceEntries(run triage.ID, all []triage.Occurrence) (entries []runEntry) {
	seen := map[triage.ID]bool{}
	for _, occurrence := range all {
		if !seen[occurrence.Cluster] {
			seen[occurrence.Cluster] = true
			entries = append(entries, runEntry{index: runsByCluster, key: idKey(occurrence.Cluster).id(run)})
		}
	}
	return entries
}

// SaveOccurrences stores what a run reported, one for each variant in the order of its logs, in place of what it had.
func (tx *Tx) SaveOccurrences(run triage.ID, all []triage.Occurrence) error {
	old, err := tx.VariantOccurrences(run)
	err = errors.Join(err, tx.indexRun(occurrenceEntries(run, old), occurrenceEntries(run, all)))
	if len(all) == 0 {
		return errors.Join(err, occurrences.drop(tx, run))
	}
	return errors.Join(err, occurrences.save(tx, run, all))
}

// MoveOccurrences files each occurrence of a run under the cluster that holds its variant, and returns those
// that are then in a wanted cluster. A merge does this for every run, so it leaves the shared values alone.
func (tx *Tx) MoveOccurrences(run triage.ID, holder func(variant triage.ID) triage.ID, wanted func(cluster triage.ID) bool) ([]triage.Occurrence, error) {
	var body packer
	reading := packed[[]triage.Occurrence]{occurrences.dense, func(p *packer, all *[]triage.Occurrence) {
		body.shared = p.shared
		occurrencesLayoutWith(p, all, func(o *triage.Occurrence, text *string) {
			if p.err == nil && wanted(holder(o.Variant)) {
				p.sharedText(text)
			} else {
				p.nextShared()
			}
		})
	}}
	all, _, err := reading.load(tx, run)
	had, moved := occurrenceEntries(run, all), false
	for i, o := range all {
		all[i].Run, all[i].Cluster = run, holder(o.Variant)
		moved = moved || all[i].Cluster != o.Cluster
	}
	if moved {
		occurrencesLayoutWith(&body, new(all), func(*triage.Occurrence, *string) {})
		err = errors.Join(occurrences.put(tx, idKey(run), body.stored()), tx.indexRun(had, occurrenceEntries(run, all)))
	}
	return slices.DeleteFunc(all, func(o triage.Occurrence) bool { return !wanted(o.Cluster) }), err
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

// ClusterRuns returns every run that reported a cluster, oldest first.
func (tx *Tx) ClusterRuns(cluster triage.ID) []triage.ID {
	return runsByCluster.ids(tx, idKey(cluster))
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
	all, err := tx.VariantOccurrences(run)
	for _, occurrence := range all {
		if first.Run == 0 && occurrence.Cluster == cluster {
			first = occurrence
		} else if occurrence.Cluster == cluster {
			first.Count += occurrence.Count
		}
	}
	if err == nil && first.Run == 0 {
		err = fmt.Errorf("run %s is listed under cluster %s, but has no occurrence of it", run, cluster)
	}
	return first, err
}
