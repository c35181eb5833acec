package ingest

import (
	"context"
	"errors"

	"github.com/racedesk/racedesk/internal/service/outbox"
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
		if created, err = tx.AddProof(in.Project, &proof, in.digest); err != nil || !created {
			return err
		}
		return errors.Join(outbox.ProofAdded(tx, in.Project, proof), in.tracker(tx).ApplyProof(proof))
	})
	if err = in.withdrawLogs(err); err == nil && created {
		err = in.noteFiled()
	}
	return proof, created, err
}

func (in *intake) readProof() (stored triage.StoredProof, err error) {
	done, err := in.capacity.parsing.Enter(in.ctx)
	if err != nil {
		return stored, err
	}
	proof, sides, err := in.bundle.ReadProof(in.ctx, in.redactor, in.storeLog, in.Run.ReceivedAt)
	if done(); err != nil {
		return stored, err
	}
	if err := errors.Join(in.resolveOrigin(), in.resolveTrust()); err != nil {
		return stored, err
	}
	proof.JudgeUpload(sides[0], sides[1], in.Run.Trust)
	stored = triage.StoredProof{Proof: proof, Commit: proof.After.Commit, PR: in.Run.PR, ReceivedAt: in.Run.ReceivedAt, Logs: in.bundle.RunLogs}
	// A pull request's test merge never reaches the default branch. Its head does.
	if triage.SameCommit(in.Run.TestedCommit, stored.Commit) && triage.IsCommitHash(in.Run.Commit) {
		stored.Commit = in.Run.Commit
	}
	in.digest = in.bundle.ProofDigest(in.Run.Trust)
	return stored, nil
}
