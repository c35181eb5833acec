package ingest

import (
	"context"
	"errors"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// IngestProof judges and stores a proof, whose Body is a form with the files proof, before and after.
// For a repeat it changes nothing, and created is false. An error about the upload is a refusal.
func (p *Pipeline) IngestProof(ctx context.Context, upload Upload) (proof triage.StoredProof, created bool, err error) {
	in := &intake{Pipeline: p, ctx: ctx, upload: upload}
	defer in.cleanUp()
	for _, step := range []func() error{in.unpack, in.awaitTurn, in.loadProject} {
		if err := step(); err != nil {
			return proof, false, err
		}
	}
	if proof, err = in.readProof(); err != nil {
		return proof, false, err
	}
	if err := in.keepLogs(); err != nil {
		return proof, false, err
	}
	err = p.store.Update(func(tx *store.Tx) (err error) {
		if err := in.ensureProject(tx); err != nil {
			return err
		}
		if created, err = tx.AddProof(in.project, &proof, in.digest); err != nil || !created {
			return err
		}
		for _, fingerprint := range proof.Fixes() {
			if cluster := tx.ClusterOf(in.project, fingerprint); cluster != 0 {
				err = errors.Join(err, in.tracker(tx).Verify(cluster, proof.ID, proof.Commit, prover))
			}
		}
		return err
	})
	if err = in.withdrawLogs(err); err == nil && created {
		err = in.noteFiled()
	}
	return proof, created, err
}

// prover is who a cluster's history says verified its fix.
const prover = "racedesk prove"

func (in *intake) readProof() (stored triage.StoredProof, err error) {
	done, err := in.capacity.parsing.Enter(in.ctx)
	if err != nil {
		return stored, err
	}
	proof, err := in.bundle.ReadProof(in.ctx, in.redactor, in.storeLog, in.run.ReceivedAt)
	if done(); err != nil {
		return stored, err
	}
	if err := errors.Join(in.settleOrigin(), in.settleTrust()); err != nil {
		return stored, err
	}
	if in.run.Trust.Untrusted() {
		proof.RejectUntrusted()
	}
	stored = triage.StoredProof{Proof: proof, Commit: proof.After.Commit, PR: in.run.PR, ReceivedAt: in.run.ReceivedAt, Logs: in.bundle.RunLogs}
	// A pull request's test merge never reaches the default branch. Its head does.
	if triage.SameCommit(in.run.TestedCommit, stored.Commit) && triage.IsCommitHash(in.run.Commit) {
		stored.Commit = in.run.Commit
	}
	in.digest = in.bundle.ProofDigest(in.run.Trust)
	return stored, nil
}

// applyProofs is for a cluster whose first report comes after its proof, as from an old branch.
func (in *intake) applyProofs(tx *store.Tx) error {
	for _, finding := range in.verdict.Findings {
		found, err := tx.FixingProofs(in.project, finding.Fingerprint)
		id := tx.ClusterOf(in.project, finding.Fingerprint)
		if err == nil && len(found) > 0 && id != 0 {
			var cluster triage.Cluster
			if cluster, err = tx.Cluster(id); err == nil && cluster.Occurrences == 1 && cluster.Fix == nil && cluster.Proposal == nil {
				err = in.tracker(tx).Verify(id, found[0].ID, found[0].Commit, prover)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
