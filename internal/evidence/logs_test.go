package evidence

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

var token = "gh" + "p_" + strings.Repeat("a1B2", 9)

func goReport(writer string) string {
	return `==================
WARNING: DATA RACE
Write at 0x00c000012345 by goroutine 8:
  example.com/shop/auth.(*Token).` + writer + `()
      /home/jdoe/shop/auth/token.go:41 +0x44

Previous read at 0x00c000012345 by goroutine 7:
  example.com/vault.Password()
      /home/jdoe/go/pkg/mod/example.com/vault@v1.4.2/secret.go:9 +0x1c
  example.com/shop/auth.TestPassword()
      /home/jdoe/shop/auth/token_test.go:12 +0x2c

Goroutine 8 (running) created at:
  example.com/shop/auth.TestPassword()
      /home/jdoe/shop/auth/token_test.go:10 +0x2c

Goroutine 7 (running) created at:
  testing.(*T).Run()
      /usr/local/go/src/testing/testing.go:1997 +0x9d2
==================
`
}

const (
	goFailure = "--- FAIL: TestPassword (0.00s)\n    testing.go:1712: race detected during execution of test\nFAIL\nFAIL\texample.com/shop/auth\t0.01s\n"
	goSuccess = "ok  \texample.com/shop/auth\t0.01s\n"

	tsanReport = `==================
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 4 at 0x7b04 by thread T1:
    #0 memcpy@GLIBC_2.14 <null> (libc.so.6+0x1)
    #1 auth::Token::operator=(auth::Token const&) /Users/jdoe/shop/token.cc:9:3 (app+0x12)

  Previous read of size 4 at 0x7b04 by main thread:
    #0 auth::secret() /Users/jdoe/shop/secret.cc:4:1 (app+0x22)

SUMMARY: ThreadSanitizer: data race /Users/jdoe/shop/token.cc:9:3 in auth::Token::operator=(auth::Token const&)
==================
`
	loomReport = `thread 'tests::token' panicked at /home/jdoe/.cargo/registry/src/index/loom-0.7.2/src/rt/location.rs:115:9:

Causality violation: Concurrent read and write accesses.
    created: src/token.rs:15:20
       read: thread #0 @ src/token.rs:25:20
      write: thread #1 @ src/token.rs:21:20

`
)

func read(t *testing.T, reader *Reader, log string) (redacted string) {
	t.Helper()
	var out strings.Builder
	if err := reader.Read("test.log", strings.NewReader(log), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReadHashesWhatCameAndWritesWhatIsRedacted(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zipper, "cust-1\nusing "+token+"\n"+goReport("Set")+"all done for cust-2")
	_ = zipper.Close()
	redactor, _ := redact.New([]string{`cust-\d`}, nil)
	reader := Reader{Redactor: redactor, Marker: "done for cust-2"}
	text := read(t, &reader, packed.String())

	want := "[REDACTED]\nusing [REDACTED]\n" + strings.ReplaceAll(goReport("Set"), "jdoe", "user") + "all done for [REDACTED]"
	log := reader.Logs()[0]
	if text != want || log.SHA256 != fmt.Sprintf("%x", sha256.Sum256(packed.Bytes())) || !log.HasMarker || len(log.Reports) != 1 {
		t.Errorf("got %+v and\n%s", log, text)
	}
	blocking := slices.DeleteFunc(slices.Clone(log.Leaks), func(leak triage.Leak) bool { return !leak.Blocks })
	if len(log.Leaks) != 3 || len(blocking) != 1 || blocking[0].Line != 2 {
		t.Errorf("leaks: %+v", log.Leaks)
	}
}

func TestAMarkerThatTheServerRedactsIsFound(t *testing.T) {
	redactor, _ := redact.New([]string{`cust-\d`}, nil)
	reader := Reader{Redactor: redactor, Marker: redactor.String("done for cust-2")}
	if read(t, &reader, "done for cust-2\n"); !reader.Logs()[0].HasMarker {
		t.Error("not found")
	}
}

func TestMarkerIsFoundAcrossReadsAndInJSON(t *testing.T) {
	for log, want := range map[string]bool{"a <done> b": true, `{"Output":"\u003cdone\u003e\n"}`: true, "<don e>": false} {
		search := newMarkerSearch("<done>")
		if _, _ = io.Copy(search, iotest.OneByteReader(strings.NewReader(log))); search.found != want {
			t.Errorf("%q: found is %v", log, search.found)
		}
	}
}

func TestReadFailsRatherThanLoseText(t *testing.T) {
	var reader Reader
	if err := reader.Read("app", strings.NewReader("\x7fELF\x02\x01\x01"+strings.Repeat("\x00", 500)), io.Discard); !errors.Is(err, parsers.ErrBinary) || len(reader.Logs()) > 0 {
		t.Errorf("a binary file: %v", err)
	}
	broken := errors.New("disk failed")
	cut := io.MultiReader(strings.NewReader(strings.Repeat(goSuccess, 9000)), iotest.ErrReader(broken))
	if err := reader.Read("log", cut, io.Discard); !errors.Is(err, broken) {
		t.Errorf("a failed read: %v", err)
	}
	pipe, closed := io.Pipe()
	_ = pipe.Close()
	if err := reader.Read("log", strings.NewReader(goSuccess), closed); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed write: %v", err)
	}
}

