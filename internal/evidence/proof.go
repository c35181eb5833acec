package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"regexp"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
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

// WriteProof completes a folder that holds the two runs, and adds the proof to their packets.
func WriteProof(dir string, proof triage.Proof, before, after triage.Verdict) error {
	for name, verdict := range map[string]triage.Verdict{BeforeDir: before, AfterDir: after} {
		if verdict.Record == nil {
			continue
		}
		verdict.Proofs = []triage.StoredProof{{Proof: proof}}
		var packet bytes.Buffer
		if err := errors.Join(views.Packet(&packet, verdict), writeFile(filepath.Join(dir, name), PacketFile, packet.Bytes())); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(proof, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(writeFile(dir, ProofPacketFile, []byte(views.ProofPacket(proof))), writeFile(dir, ProofFile, append(text, '\n')))
}

const maxProofFindings = 1000

var fullHash = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// DecodeProof reads a proof.json that has both its records, and redacts every string in it.
func DecodeProof(r io.Reader, redactor *redact.Redactor) (proof triage.Proof, err error) {
	text, err := readBounded(r)
	if err != nil {
		return proof, fmt.Errorf("the proof %w", err)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &proof); err != nil {
		return proof, errors.New("the proof is not a valid proof.json: " + redactor.String(err.Error()))
	}
	switch {
	case proof.Format != triage.ProofFormat:
		return proof, fmt.Errorf("the proof has format %d, and this racedesk reads format %d", proof.Format, triage.ProofFormat)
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
