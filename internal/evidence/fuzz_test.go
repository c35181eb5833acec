package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

var fullRecord = testenv.ScriptRecord(map[string]any{
	"format": 1, "log_sha256": strings.Repeat("a", 64), "command": []string{"go", "test", "--token", "x"}, "job": "go", "marker": "done",
	"reasons": []any{map[string]any{"code": "finding", "message": "in /home/ana/shop"}}, "started_at": "2026-12-01 09:00:00+01:00", "duration_ms": 1.5e3,
})

func FuzzARecordReadsBackAndExcusesNoRace(f *testing.F) {
	var reader Reader
	if err := reader.Read(LogFile, strings.NewReader(testenv.RaceLog("Push")), io.Discard); err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, []string{testenv.ScriptRecord(nil), fullRecord}, func(t *testing.T, text string) {
		record, err := DecodeRecord(strings.NewReader(text), nil)
		if err != nil && text == fullRecord {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		written, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		again, err := DecodeRecord(bytes.NewReader(written), nil)
		if rewritten, _ := json.Marshal(again); err != nil || !bytes.Equal(written, rewritten) {
			t.Errorf("%s came back as %s, %v", written, rewritten, err)
		}
		if got := triage.Decide(triage.Evidence{Record: record, Logs: reader.Logs(), AllowAttested: true}); got.Result != triage.Failed {
			t.Errorf("with a race it is %s", got.Result)
		}
		if got := triage.Decide(triage.Evidence{Record: record, LogProblem: "it is lost", AllowAttested: true}); got.Result == triage.Passed {
			t.Error("it passes with no log")
		}
	})
}

func FuzzProofIsNotVerifiedWithoutAFailingLog(f *testing.F) {
	side := func(digit string, failures int) string {
		return fmt.Sprintf(`{"commit": %q, "runs": 20, "failures": %d, "record": %s}`, strings.Repeat(digit, 40), failures, testenv.ScriptRecord(nil))
	}
	seed := fmt.Sprintf(`{"format": %d, "verified": true, "before": %s, "after": %s}`, triage.ProofFormat, side("a", 20), side("b", 0))
	var reader Reader
	_, err := DecodeProof(strings.NewReader(seed), nil)
	if err = errors.Join(err, reader.Read(LogFile, strings.NewReader(testenv.CleanLog), io.Discard)); err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, []string{seed}, func(t *testing.T, text string) {
		proof, err := DecodeProof(strings.NewReader(text), nil)
		if err != nil {
			return
		}
		clean := func(record *triage.Record) triage.Verdict {
			return triage.Decide(triage.Evidence{Record: record, Logs: reader.Logs(), AllowAttested: true})
		}
		if proof.Judge(clean(proof.Before.Record), clean(proof.After.Record)); proof.Verified {
			t.Error("it is verified, and no log shows a failure")
		}
	})
}
