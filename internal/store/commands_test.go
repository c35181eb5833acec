package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

func TestStoredCommandsAreRedactedWhenRead(t *testing.T) {
	secret := rand.Text()
	command := []string{"go", "test", "-race", "./db", "-db.password", secret}
	record := triage.Record{Command: command, TestTarget: strings.Join(command, " ")}
	run := triage.Run{Command: command, Scope: "go-race on " + record.TestTarget + " at commit 3f9d0b2", Result: triage.Passed}
	proof := triage.StoredProof{Proof: triage.Proof{Command: command, Before: triage.ProofSide{Record: &record}, After: triage.ProofSide{Record: &record}}}
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		check(t, errors.Join(err, tx.AddRun(project, &run, []byte("upload")), tx.SaveRecord(run.ID, record)))
		_, err = tx.AddProof(project, &proof, []byte("proof"))
		check(t, err)
		for name, read := range map[string]func() (any, error){
			"run":         func() (any, error) { return tx.Run(run.ID) },
			"short run":   func() (any, error) { return tx.RunWithoutReasons(run.ID) },
			"repeat":      func() (any, error) { run, _, err := tx.RunByDigest(project, []byte("upload")); return run, err },
			"record":      func() (any, error) { return tx.Record(run.ID) },
			"proof":       func() (any, error) { return tx.Proof(proof.ID) },
			"whole proof": func() (any, error) { return tx.ProofWithEvidence(proof.ID) },
		} {
			value, err := read()
			text, _ := json.Marshal(value)
			if err != nil || strings.Contains(string(text), secret) || !strings.Contains(string(text), "-db.password") {
				t.Errorf("%s = %s, error %v", name, text, err)
			}
		}
		return nil
	}))
}
