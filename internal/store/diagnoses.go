package store

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

var (
	briefs             = newTable[diagnosis.Brief]("briefs")        // brief
	briefsByCluster    = newBucket("briefs-by-cluster")             // cluster, brief
	diagnoses          = newTable[diagnosis.Diagnosis]("diagnoses") // diagnosis
	diagnosesByCluster = newBucket("diagnoses-by-cluster")          // cluster, diagnosis
	// With these, sending the same thing again stores nothing.
	briefsByText    = newBucket("briefs-by-text")    // cluster, hash -> brief
	diagnosesByText = newBucket("diagnoses-by-text") // brief, analyst, hash -> diagnosis
)

func (k key) hashOf(text string) key {
	sum := sha256.Sum256([]byte(text))
	return k.text(string(sum[:]))
}

func sameBrief(brief diagnosis.Brief) key { return idKey(brief.Cluster).hashOf(brief.Text) }

func sameDiagnosis(d diagnosis.Diagnosis) key { return idKey(d.Brief).text(d.Analyst).hashOf(d.Answer) }

// AddBrief stores a brief and gives it an ID. If its cluster has it already, it loads that one and returns false.
func (tx *Tx) AddBrief(brief *diagnosis.Brief) (added bool, err error) {
	same := sameBrief(*brief)
	if id := briefsByText.in(tx).Get(same); id != nil {
		*brief, err = tx.Brief(lastID(id))
		return false, err
	}
	if brief.ID, err = briefs.nextID(tx); err != nil {
		return false, err
	}
	return true, errors.Join(
		briefs.put(tx, idKey(brief.ID), *brief),
		briefsByCluster.mark(tx, idKey(brief.Cluster).id(brief.ID)),
		briefsByText.in(tx).Put(same, idKey(brief.ID)))
}

// Brief returns one brief.
func (tx *Tx) Brief(id triage.ID) (diagnosis.Brief, error) {
	return briefs.get(tx, idKey(id), "brief "+id.String())
}

// Briefs lists a cluster's briefs, newest first.
func (tx *Tx) Briefs(cluster triage.ID, page Page) (List[diagnosis.Brief], error) {
	return listUnder(tx, briefsByCluster, cluster, page, tx.Brief)
}

// AddDiagnosis is AddBrief for what diagnosis.New has returned.
func (tx *Tx) AddDiagnosis(d *diagnosis.Diagnosis) (added bool, err error) {
	same := sameDiagnosis(*d)
	if id := diagnosesByText.in(tx).Get(same); id != nil {
		*d, err = tx.Diagnosis(lastID(id))
		return false, err
	}
	if d.ID, err = diagnoses.nextID(tx); err != nil {
		return false, err
	}
	return true, errors.Join(
		tx.SaveDiagnosis(*d),
		diagnosesByCluster.mark(tx, idKey(d.Cluster).id(d.ID)),
		diagnosesByText.in(tx).Put(same, idKey(d.ID)))
}

// SaveDiagnosis replaces a diagnosis that is stored.
func (tx *Tx) SaveDiagnosis(d diagnosis.Diagnosis) error { return diagnoses.put(tx, idKey(d.ID), d) }

// Diagnosis returns one diagnosis.
func (tx *Tx) Diagnosis(id triage.ID) (diagnosis.Diagnosis, error) {
	return diagnoses.get(tx, idKey(id), "diagnosis "+id.String())
}

// Diagnoses lists a cluster's diagnoses, newest first.
func (tx *Tx) Diagnoses(cluster triage.ID, page Page) (List[diagnosis.Diagnosis], error) {
	return listUnder(tx, diagnosesByCluster, cluster, page, tx.Diagnosis)
}

// listUnder counts by walking the keys, of which a cluster has few.
func listUnder[T any](tx *Tx, index bucket, cluster triage.ID, page Page, load func(triage.ID) (T, error)) (List[T], error) {
	list := listing[T]{index: index, prefix: idKey(cluster), load: func(k, _ []byte) (T, error) { return load(lastID(k)) }}
	for range index.backwards(tx, list.prefix, nil) {
		list.total++
	}
	return list.page(tx, page)
}

// RunReported reports whether a run has an occurrence of one of the clusters.
func (tx *Tx) RunReported(run triage.ID, clusters []triage.ID) (bool, error) {
	all, err := tx.RunOccurrences(run)
	return slices.ContainsFunc(all, func(o triage.Occurrence) bool { return slices.Contains(clusters, o.Cluster) }), err
}
