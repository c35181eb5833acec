package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// The parts of a proof's folder. BeforeDir and AfterDir are each the folder of a run.
const (
	ProofFile       = "proof.json"
	ProofPacketFile = "proof.md"
	BeforeDir       = "before"
	AfterDir        = "after"
)

// ProofField is the part of an upload that holds ProofFile. The logs' parts are named after their folders.
const ProofField = "proof"

// AncestryField is the part of an upload that holds the history of a run with no record of it.
const AncestryField = "ancestry"

// IsProof reports whether a path is a folder that racedesk prove wrote.
func IsProof(path string) bool {
	_, err := os.Stat(filepath.Join(path, ProofFile))
	return err == nil
}

// WriteProof completes a folder that holds the two runs. The packet is the proof as it is rendered.
func WriteProof(dir string, proof triage.Proof, packet string) error {
	data, err := json.MarshalIndent(proof, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(writeFile(dir, ProofPacketFile, []byte(packet)), writeFile(dir, ProofFile, append(data, '\n')))
}

const maxProofFindings = 1000

var fullHash = lazyregexp.New(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// DecodeProof reads a proof.json that has both its records, and redacts every string in it.
func DecodeProof(r io.Reader, redactor *redact.Redactor) (proof triage.Proof, err error) {
	data, err := readBounded(text.Reader(r))
	if err != nil {
		return proof, fmt.Errorf("the proof %w", err)
	}
	if err := json.Unmarshal(data, &proof); err != nil {
		return proof, errors.New("the proof is not a valid proof.json: " + redactor.String(err.Error()))
	}
	switch {
	case proof.Format < 1 || proof.Format > triage.ProofFormat:
		return proof, fmt.Errorf("the proof has format %d, and this racedesk reads formats 1 to %d", proof.Format, triage.ProofFormat)
	case proof.Before.Record == nil || proof.After.Record == nil:
		return proof, errors.New("the proof lacks a record: it was stopped before both commits had run")
	case !fullHash.MatchString(proof.Before.Commit) || !fullHash.MatchString(proof.After.Commit):
		return proof, errors.New("the proof does not name both commits by their full hash")
	case len(proof.Findings) > maxProofFindings:
		return proof, fmt.Errorf("the proof has more than %d findings: narrow its command", maxProofFindings)
	}
	for _, record := range []*triage.Record{proof.Before.Record, proof.After.Record} {
		if err := validate(*record); err != nil {
			return proof, fmt.Errorf("a record of the proof %w", err)
		}
		record.Command = redactor.Args(record.Command)
	}
	redactValue(reflect.ValueOf(&proof).Elem(), "", redactor)
	return proof, nil
}
