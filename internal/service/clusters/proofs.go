package clusters

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

// prover is who a cluster's history says verified its fix.
const prover = "racedesk prove"

// ApplyProof verifies the fix of each cluster that a new proof covers.
func (t *Tracker) ApplyProof(proof triage.StoredProof) (err error) {
	for _, fingerprint := range proof.Fixes() {
		if cluster := t.tx.ClusterOf(t.project, fingerprint); cluster != 0 {
			err = errors.Join(err, t.Verify(cluster, proof.ID, proof.Commit, prover))
		}
	}
	return err
}

// ApplyEarlierProofs is for a cluster whose first report comes after its proof, as from an old branch.
func (t *Tracker) ApplyEarlierProofs(findings []triage.Finding) error {
	for _, finding := range findings {
		found, err := t.tx.FixingProofs(t.project, finding.Fingerprint)
		id := t.tx.ClusterOf(t.project, finding.Fingerprint)
		if err == nil && len(found) > 0 && id != 0 {
			var cluster triage.Cluster
			if cluster, err = t.tx.Cluster(id); err == nil && cluster.Occurrences == 1 && cluster.Fix == nil && cluster.Proposal == nil {
				err = t.Verify(id, found[0].ID, found[0].Commit, prover)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
