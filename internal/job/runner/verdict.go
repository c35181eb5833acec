package runner

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
	"github.com/racedesk/racedesk/views/sarif"
)

// conclude judges a run, and writes its folder. The verdict holds the record as it was written.
func conclude(dir string, run evidence.Run, redactor *redact.Redactor, now time.Time) (triage.Verdict, error) {
	run = run.Redacted(redactor)
	verdict := triage.Conclude(run.Evidence(now))
	warnings := verdict.RuleWarnings(run.Rules, termsOf(run.Record))
	run.Record.Warnings, verdict.Warnings = append(run.Record.Warnings, warnings...), append(verdict.Warnings, warnings...)
	var packet, results, quality bytes.Buffer
	err := errors.Join(
		views.Packet(&packet, verdict),
		sarif.Write(&results, sarif.OfVerdict(verdict, evidence.LogFile)),
		views.CodeQuality(&quality, verdict, evidence.LogFile),
	)
	if err != nil {
		return verdict, err
	}
	run.Packet, run.SARIF, run.CodeQuality = packet.Bytes(), results.Bytes(), quality.Bytes()
	return verdict, evidence.Write(dir, run)
}

// writeProof adds the proof to the packets of its two runs, and completes its folder.
func writeProof(dir string, proof triage.Proof, sides ...*side) error {
	for _, s := range sides {
		verdict := s.kept
		if verdict.Record == nil {
			continue
		}
		verdict.Proofs = []triage.StoredProof{{Proof: proof}}
		err := writeFile(filepath.Join(dir, s.name, evidence.PacketFile), func(w io.Writer) error { return views.Packet(w, verdict) })
		if err != nil {
			return err
		}
	}
	return evidence.WriteProof(dir, proof, views.ProofPacket(proof))
}

// SuppressionEntries returns what to paste into a suppression file for each finding that no rule is for.
// They are the rules that adopting would draft, with the owner and the reason left to a person.
func SuppressionEntries(verdict triage.Verdict) string {
	if verdict.Record == nil {
		return ""
	}
	unruled := map[string]bool{}
	for _, finding := range verdict.Findings {
		unruled[finding.Fingerprint] = finding.Suppression == nil
	}
	var entries []string
	for _, draft := range verdict.KnownClusters().Adopt(nil, suppressions.Rule{}, func(string) string { return "" }, termsOf(verdict.Record)) {
		if draft.Rule.Reason = ""; unruled[draft.Cluster.Fingerprint] {
			entries = append(entries, draft.Entry())
		}
	}
	return strings.Join(entries, "\n")
}
