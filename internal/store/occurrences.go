package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	occurrences   = newBucket("occurrences")     // run, position in the run -> packed occurrence
	runsByCluster = newBucket("runs-by-cluster") // cluster, run -> its conflicts in the run, position of the first
)

// SaveOccurrences stores what a run reported, one for each variant in the order of its logs, in place of what it had.
func (tx *Tx) SaveOccurrences(run triage.ID, all []triage.Occurrence) error {
	old, err := tx.VariantOccurrences(run)
	for i, occurrence := range old {
		err = errors.Join(err,
			occurrences.in(tx).Delete(idKey(run).id(triage.ID(i))),
			runsByCluster.in(tx).Delete(idKey(occurrence.Cluster).id(run)))
	}
	counts := map[triage.ID]int{}
	for _, occurrence := range all {
		counts[occurrence.Cluster] += occurrence.Count
	}
	for i, occurrence := range all {
		err = errors.Join(err, occurrences.in(tx).Put(idKey(run).id(triage.ID(i)), packOccurrence(occurrence)))
		if count, earliest := counts[occurrence.Cluster]; earliest {
			value := key(binary.AppendUvarint(nil, uint64(count))).id(triage.ID(i))
			err = errors.Join(err, runsByCluster.in(tx).Put(idKey(occurrence.Cluster).id(run), value))
			delete(counts, occurrence.Cluster)
		}
	}
	return err
}

// VariantOccurrences returns what SaveOccurrences was given.
func (tx *Tx) VariantOccurrences(run triage.ID) ([]triage.Occurrence, error) {
	var all []triage.Occurrence
	for _, packed := range occurrences.backwards(tx, idKey(run), nil) {
		occurrence, err := unpackOccurrence(run, packed)
		if err != nil {
			return nil, err
		}
		all = append(all, occurrence)
	}
	slices.Reverse(all)
	return all, nil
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
		load: func(k, value []byte) (triage.Occurrence, error) {
			run := lastID(k)
			occurrence, err := unpackOccurrence(run, occurrences.in(tx).Get(idKey(run).id(lastID(value))))
			count, _ := binary.Uvarint(value)
			occurrence.Count = int(count)
			return occurrence, err
		},
	}.page(tx, page)
}

// novelties are stored as their index, in the two bits above the lowest of the flags.
var novelties = []triage.Novelty{triage.UnknownNovelty, triage.NewInChange, triage.PreExisting}

const (
	firstFlag   = 1
	excusedFlag = 8
)

// packOccurrence writes nine varints, the fingerprint and the test. Occurrences outnumber all else
// that is stored, and JSON would triple their size.
func packOccurrence(o triage.Occurrence) []byte {
	flags := max(0, slices.Index(novelties, o.Baseline)) << 1
	if o.First {
		flags |= firstFlag
	}
	if o.Excused {
		flags |= excusedFlag
	}
	var packed []byte
	for _, n := range []int{int(o.Cluster), flags, o.Count, o.Log, o.Lines.Start, o.Lines.End, int(o.Variant), int(o.Leader), len(o.Fingerprint)} {
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return append(append(packed, o.Fingerprint...), o.Test...)
}

func unpackOccurrence(run triage.ID, packed []byte) (triage.Occurrence, error) {
	var fields [9]uint64
	for i := range fields {
		value, size := binary.Uvarint(packed)
		if size <= 0 || (i == len(fields)-1 && value > uint64(len(packed)-size)) {
			return triage.Occurrence{}, fmt.Errorf("an occurrence of run %s is damaged", run)
		}
		fields[i], packed = value, packed[size:]
	}
	flags := fields[1]
	o := triage.Occurrence{
		Run: run, Cluster: triage.ID(fields[0]), Count: int(fields[2]), Log: int(fields[3]),
		First: flags&firstFlag != 0, Excused: flags&excusedFlag != 0, Baseline: novelties[(flags>>1&3)%3],
		Variant: triage.ID(fields[6]), Leader: triage.ID(fields[7]),
		Fingerprint: string(packed[:fields[8]]), Test: string(packed[fields[8]:]),
	}
	o.Lines.Start, o.Lines.End = int(fields[4]), int(fields[5])
	return o, nil
}
