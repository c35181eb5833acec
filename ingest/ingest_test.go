package ingest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/evidence/bundle"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

var binary = "\x7fELF\x02\x01\x01" + strings.Repeat("\x00\x01\x02\x03", 300)

func TestEveryPackingIsTheSameUpload(t *testing.T) {
	d, log := newDesk(t), testenv.RaceLog("Push")
	first := d.Send(triage.Origin{}, log)
	if first.Result != triage.Failed || first.RaceCount != 1 || first.FirstConflict != "queue/ring.go:41" || d.text(first.Logs[0]) != log {
		t.Fatalf("run = %+v", first)
	}
	files := map[string]string{"logs/race.log": log}
	for name, body := range map[string]string{
		"plain":         log,
		"gzip":          testenv.Gzip(t, log),
		"zstd":          string(zstd.EncodeTo(nil, []byte(log))),
		"zip":           testenv.Zip(t, files),
		"tar.gz":        testenv.TarGz(t, files),
		"tar.gz in zip": testenv.Zip(t, map[string]string{"logs.tgz": testenv.TarGz(t, files)}),
	} {
		if run, created, err := d.Try(triage.Origin{}, body); err != nil || created || run.ID != first.ID {
			t.Errorf("%s: run %s, created %t, error %v", name, run.ID, created, err)
		}
	}
	if got := d.AllClusters()[0].Occurrences; got != 1 || d.RunCount() != 1 {
		t.Errorf("the repeats left %d occurrences and %d runs", got, d.RunCount())
	}
}

func TestRetriesAtOnceMakeOneRun(t *testing.T) {
	d := newDesk(t)
	var made atomic.Int32
	var retries sync.WaitGroup
	for range 8 {
		retries.Go(func() {
			run, created, err := d.Try(triage.Origin{RunID: "7"}, testenv.RaceLog("Push"))
			if err != nil || run.ID != 1 {
				t.Errorf("run %s, error %v", run.ID, err)
			}
			if created {
				made.Add(1)
			}
		})
	}
	retries.Wait()
	if made.Load() != 1 || d.AllClusters()[0].Occurrences != 1 {
		t.Errorf("%d were created: %+v", made.Load(), d.AllClusters())
	}
}

func TestJobsAttemptsAndOtherContentAreSeparateRuns(t *testing.T) {
	d, log := newDesk(t), testenv.RaceLog("Push")
	d.Send(triage.Origin{RunID: "7", Job: "a", Attempt: 1}, log)
	d.Send(triage.Origin{RunID: "7", Job: "b", Attempt: 1}, log)
	d.Send(triage.Origin{RunID: "7", Job: "a", Attempt: 2}, log)
	clean := d.Send(triage.Origin{RunID: "7", Job: "a", Attempt: 1}, testenv.CleanLog)
	if clean.Result != triage.Incomplete || servicetest.Codes(clean.Reasons) != "no-record" {
		t.Errorf("a clean bare log is %s: %v", clean.Result, clean.Reasons)
	}
	if clusters := d.AllClusters(); d.RunCount() != 4 || len(clusters) != 1 || clusters[0].Occurrences != 3 {
		t.Errorf("%d runs, clusters %+v", d.RunCount(), clusters)
	}
}

func TestRunIsFiledUnderTheFirstConflictOfEachProcess(t *testing.T) {
	d := newDesk(t)
	run := d.Send(triage.Origin{}, testenv.TarGz(t, map[string]string{
		"race.101":       testenv.RaceLog("Push", "Grow", "Grow"),
		"../../race.102": testenv.RaceLog("Pop"),
		"queue.test":     binary,
	}))
	if run.RaceCount != 4 || len(run.Logs) != 2 || run.Logs[0].Name != "race.102" {
		t.Errorf("run = %+v", run)
	}
	if len(run.Skipped) != 1 || run.Skipped[0].Name != "queue.test" {
		t.Errorf("skipped = %v", run.Skipped)
	}
	clusters := d.AllClusters()
	for _, cluster := range clusters {
		if follower := strings.Contains(cluster.Title, "Grow"); cluster.Occurrences != 1 || follower != (cluster.FiledRuns == 0) {
			t.Errorf("cluster = %+v", cluster)
		}
	}
	if len(clusters) != 3 {
		t.Errorf("%d clusters", len(clusters))
	}
}

