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
	runsByCluster = newBucket("runs-by-cluster") // cluster, run -> position in the run
)

// AddOccurrences stores what a run reported, one for each fingerprint, in the order of its logs.
func (tx *Tx) AddOccurrences(run triage.ID, all []triage.Occurrence) error {
	// Backwards, so that a cluster with several fingerprints ends up pointing at its earliest.
	for i, occurrence := range slices.Backward(all) {
		position := triage.ID(i)
		if err := errors.Join(
			occurrences.in(tx).Put(idKey(run).id(position), packOccurrence(occurrence)),
			runsByCluster.in(tx).Put(idKey(occurrence.Cluster).id(run), idKey(position)),
		); err != nil {
			return err
		}
	}
	return nil
}

// RunOccurrences returns what a run reported, in the order of its logs.
func (tx *Tx) RunOccurrences(run triage.ID) ([]triage.Occurrence, error) {
	all := []triage.Occurrence{}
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

// ClusterOccurrences lists one occurrence for each run that reported a cluster, newest first.
func (tx *Tx) ClusterOccurrences(cluster triage.Cluster, page Page) (List[triage.Occurrence], error) {
	return listing[triage.Occurrence]{
		index: runsByCluster, prefix: idKey(cluster.ID), total: cluster.Occurrences,
		load: func(k, position []byte) (triage.Occurrence, error) {
			run := lastID(k)
			return unpackOccurrence(run, occurrences.in(tx).Get(idKey(run).id(lastID(position))))
		},
	}.page(tx, page)
}

// novelties are stored as their index, in the two bits above the lowest of the flags.
var novelties = []triage.Novelty{triage.UnknownNovelty, triage.NewInChange, triage.PreExisting}

// packOccurrence writes six varints and the fingerprint. Occurrences outnumber all else that is
// stored, and JSON would triple their size.
func packOccurrence(o triage.Occurrence) []byte {
	flags := max(0, slices.Index(novelties, o.Baseline)) << 1
	if o.First {
		flags |= 1
	}
	packed := binary.AppendUvarint(nil, uint64(o.Cluster))
	for _, n := range []int{flags, o.Count, o.Log, o.Lines.Start, o.Lines.End} {
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return append(packed, o.Fingerprint...)
}

func unpackOccurrence(run triage.ID, packed []byte) (triage.Occurrence, error) {
	var fields [6]uint64
	for i := range fields {
		value, size := binary.Uvarint(packed)
		if size <= 0 {
			return triage.Occurrence{}, fmt.Errorf("an occurrence of run %s is damaged", run)
		}
		fields[i], packed = value, packed[size:]
	}
	o := triage.Occurrence{
		Run: run, Cluster: triage.ID(fields[0]), Fingerprint: string(packed),
		First: fields[1]&1 != 0, Baseline: novelties[(fields[1]>>1&3)%3], Count: int(fields[2]), Log: int(fields[3]),
	}
	o.Lines.Start, o.Lines.End = int(fields[4]), int(fields[5])
	return o, nil
}
