package triage

import (
	"slices"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

// KnownCluster describes a cluster, by one of its conflicts, to the rules that may hide it.
func (c Checkout) KnownCluster(conflict parsers.Conflict, fingerprints ...string) suppressions.Cluster {
	known := suppressions.Cluster{
		ClusterRef:   suppressions.ClusterRef{Title: Title(conflict), Fingerprint: fingerprints[0]},
		Fingerprints: fingerprints, Sample: conflict, Roots: c.Terms(time.Time{}).Roots,
	}
	for _, access := range conflict.Accesses {
		if frame, ok := c.OwnFrame(slices.Concat(access.Stack, access.Creation)); ok {
			path, _ := c.Own(frame)
			known.Paths = append(known.Paths, path)
		}
	}
	return known
}

// KnownClusters describes each of the run's findings that a rule could be for.
func (v Verdict) KnownClusters() suppressions.Clusters {
	var known suppressions.Clusters
	for _, finding := range v.Findings {
		if finding.Fingerprint != "" {
			cluster := v.Checkout.KnownCluster(finding.Conflict, finding.Fingerprint)
			cluster.Variables = suppressions.VariablesOf(finding.conflicts()...)
			known = append(known, cluster)
		}
	}
	return known
}

// Subject is a report as a rule sees it.
func (r Report) Subject(job string) suppressions.Finding {
	subject := suppressions.Finding{Conflict: r.Conflict, Fingerprint: r.Fingerprint, Job: job}
	if isNamedBySource(r.Conflict) {
		subject.LogFingerprint = logFingerprint(r.Conflict)
	}
	return subject
}
