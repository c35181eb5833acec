package clusters

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// prover is who a cluster's history says verified its fix.
const prover = "racedesk prove"

// ApplyProof takes back each fix that a new proof refutes, and verifies that of each cluster that it covers.
func (t *Tracker) ApplyProof(proof triage.StoredProof) (err error) {
	for _, finding := range proof.Findings {
		for _, id := range t.tx.ClustersOf(t.project, finding.Fingerprint) {
			err = errors.Join(err, t.holdAgainst(id, proof))
		}
	}
	for _, fingerprint := range proof.Fixes() {
		if cluster := t.tx.ClusterOf(t.project, fingerprint); cluster != 0 {
			err = errors.Join(err, t.verifyUnlessRefuted(cluster, proof))
		}
	}
	return err
}

// holdAgainst takes back a cluster's fix, and its proposal, if the proof saw its race in that very commit.
func (t *Tracker) holdAgainst(id triage.ID, proof triage.StoredProof) error {
	cluster, err := t.Cluster(id)
	if err != nil {
		return err
	}
	var events []*triage.Event
	for _, fix := range []*triage.Fix{cluster.Proposal, cluster.Fix} {
		if !fix.Holds() {
			continue
		}
		commits := []string{fix.Commit}
		if fix.Proof != 0 {
			// After a squash, the fix has another commit than the one that was proven.
			own, err := t.tx.Proof(fix.Proof)
			if err != nil {
				return err
			}
			commits = append(commits, own.Commit)
		}
		if slices.ContainsFunc(commits, func(commit string) bool { return proof.ShowsAt(commit, cluster.Fingerprints) }) {
			events = append(events, cluster.Refute(fix, proof.ID))
		}
	}
	if len(events) == 0 {
		return nil
	}
	return t.save(&cluster, events...)
}

// verifyUnlessRefuted keeps a second try from erasing what the first one saw.
func (t *Tracker) verifyUnlessRefuted(id triage.ID, proof triage.StoredProof) error {
	cluster, err := t.Cluster(id)
	if err != nil {
		return err
	}
	for other, err := range t.tx.ProofsAbout(t.project, proof.Commit, cluster.Fingerprints) {
		if err != nil {
			return err
		}
		if other.ShowsAt(proof.Commit, cluster.Fingerprints) {
			return t.record(cluster.ID, triage.Event{Action: triage.Refute, Commit: proof.Commit, Proof: other.ID})
		}
	}
	return t.Verify(id, proof.ID, proof.Commit, prover)
}

// ApplyEarlierProofs is for a cluster whose first report comes after its proof, as from an old branch.
func (t *Tracker) ApplyEarlierProofs(findings []triage.Finding) error {
	for _, finding := range findings {
		found, err := t.tx.FixingProofs(t.project, finding.Fingerprint)
		found = slices.DeleteFunc(found, triage.StoredProof.Outdated)
		id := t.tx.ClusterOf(t.project, finding.Fingerprint)
		if err == nil && len(found) > 0 && id != 0 {
			var cluster triage.Cluster
			if cluster, err = t.tx.Cluster(id); err == nil && cluster.Occurrences == 1 && cluster.Fix == nil && cluster.Proposal == nil {
				err = t.verifyUnlessRefuted(id, found[0])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
