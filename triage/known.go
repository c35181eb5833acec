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
			known = append(known, v.Checkout.KnownCluster(finding.Conflict, finding.Fingerprint))
		}
	}
	return known
}
