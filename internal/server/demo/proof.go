package demo

import (
	"bytes"
	"encoding/json"
	"errors"
	"mime/multipart"
	"path"
	"time"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/triage"
)

const recordedProof = "recorded/go-proof"

// proveSessionFix uploads what racedesk prove recorded, as a proof of the day's commit.
func (s *shop) proveSessionFix() error {
	var proof triage.Proof
	text, err := recorded.ReadFile(path.Join(recordedProof, evidence.ProofFile))
	if err = errors.Join(err, json.Unmarshal(text, &proof)); err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	attach := func(field, name string, content []byte) {
		part, failure := form.CreateFormFile(field, name)
		if failure == nil {
			_, failure = part.Write(content)
		}
		err = errors.Join(err, failure)
	}
	place := func(side *triage.ProofSide, folder, commit string) {
		log, failure := recorded.ReadFile(path.Join(recordedProof, folder, evidence.LogFile))
		err = errors.Join(err, failure)
		record := side.Record
		side.Commit, record.Commit, record.RunID = commit, commit, "ci-prove"
		record.StartedAt, record.LogSHA256 = s.now.Add(-time.Minute), digest(log)
		attach(folder, evidence.LogFile, log)
	}
	place(&proof.Before, evidence.BeforeDir, s.parent)
	place(&proof.After, evidence.AfterDir, s.head)
	text, failure := json.Marshal(proof)
	attach(evidence.ProofField, evidence.ProofFile, text)
	if err = errors.Join(err, failure, form.Close()); err != nil {
		return err
	}
	stored, _, err := s.pipeline.IngestProof(s.ctx, ingest.Upload{Project: projectName, Body: &body, ContentType: form.FormDataContentType()})
	if err == nil && !stored.Verified {
		err = errors.New("the recorded proof is refused: " + stored.Refusals[0].Message)
	}
	return err
}
