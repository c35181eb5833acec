package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Lines move, so a cluster gains variants without end. Its latest reports say what races in it now.
const (
	latestVariants = 100
	latestRuns     = 20
)

// withVariables gives the clusters with what raced in merged code or, if that is not known, in any run.
// A rule for an old race must not take in one that a pull request has brought.
func (r *Registry) withVariables(clusters ...suppressions.Cluster) (suppressions.Clusters, error) {
	clusters = slices.Clone(clusters)
	for i, cluster := range clusters {
		raced, _, err := r.outsidePullRequests(cluster.ClusterRef)
		for _, fingerprint := range cluster.Fingerprints {
			if err == nil && len(raced[fingerprint]) == 0 {
				raced[fingerprint], _, err = r.inAnyRun(fingerprint)
			}
		}
		if err != nil {
			return nil, err
		}
		clusters[i].Variables = raced.Variables()
	}
	return clusters, nil
}

// inAnyRun gives what raced under a fingerprint, and what raced in the last run that reported it.
func (r *Registry) inAnyRun(fingerprint string) (all, last []string, err error) {
	variants, err := r.tx.Variants(r.project, fingerprint)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(variants, func(a, b triage.Variant) int { return cmp.Compare(b.LastSeen.Run, a.LastSeen.Run) })
	var ids, lastIDs []triage.ID
	for _, variant := range variants[:min(len(variants), latestVariants)] {
		if ids = append(ids, variant.ID); variant.LastSeen.Run == variants[0].LastSeen.Run {
			lastIDs = ids
		}
	}
	all, err = r.variablesIn(ids)
	last, lastErr := r.variablesIn(lastIDs)
	return all, last, errors.Join(err, lastErr)
}

// toWiden gives the variables that widening a rule to a cluster approves: those that the request names, or else
// the ones in merged code. Between those of several pull requests, a person must choose.
func (r *Registry) toWiden(rule suppressions.Rule, cluster suppressions.Cluster, named []string) (suppressions.Raced, error) {
	raced := suppressions.RacedIn(named, cluster.Fingerprints)
	merged, _, err := r.outsidePullRequests(cluster.ClusterRef)
	if err != nil {
		return nil, err
	}
	chosen := len(raced.Variables()) > 0
	for _, fingerprint := range cluster.Fingerprints {
		if len(raced[fingerprint]) > 0 || chosen && slices.Contains(rule.Fingerprints, fingerprint) {
			continue
		}
		if raced[fingerprint] = merged[fingerprint]; len(rule.Lacks(merged[fingerprint], fingerprint)) > 0 {
			continue
		}
		all, last, err := r.inAnyRun(fingerprint)
		if err != nil {
			return nil, err
		}
		if lacked := rule.Lacks(all, fingerprint); len(lacked) > max(1, len(rule.Lacks(last, fingerprint))) {
			return nil, &refusal.Error{Missing: []string{"variables"}, Message: fmt.Sprintf(
				"in cluster %s, different runs raced on %s: name those to approve in variables", cluster.ID, strings.Join(lacked, " and on "))}
		}
		raced[fingerprint] = all
	}
	return raced, nil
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
func (r *Registry) outsidePullRequests(ref suppressions.ClusterRef) (raced suppressions.Raced, seen bool, err error) {
	cluster, err := r.tx.Cluster(r.tx.ClusterOf(r.project, ref.Fingerprint))
	if err != nil {
		return nil, false, err
	}
	var runs []triage.ID
	variants := map[string][]triage.ID{}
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
			if known := variants[occurrence.Fingerprint]; !slices.Contains(known, occurrence.Variant) {
				variants[occurrence.Fingerprint] = append(known, occurrence.Variant)
			}
		}
	}
	raced = suppressions.Raced{}
	for _, fingerprint := range cluster.Fingerprints {
		var failure error
		raced[fingerprint], failure = r.variablesIn(variants[fingerprint])
		err = errors.Join(err, failure)
	}
	return raced, len(runs) > 0, err
}
