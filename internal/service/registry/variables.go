package registry

import (
	"cmp"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Lines move, so a cluster gains variants without end. Its latest reports say what races in it now.
const (
	latestVariants = 100
	latestRuns     = 20
)

// withVariables gives the clusters with what raced in each of their variants, and not in their samples alone.
func (r *Registry) withVariables(clusters ...suppressions.Cluster) (suppressions.Clusters, error) {
	clusters = slices.Clone(clusters)
	for i, cluster := range clusters {
		var variants []triage.Variant
		for _, fingerprint := range cluster.Fingerprints {
			more, err := r.tx.Variants(r.project, fingerprint)
			if err != nil {
				return nil, err
			}
			variants = append(variants, more...)
		}
		slices.SortFunc(variants, func(a, b triage.Variant) int { return cmp.Compare(b.LastSeen.Run, a.LastSeen.Run) })
		var ids []triage.ID
		for _, variant := range variants[:min(len(variants), latestVariants)] {
			ids = append(ids, variant.ID)
		}
		var err error
		if clusters[i].Variables, err = r.variablesIn(ids); err != nil {
			return nil, err
		}
	}
	return clusters, nil
}

func (r *Registry) variablesIn(variants []triage.ID) ([]string, error) {
	conflicts := make([]parsers.Conflict, len(variants))
	for i, id := range variants {
		sample, err := r.tx.VariantSample(r.project, id)
		if err != nil {
			return nil, err
		}
		conflicts[i] = sample.Conflict
	}
	return suppressions.VariablesOf(conflicts...), nil
}

// outsidePullRequests gives what raced in a cluster in code that is merged. Any other race is no old one to adopt.
func (r *Registry) outsidePullRequests(ref suppressions.ClusterRef) (variables []string, seen bool, err error) {
	cluster, err := r.tx.Cluster(r.tx.ClusterOf(r.project, ref.Fingerprint))
	if err != nil {
		return nil, false, err
	}
	var runs, variants []triage.ID
	_, err = reportedIn(r.tx, cluster, func(run triage.Run) bool {
		if run.PR == 0 {
			runs = append(runs, run.ID)
		}
		return len(runs) == latestRuns
	})
	for _, run := range runs {
		occurrences, failure := r.tx.VariantOccurrences(run)
		err = errors.Join(err, failure)
		for _, occurrence := range occurrences {
			if slices.Contains(cluster.Fingerprints, occurrence.Fingerprint) && !slices.Contains(variants, occurrence.Variant) {
				variants = append(variants, occurrence.Variant)
			}
		}
	}
	if err == nil {
		variables, err = r.variablesIn(variants)
	}
	return variables, len(runs) > 0, err
}
