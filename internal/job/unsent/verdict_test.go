package unsent

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/service"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func newServer(t *testing.T) *ingest.Pipeline {
	return ingest.New(service.New(storetest.Open(t, t.TempDir()), time.Now, nil))
}

func TestLocalVerdictIsThatOfANewServer(t *testing.T) {
	race := testenv.RaceLog("Push")
	raced := map[string]any{"result": "failed", "exit_code": 66, "race_count": 1, "first_conflict": "queue/ring.go:41"}
	rules := fmt.Sprintf("# owner: @acme/queue\n# reason: only a statistic\n# remove-when: the ring has a lock\n# expires: %s\nrace:^example.com/shop/queue.Push$\n",
		time.Now().AddDate(0, 0, 7).Format(time.DateOnly))
	excused := testenv.Zip(t, map[string]string{
		"out/record.json": testenv.ScriptRecord(raced), "out/output.log": race, "out/suppressions.json": rules, "out/packet.md": race,
	})
	stress := testenv.Zip(t, map[string]string{
		"record.json": testenv.ScriptRecord(map[string]any{"format": 1, "detector": "stress", "workload": map[string]any{"name": "soak", "stress": true}}),
		"output.log":  testenv.CleanLog, "policy.yaml": "required_jobs: {soak: {paths: ['**']}}",
	})
	seen := map[string]string{}
	for name, test := range map[string]struct {
		files  map[string]string
		origin triage.Origin
	}{
		"clean log":            {files: map[string]string{"a.log": testenv.CleanLog}},
		"nested archives":      {files: map[string]string{"a.tgz": testenv.TarGz(t, map[string]string{"a.gz": testenv.Gzip(t, race), "core": "\x7fELF\x00\x00"})}},
		"record beside a log":  {files: map[string]string{"record.json": testenv.ScriptRecord(nil), "other.log": race}},
		"record without a log": {files: map[string]string{"record.json": testenv.ScriptRecord(nil)}},
		"own rules":            {files: map[string]string{"a.zip": excused}},
		"a fork's rules":       {map[string]string{"a.zip": excused}, triage.Origin{Trust: triage.Fork}},
		"required stress job":  {map[string]string{"a.zip": stress}, triage.Origin{Branch: "main", Job: "soak"}},
		"other stress job":     {map[string]string{"a.zip": stress}, triage.Origin{Branch: "main", Job: "other"}},
		"damaged archive":      {files: map[string]string{"a.zip": excused[:100]}},
		"empty":                {files: map[string]string{"a.log": ""}},
	} {
		dir, upload := t.TempDir(), client.Upload{Project: "acme/shop", Origin: test.origin}
		testenv.WriteFiles(t, dir, test.files)
		upload.Paths, _ = filepath.Glob(filepath.Join(dir, "*"))
		form := upload.Form()
		run, _, want := newServer(t).Ingest(t.Context(),
			ingest.Upload{Project: upload.Project, Origin: upload.Origin, Body: form, ContentType: form.ContentType})
		_ = form.Close()
		local, err := Verdict(t.Context(), upload)
		if diff := cmp.Diff(run.Brief(), local); diff != "" || fmt.Sprint(err) != fmt.Sprint(want) {
			t.Errorf("%s: error %v, want %v\n%s", name, err, want, diff)
		}
		// Equal outcomes would mean that a case misses the rule that it is for.
		outcome := fmt.Sprint(local.Reasons, err)
		if other, twice := seen[outcome]; twice {
			t.Errorf("%q and %q both give %s", name, other, outcome)
		}
		seen[outcome] = name
	}
}

func TestLocalProofIsThatOfAServer(t *testing.T) {
	side := func(digit string) string {
		return fmt.Sprintf(`{"commit": %q, "runs": 20, "record": %s}`, strings.Repeat(digit, 40), testenv.ScriptRecord(nil))
	}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"proof.json":        fmt.Sprintf(`{"format": 1, "verified": true, "before": %s, "after": %s}`, side("a"), side("b")),
		"before/output.log": testenv.RaceLog("Push"), "after/output.log": testenv.CleanLog,
	})
	for _, trust := range []triage.Trust{triage.Own, triage.Fork} {
		upload := client.Upload{Project: "acme/shop", Origin: triage.Origin{Trust: trust}, Paths: []string{dir}}
		form := upload.Form()
		stored, _, err := newServer(t).IngestProof(t.Context(),
			ingest.Upload{Project: upload.Project, Origin: upload.Origin, Body: form, ContentType: form.ContentType})
		local, localErr := Proof(t.Context(), upload)
		if err := errors.Join(err, localErr, form.Close()); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(stored.Proof, local); diff != "" || local.Verified {
			t.Errorf("trust %q: verified = %t\n%s", trust, local.Verified, diff)
		}
	}
}

func TestRetryCommandQuotesItsArguments(t *testing.T) {
	got := Command(client.Upload{Origin: triage.Origin{PR: 7, Job: "go race"}, Paths: []string{"-out"}})
	if want := "racedesk upload --project OWNER/REPO --pr 7 --job 'go race' ./-out"; got != want {
		t.Errorf("got %s", got)
	}
}
