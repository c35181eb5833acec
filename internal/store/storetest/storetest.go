// Package storetest gives tests a real store, which must be consistent when they end.
package storetest

import (
	"context"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// Open opens a data folder until the test ends, and then checks it. A test that damages the folder must mend it.
func Open(t testing.TB, dir string) *store.Store {
	t.Helper()
	st, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
		Check(t, dir)
	})
	return st
}

// Check fails the test unless a folder that no server holds is consistent.
func Check(t testing.TB, dir string) {
	t.Helper()
	if report, err := store.Check(context.Background(), dir); err != nil || !report.Consistent {
		t.Errorf("check of the data folder: %v\n%s", err, strings.Join(report.Problems, "\n"))
	}
}

// AddProof stores an empty proof of a commit, for a fix to refer to.
func AddProof(t testing.TB, st *store.Store, project triage.Project, commit string) triage.ID {
	t.Helper()
	proof := triage.StoredProof{Commit: commit, Proof: triage.Proof{Format: triage.ProofFormat}}
	err := st.Update(func(tx *store.Tx) error {
		_, err := tx.AddProof(project, &proof, []byte(commit))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return proof.ID
}