func TestRefusalsNameTheCauseAndStoreNothing(t *testing.T) {
	d, log := newDesk(t), testenv.RaceLog("Push")
	d.limits = bundle.Limits{Bytes: 1 << 20, Files: 5, Depth: 3}
	many := map[string]string{}
	for i := range 6 {
		many[fmt.Sprint(i)] = log
	}
	var link bytes.Buffer
	archive := tar.NewWriter(&link)
	if err := errors.Join(archive.WriteHeader(&tar.Header{Name: "a.log", Typeflag: tar.TypeSymlink, Linkname: "b.log"}), archive.Close()); err != nil {
		t.Fatal(err)
	}
	zipped, tarred, record := testenv.Zip(t, map[string]string{"a.log": log}), testenv.TarGz(t, map[string]string{"a.log": log}), testenv.ScriptRecord(nil)
	for name, test := range map[string]struct {
		body, says string
		kind       refusal.Kind
	}{
		"empty":         {"", "no log", refusal.Invalid},
		"empty zip":     {testenv.Zip(t, nil), "no log", refusal.Invalid},
		"binary":        {binary, "binary", refusal.Invalid},
		"only binaries": {testenv.Zip(t, map[string]string{"a.out": binary}), "a.out was skipped", refusal.Invalid},
		"only a link":   {link.String(), "link", refusal.Invalid},
		"cut zip":       {zipped[:len(zipped)-30], "cut off", refusal.Malformed},
		"cut tar.gz":    {tarred[:len(tarred)-4], "cut off", refusal.Malformed},
		"bomb":          {testenv.Gzip(t, log+strings.Repeat("\n", 2<<20)), "larger than 1 MiB", refusal.TooLarge},
		"many files":    {testenv.Zip(t, many), "more than 5 files", refusal.TooLarge},
		"deep":          {testenv.Gzip(t, testenv.Gzip(t, tarred)), "3 levels", refusal.TooLarge},
		"bad record":    {testenv.Zip(t, map[string]string{"record.json": "{}", "output.log": log}), "lacks run_id", refusal.Invalid},
		"two records":   {testenv.Zip(t, map[string]string{"a/record.json": record, "b/record.json": record}), "two records", refusal.Invalid},
	} {
		_, _, err := d.Try(triage.Origin{}, test.body)
		expectRefusal(t, name, err, test.kind, test.says)
	}
	logs, _ := filepath.Glob(filepath.Join(d.Dir, "logs", "*", "*"))
	scratch, _ := filepath.Glob(filepath.Join(d.Dir, "tmp", "*"))
	if d.RunCount() != 0 || len(logs)+len(scratch) > 0 {
		t.Errorf("left %d runs and %v %v", d.RunCount(), logs, scratch)
	}
}

func TestFailedWriteStoresNothingAndClears(t *testing.T) {
	d, log := newDesk(t), testenv.RaceLog("Push")
	logs := filepath.Join(d.Dir, "logs")
	if err := os.Rename(logs, logs+".away"); err != nil {
		t.Fatal(err)
	}
	_, _, err := d.Try(triage.Origin{}, log)
	if refused := refusal.From(err) != nil; err == nil || refused || d.RunCount() != 0 || len(d.AllClusters()) != 0 {
		t.Fatalf("error %v, %d runs", err, d.RunCount())
	}
	if err := os.Rename(logs+".away", logs); err != nil {
		t.Fatal(err)
	}
	d.Send(triage.Origin{}, log)
}

