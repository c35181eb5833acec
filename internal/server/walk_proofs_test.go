package server

import (
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

func init() {
	openTo(ciAndAdmins, "POST /api/v1/proofs")
	walkFixtures = append(walkFixtures, func(a *apiServer) {
		side := triage.ProofSide{Commit: "3f9d0b2", Runs: 1, Trials: []triage.ProofRun{{Result: triage.Passed}}, Record: &triage.Record{}}
		proof := triage.StoredProof{Logs: []triage.RunLog{}, Proof: triage.Proof{
			Refusals: []triage.Objection{}, Findings: []triage.ProofFinding{}, Before: side, After: side, Format: triage.ProofFormat,
		}}
		a.check(a.store.Update(func(tx *store.Tx) error {
			project, err := tx.Project("acme/shop")
			if err == nil {
				_, err = tx.AddProof(project, &proof, []byte("walk"))
			}
			return err
		}))
	})
}
