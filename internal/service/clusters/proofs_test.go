package clusters_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage"
)

func TestAClusterStaysOpenWhileAProofShowsItsRace(t *testing.T) {
	const fix = 10
	proofOf := func(before, after int, finding triage.ProofFinding, refusals ...triage.Objection) triage.StoredProof {
		finding.Before, finding.Targeted = 5, true
		return triage.StoredProof{Commit: servicetest.Hash(after), Proof: triage.Proof{
			Format: triage.ProofFormat, Verified: finding.Fixed, Refusals: refusals, Findings: []triage.ProofFinding{finding},
			Before: triage.ProofSide{Commit: servicetest.Hash(before)}, After: triage.ProofSide{Commit: servicetest.Hash(after)},
		}}
	}
	type proofs = []triage.StoredProof
	var (
		verified = proofOf(2, fix, triage.ProofFinding{Fixed: true})
		plainly  = proofOf(2, fix, triage.ProofFinding{After: 1})
		searched = proofOf(2, fix, triage.ProofFinding{Experiments: triage.Experiments{After: triage.Attempts{Search: triage.Hits{Hits: 1, Runs: 3}}}})
		lucky    = proofOf(2, fix, triage.ProofFinding{}, triage.Objection{Code: "luck"})
	)
	for name, test := range map[string]struct {
		proofs proofs
		want   triage.ClusterState
	}{
		"a retry":                       {proofs{plainly, lucky, lucky, lucky, lucky, lucky, verified}, triage.ClusterNew},
		"a later search":                {proofs{verified, searched}, triage.ClusterConfirmed},
		"the proof of the next commit":  {proofs{verified, proofOf(fix, 11, triage.ProofFinding{})}, triage.ClusterConfirmed},
		"that proof, sent first":        {proofs{proofOf(fix, 11, triage.ProofFinding{}), verified}, triage.ClusterNew},
		"a proof that only lacked runs": {proofs{lucky, verified, lucky}, triage.ClusterFixed},
		"another commit's":              {proofs{verified, proofOf(2, 11, triage.ProofFinding{After: 1})}, triage.ClusterFixed},
		"a fork's":                      {proofs{verified, proofOf(2, fix, triage.ProofFinding{After: 1}, triage.Objection{Code: "untrusted"})}, triage.ClusterFixed},
	} {
		d := servicetest.New(t, ingest.New)
		d.Run(servicetest.At([]int{2, 1}, "Push"))
		d.Run(servicetest.At([]int{fix, 2}))
		for i, proof := range test.proofs {
			proof.Findings[0].Fingerprint = d.Cluster(1).Fingerprints[0]
			d.Must(d.Store.Update(func(tx *store.Tx) error {
				_, err := tx.AddProof(d.Project, &proof, fmt.Append(nil, i))
				return errors.Join(err, clusters.Open(tx, d.Project, d.Project.CreatedAt).ApplyProof(proof))
			}))
		}
		d.WantState(1, test.want, "after "+name)
	}
}

func TestAnEarlierReleasesProofClosesNoCluster(t *testing.T) {
	d := servicetest.New(t, ingest.New)
	d.Run(servicetest.At([]int{2, 1}, "Push"))
	old := triage.StoredProof{Commit: servicetest.Hash(10), Proof: triage.Proof{Format: 1}}
	d.Must(d.Store.Update(func(tx *store.Tx) error {
		_, err := tx.AddProof(d.Project, &old, []byte("old"))
		return err
	}))
	d.Must(d.Track(func(t *clusters.Tracker) error { return t.Verify(1, old.ID, old.Commit, "ci") }))
	d.Run(servicetest.At([]int{10, 2}))
	d.WantState(1, triage.ClusterFixProposed, "after the merge")
	again := storetest.AddProof(t, d.Store, d.Project, old.Commit)
	d.Must(d.Track(func(t *clusters.Tracker) error { return t.Verify(1, again, old.Commit, "ci") }))
	d.WantState(1, triage.ClusterFixed, "after a new proof")
}
