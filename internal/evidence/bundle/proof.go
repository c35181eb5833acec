package bundle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// ReadProof reads a form with the files proof, before and after. It gives the proof as it was sent, and the
// verdicts on its two logs, for triage.Proof.JudgeUpload. Record becomes that of the later commit.
func (b *Bundle) ReadProof(ctx context.Context, redactor *redact.Redactor, sink Sink, now time.Time) (proof triage.Proof, sides [2]triage.Verdict, err error) {
	var parts []file
	for _, field := range []string{evidence.ProofField, evidence.BeforeDir, evidence.AfterDir} {
		i := slices.IndexFunc(b.files, func(f file) bool { return f.field == field })
		if i < 0 {
			return proof, sides, refusal.Malformed.Errorf("the upload lacks the file %q: send a form with proof (proof.json), and before and after (each side's output.log)", field)
		}
		parts = append(parts, b.files[i])
	}
	b.files, b.redactor = parts, redactor
	if proof, err = evidence.DecodeProof(parts[0].open(), redactor); err != nil {
		return proof, sides, refusal.Invalid.Errorf("%v", err)
	}
	for i, record := range []*triage.Record{proof.Before.Record, proof.After.Record} {
		reader, log := evidence.Reader{Redactor: redactor, Marker: record.Marker}, parts[i+1]
		b.Record, log.archived = record, false
		if err := b.readLog(ctx, &reader, log, sink); err != nil {
			return proof, sides, err
		}
		sides[i] = triage.Decide(triage.Evidence{Record: record, Logs: reader.Logs(), Now: now})
	}
	return proof, sides, nil
}

// ProofDigest is Digest for the proof that ReadProof has read.
func (b *Bundle) ProofDigest(trust triage.Trust) []byte {
	digest := sha256.Sum256(fmt.Append(nil, b.files[0].sum, b.files[1].sum, b.files[2].sum, trust.Untrusted()))
	return digest[:]
}