func TestConflictsPastTheLimitsAreCounted(t *testing.T) {
	var reader Reader
	read(t, &reader, strings.Repeat(goReport("Set"), maxKept+5))
	var distinct strings.Builder
	for i := range maxKept + 9 {
		distinct.WriteString(goReport(fmt.Sprint("Set", i, "x")))
	}
	read(t, &reader, distinct.String()+goReport("Set"))
	first, second := reader.Logs()[0], reader.Logs()[1]
	if len(first.Reports) != maxKept || first.Reports[0].Repeats != 6 || len(second.Reports) != maxKept-1 || second.Overflow != 10 {
		t.Errorf("kept %d and %d, with %d repeats and %d over", len(first.Reports), len(second.Reports), first.Reports[0].Repeats, second.Overflow)
	}
	if got := triage.Decide(triage.Evidence{Logs: reader.Logs()}).RaceCount; got != 2*maxKept+6+9 {
		t.Errorf("counted %d", got)
	}
}

func TestLogPathFileCompletesTheConsoleLog(t *testing.T) {
	var reader Reader
	read(t, &reader, goFailure)
	if got := triage.Decide(triage.Evidence{Logs: reader.Logs()}); got.Result != triage.Failed || !got.Findings[0].Conflict.Unreported {
		t.Errorf("the console alone: %+v", got)
	}
	read(t, &reader, goReport("Set"))
	if got := triage.Decide(triage.Evidence{Logs: reader.Logs()}); got.RaceCount != 1 || got.Findings[0].Log != 1 {
		t.Errorf("with the file: %+v", got)
	}
}

// shape is all that redaction must leave of a conflict.
func shape(c parsers.Conflict) string {
	text := fmt.Sprint(triage.Fingerprint(c), c.Kind, c.Test, c.Package, c.Complete, c.Lines)
	for _, access := range c.Accesses {
		text += fmt.Sprint(access.Op, access.Stack, access.Creation)
	}
	return strings.ReplaceAll(text, "jdoe", "user")
}

func TestRedactionLeavesConflictsAndFingerprints(t *testing.T) {
	secrets := []string{token, "a@example.com", "db://u:" + token[4:] + "@h", "password=" + token[4:], "-----BEGIN PRIV" + "ATE KEY-----"}
	reports := []string{goReport("Set") + goFailure, goReport("Refresh"), tsanReport, loomReport}
	rng := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		var plain, log string
		for i := range 3 {
			plain += "note " + secrets[rng.IntN(len(secrets))] + "\n" +
				strings.Replace(reports[rng.IntN(len(reports))], "tests::token", fmt.Sprint("tests::token", i), 1)
		}
		prefix, asJSON := []string{"", "2026-12-01T09:00:00Z ", "ci@example.com | "}[rng.IntN(3)], rng.IntN(2) == 0
		for line := range strings.Lines(plain) {
			if quoted, _ := json.Marshal(line); asJSON {
				line = `{"Action":"output","Package":"example.com/shop/auth","Output":` + string(quoted) + "}\n"
			}
			log += prefix + line
		}
		conflicts, _, err := parsers.Parse(strings.NewReader(log))
		var reader Reader
		text := read(t, &reader, log)
		same := slices.EqualFunc(conflicts, reader.Logs()[0].Reports, func(c parsers.Conflict, r triage.Report) bool { return shape(c) == shape(r.Conflict) })
		if err != nil || len(conflicts) < 3 || !same || strings.Contains(text, token[4:]) || strings.Contains(text, "jdoe") {
			t.Fatalf("%v: %d conflicts before, %d after, from\n%s\nredacted:\n%s", err, len(conflicts), len(reader.Logs()[0].Reports), log, text)
		}
	}
}