func TestRedactionComesBeforeStorage(t *testing.T) {
	d := newDesk(t)
	d.ChangeProject(triage.ProjectChange{Redact: &[]string{`order-\d+`}})
	d.Run(servicetest.Job{Origin: triage.Origin{Branch: "main", Commit: "aaaaaaa"}, Policy: "redact: ['tenant-\\d+']\n"})
	token := "ghp_" + strings.Repeat("a1B2", 9)
	run := d.Send(triage.Origin{}, testenv.Zip(t, map[string]string{
		"record.json":  testenv.ScriptRecord(map[string]any{"test_target": "order-77"}),
		"output.log":   "using " + token + " for order-77 of tenant-5\n" + testenv.RaceLog("Push"),
		"order-77.log": "",
	}))
	record := servicetest.Read(d.Desk, func(tx *store.Tx) (*triage.Record, error) { return tx.Record(run.ID) })
	stored := fmt.Sprint(d.text(run.Logs[0]), run, *record)
	for _, secret := range []string{token, "order-77", "tenant-5"} {
		if strings.Contains(stored, secret) {
			t.Errorf("%s was stored", secret)
		}
	}
	if !strings.Contains(stored, "/build/shop/queue/ring.go:41") || !strings.Contains(servicetest.Codes(run.Reasons), "not-redacted") {
		t.Errorf("stored %s", stored)
	}
}

func TestVerdictIsWorkedOutAgain(t *testing.T) {
	record, clean := testenv.ScriptRecord(nil), testenv.CleanLog
	zipped := testenv.Gzip(t, clean)
	hashed := func(text string) string {
		return testenv.ScriptRecord(map[string]any{"artifact_path": "race.log.gz", "log_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(text)))})
	}
	for name, test := range map[string]struct {
		files  map[string]string
		commit string
		codes  string
	}{
		"honest":           {files: map[string]string{"out/record.json": record, "out/output.log": clean, "out/packet.md": testenv.RaceLog("Push")}},
		"hidden race":      {files: map[string]string{"record.json": record, "output.log": clean, "race.9": testenv.RaceLog("Push")}, codes: "finding record-mismatch"},
		"hash of the gzip": {files: map[string]string{"record.json": hashed(zipped), "race.log.gz": zipped}},
		"hash of the text": {files: map[string]string{"record.json": hashed(clean), "race.log.gz": zipped}},
		"wrong hash":       {files: map[string]string{"record.json": hashed("other"), "race.log.gz": zipped}, codes: "record-mismatch"},
		"no log":           {files: map[string]string{"record.json": record}, codes: "artifact-missing"},
		"some other file":  {files: map[string]string{"record.json": record, "notes.txt": clean}, codes: "artifact-missing"},
		"other commit":     {files: map[string]string{"record.json": record, "output.log": clean}, commit: "abcdef0", codes: "record-mismatch"},
	} {
		t.Run(name, func(t *testing.T) {
			run := newDesk(t).Send(triage.Origin{Commit: test.commit}, testenv.Zip(t, test.files))
			if servicetest.Codes(run.Reasons) != test.codes || (run.Result == triage.Passed) != (test.codes == "") {
				t.Errorf("%s: %+v", run.Result, run.Reasons)
			}
		})
	}
}

func TestAttestedRecordsRequireOptIn(t *testing.T) {
	d := newDesk(t)
	allowed := d.Run(servicetest.Job{Origin: triage.Origin{Commit: "aaaaaaa"}})
	d.ChangeProject(triage.ProjectChange{AllowAttested: new(false)})
	if run := d.Run(servicetest.Job{Origin: triage.Origin{Commit: "bbbbbbb"}}); servicetest.Codes(run.Reasons) != "not-instrumented" {
		t.Errorf("reasons = %v", run.Reasons)
	}
	if verdict, err := d.Verdicts.OfRun(t.Context(), allowed); err != nil || !verdict.Attested || verdict.Result != triage.Passed {
		t.Errorf("the earlier verdict became %+v, %v", verdict, err)
	}
}

func expectRefusal(t *testing.T, name string, err error, kind refusal.Kind, says string) {
	t.Helper()
	if !refusal.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Errorf("%s: error %#v, want %d with %q", name, err, kind, says)
	}
}
