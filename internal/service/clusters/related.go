package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

const (
	candidatesPerTrait = 12
	maxRelated         = 8
)

// Related suggests clusters to merge with, the likeliest first. It reads an index, and a bounded number of clusters.
func (t *Tracker) Related(cluster triage.Cluster) ([]triage.Related, error) {
	own, err := t.tx.Sample(cluster)
	if err != nil {
		return nil, err
	}
	// A person has said that the parts of a split are different defects.
	seen := map[triage.ID]bool{cluster.ID: true}
	for _, fingerprint := range cluster.Fingerprints {
		for _, id := range t.tx.ClustersOf(t.project, fingerprint) {
			seen[id] = true
		}
	}
	var related []triage.Related
	for _, trait := range triage.Traits(own) {
		for _, fingerprint := range t.tx.FingerprintsWithTrait(t.project, trait, candidatesPerTrait) {
			for _, id := range t.tx.ClustersOf(t.project, fingerprint) {
				if seen[id] {
					continue
				}
				seen[id] = true
				other, err := t.tx.Cluster(id)
				sample, sampleErr := t.tx.Sample(other)
				if err := errors.Join(err, sampleErr); err != nil {
					return nil, err
				}
				if reason, strength := triage.Relation(own, sample); strength > 0 {
					related = append(related, triage.Related{Cluster: other, Reason: reason, Strength: strength})
				}
			}
		}
	}
	slices.SortStableFunc(related, func(a, b triage.Related) int { return b.Strength - a.Strength })
	return related[:min(len(related), maxRelated)], nil
}
