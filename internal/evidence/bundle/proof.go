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

// ReadProof reads a form with the files proof, before and after. It takes from the proof what was run,
// and judges that afresh from the two logs. Record becomes that of the later commit.
func (b *Bundle) ReadProof(ctx context.Context, redactor *redact.Redactor, sink Sink, now time.Time) (proof triage.Proof, err error) {
	var parts []file
	for _, field := range []string{evidence.ProofField, evidence.BeforeDir, evidence.AfterDir} {
		i := slices.IndexFunc(b.files, func(f file) bool { return f.field == field })
		if i < 0 {
			return proof, refusal.Malformed.Errorf("the upload lacks the file %q: send a form with proof (proof.json), and before and after (each side's output.log)", field)
		}
		parts = append(parts, b.files[i])
	}
	b.files, b.redactor = parts, redactor
	if proof, err = evidence.DecodeProof(parts[0].open(), redactor); err != nil {
		return proof, refusal.Invalid.Errorf("%v", err)
	}
	var verdicts [2]triage.Verdict
	for i, record := range []*triage.Record{proof.Before.Record, proof.After.Record} {
		reader, log := evidence.Reader{Redactor: redactor, Marker: record.Marker}, parts[i+1]
		b.Record, log.archived = record, false
		if err := b.readLog(ctx, &reader, log, sink); err != nil {
			return proof, err
		}
		verdicts[i] = triage.Decide(triage.Evidence{Record: record, Logs: reader.Logs(), Now: now})
	}
	proof.Judge(verdicts[0], verdicts[1])
	return proof, nil
}

// ProofDigest is Digest for the proof that ReadProof has read.
func (b *Bundle) ProofDigest(trust triage.Trust) []byte {
	digest := sha256.Sum256(fmt.Append(nil, b.files[0].sum, b.files[1].sum, b.files[2].sum, trust.Untrusted()))
	return digest[:]
}
