package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// What was said of a fix rests on reports and proofs of some variants, and goes with those when a cluster is parted.

// reported reports whether a run showed any of the variants.
func (t *Tracker) reported(run triage.ID, variants []triage.Variant) (bool, error) {
	occurrences, err := t.tx.VariantOccurrences(run)
	return slices.ContainsFunc(occurrences, func(o triage.Occurrence) bool {
		return slices.ContainsFunc(variants, func(v triage.Variant) bool { return v.ID == o.Variant })
	}), err
}

// reassess holds a cluster's fix against the runs that it has after a recount, and forgets those that have left.
func (t *Tracker) reassess(cluster *triage.Cluster) (regressed *triage.Event, err error) {
	gone := func(report triage.Sighting) bool {
		occurrences, failure := t.tx.OccurrencesOf(report.Run, cluster.ID)
		err = errors.Join(err, failure)
		return len(occurrences) == 0
	}
	// A merged cluster then shows the fix of another member, whose report may have gone too.
	for err == nil && cluster.Fix != nil && !cluster.Fix.Holds() && gone(*cluster.Fix.Regression) {
		reports, failure := t.placeReports(*cluster)
		cluster.MoveRegression(firstAfterFix(reports))
		err = errors.Join(err, failure)
	}
	if !cluster.Fix.Holds() {
		return nil, err
	}
	fix := *cluster.Fix
	fix.Unplaced, cluster.Fix = slices.DeleteFunc(slices.Clone(fix.Unplaced), gone), &fix
	event, failure := t.recheck(cluster)
	if event != nil && event.Action == triage.Regress {
		// A doubt is in the history already, from when its report came.
		regressed = event
	}
	return regressed, errors.Join(err, failure)
}

// handOver gives a part that has left a merge what the whole learned of it meanwhile: its regression, or the
// proof of its fix. A proof of the part alone no longer closes the whole. was is the whole as it stood before.
func (t *Tracker) handOver(was triage.Cluster, id triage.ID) error {
	part, err := t.tx.Cluster(id)
	if err != nil || !was.Covers(part, was.Fix) && !was.Covers(part, was.Proposal) {
		return err
	}
	whole, wholeErr := t.tx.Cluster(was.ID)
	variants, err := t.Variants(part)
	proves := func(fix *triage.Fix, cluster triage.ID) bool {
		if fix.Proof == 0 {
			return false
		}
		proof, failure := t.tx.Proof(fix.Proof)
		err = errors.Join(err, failure)
		return slices.ContainsFunc(proof.Fixes(), func(fingerprint string) bool {
			return slices.Contains(t.tx.ClustersOf(t.project, fingerprint), cluster)
		})
	}
	refutes := func(fix *triage.Fix) bool {
		if fix.Holds() {
			return false
		}
		reported, failure := t.reported(fix.Regression.Run, variants)
		err = errors.Join(err, failure)
		return reported
	}
	if fix := was.Fix; was.Covers(part, fix) && !fix.Same(part.Fix) && (refutes(fix) || proves(fix, id)) {
		part.Fix, part.Proposal, part.Workings.Regressed = fix, nil, was.Workings.Regressed
		if proves(fix, id) && !proves(fix, whole.ID) {
			whole.Fix, whole.Workings.Regressed = nil, false
		}
	}
	if fix := was.Proposal; was.Covers(part, fix) && !fix.Same(part.Proposal) && proves(fix, id) {
		part.Proposal, part.Workings.Regressed = fix, false
		if !proves(fix, whole.ID) {
			whole.Proposal = nil
		}
	}
	if err := errors.Join(err, wholeErr); err != nil {
		return err
	}
	return errors.Join(t.put(&part), t.put(&whole))
}
