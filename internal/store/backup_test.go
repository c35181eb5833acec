package store

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
	"github.com/racedesk/racedesk/triage"
)

// smallBackup is of three runs, two of which share a log.
func smallBackup(t *testing.T) (*Store, []byte) {
	t.Helper()
	s := open(t, t.TempDir())
	s.SkipSyncs()
	for _, text := range []string{"one", "two", "one"} {
		storeRunWith(t, s, text)
	}
	var backup bytes.Buffer
	check(t, s.Backup(t.Context(), &backup))
	return s, backup.Bytes()
}

type archived struct {
	tar.Header
	contents []byte
}

// repacked is a backup that someone has opened with tar and changed.
func repacked(t *testing.T, backup []byte, change func([]archived) []archived) []byte {
	t.Helper()
	frame, err := zstd.NewReader(bytes.NewReader(backup))
	check(t, err)
	defer frame.Close()
	var entries []archived
	for archive := tar.NewReader(frame); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		contents, failure := io.ReadAll(archive)
		check(t, errors.Join(err, failure))
		entries = append(entries, archived{*header, contents})
	}
	return packTar(t, change(entries))
}

func packTar(t *testing.T, entries []archived) []byte {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		entry.Size = int64(len(entry.contents))
		check(t, archive.WriteHeader(&entry.Header))
		_, err := archive.Write(entry.contents)
		check(t, err)
	}
	check(t, archive.Close())
	return zstd.EncodeTo(nil, packed.Bytes())
}

// wantRestored expects the three runs and two logs that the tests back up.
func wantRestored(t *testing.T, dir string, backup []byte) {
	t.Helper()
	summary, report, err := Restore(t.Context(), dir, bytes.NewReader(backup))
	check(t, err)
	if !report.Consistent || report.Runs != 3 || summary.Logs != 2 || report.UnusedLogs > 0 {
		t.Errorf("restored %+v, %+v", summary, report)
	}
}

func wantRefused(t *testing.T, dir string, backup []byte, says string) {
	t.Helper()
	if _, _, err := Restore(t.Context(), dir, bytes.NewReader(backup)); err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("error %v, want %q", err, says)
	}
}

func TestRestoreRefusesWhatIsNotAWholeBackupAndLeavesNothing(t *testing.T) {
	_, backup := smallBackup(t)
	entry := func(i int, change func(*archived)) []byte {
		return repacked(t, backup, func(all []archived) []archived { change(&all[i]); return all })
	}
	head := func(text string) []byte { return entry(0, func(e *archived) { e.contents = []byte(text) }) }
	named := func(name string) []byte { return entry(2, func(e *archived) { e.Name = name }) }
	parent := t.TempDir()
	for name, test := range map[string]struct {
		backup []byte
		says   string
	}{
		"empty":          {nil, "is empty"},
		"text":           {[]byte("some notes"), "not a racedesk backup"},
		"other zstd":     {zstd.EncodeTo(nil, []byte("some notes")), "not a racedesk backup"},
		"other tar":      {packTar(t, []archived{{Header: tar.Header{Name: "notes"}}}), "not a racedesk backup"},
		"half":           {backup[:len(backup)/2], "cut short"},
		"all but a byte": {backup[:len(backup)-1], "cut short"},
		"twice":          {slices.Concat(backup, backup), "goes on after its end"},
		"newer backup":   {head(`{"format": 99}`), "newer racedesk"},
		"newer database": {head(`{"format": 1, "database_format": 99}`), "newer racedesk"},
		"changed log":    {entry(2, func(e *archived) { e.contents[0]++ }), "checksum is wrong"},
		"changed page":   {entry(1, func(e *archived) { e.contents[len(e.contents)-1]++ }), "checksum is wrong"},
		"log left out":   {repacked(t, backup, func(all []archived) []archived { return slices.Delete(all, 2, 3) }), "checksum is wrong"},
		"end left out":   {repacked(t, backup, func(all []archived) []archived { return all[:len(all)-1] }), "cut short"},
		"log twice":      {repacked(t, backup, func(all []archived) []archived { return slices.Insert(all, 2, all[2]) }), "twice"},
		"dot dot":        {named("logs/../../../escaped"), "does not belong"},
		"absolute":       {named(filepath.Join(parent, "escaped")), "does not belong"},
		"admin token":    {named("admin-token"), "does not belong"},
		"link":           {entry(2, func(e *archived) { e.Typeflag, e.Linkname, e.contents = tar.TypeSymlink, parent, nil }), "does not belong"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRefused(t, filepath.Join(parent, "data"), test.backup, test.says)
			if left, err := os.ReadDir(parent); len(left) > 0 || err != nil {
				t.Fatalf("it left %v (%v)", left, err)
			}
		})
	}
	wantRestored(t, filepath.Join(parent, "data"), repacked(t, backup, slices.Clone))
}

func TestNoCutOfABackupLooksWhole(t *testing.T) {
	_, backup := smallBackup(t)
	for length := len(backup) - 1; length > 0; length -= 1 + (len(backup)-length)/20 {
		if _, err := VerifyBackup(bytes.NewReader(backup[:length])); !errors.Is(err, errBackupCut) {
			t.Fatalf("%d bytes of %d: %v", length, len(backup), err)
		}
	}
}

// FuzzBackup changes the tar, since the frame's checksum would stop nearly every change of the file.
func FuzzBackup(f *testing.F) {
	var whole bytes.Buffer
	w, _ := newBackupWriter(&whole, backupHead{Format: backupFormat})
	want := databaseName + "=pages " + backupLogName(strings.Repeat("ab", sha256.Size)) + "=text "
	for entry := range strings.FieldsSeq(want) {
		name, contents, _ := strings.Cut(entry, "=")
		_ = w.add(name, int64(len(contents)), strings.NewReader(contents))
	}
	_ = w.finish(backupEnd{})
	seed, _ := zstd.DecodeTo(nil, whole.Bytes())
	fuzzing.Run(f, [][]byte{seed}, func(t *testing.T, archive []byte) {
		got := ""
		r, err := newBackupReader(bytes.NewReader(zstd.EncodeTo(nil, archive)))
		if err == nil {
			defer r.frame.Close()
			_, err = r.unpack(func(name string, contents io.Reader) error {
				if !filepath.IsLocal(name) {
					t.Errorf("it gave the path %q", name)
				}
				text, err := io.ReadAll(contents)
				got += fmt.Sprintf("%s=%s ", name, text)
				return err
			})
		}
		if err == nil && got != want || err != nil && bytes.Equal(archive, seed) {
			t.Errorf("it gave %q and %v", got, err)
		}
	})
}

func TestRestoreOverwritesNothing(t *testing.T) {
	s, backup := smallBackup(t)
	wantRefused(t, s.dir, backup, "in use by another racedesk")
	check(t, s.Close())
	wantRefused(t, s.dir, backup, "is not empty")
	if report, err := Check(t.Context(), s.dir); !report.Consistent || report.Logs != 2 || err != nil {
		t.Errorf("the folder is now %+v, %v", report, err)
	}
	check(t, os.Remove(s.path))
	wantRefused(t, s.dir, backup, "is not empty")

	mount := t.TempDir()
	check(t, os.Mkdir(filepath.Join(mount, "lost+found"), 0o700))
	wantRefused(t, mount, backup[:len(backup)-1], "cut short")
	wantRestored(t, mount, backup)
}

func TestAnUnfinishedRestoreCannotBeServedAndCanBeRepeated(t *testing.T) {
	_, backup := smallBackup(t)
	dir := t.TempDir()
	standIn, err := reserveFolder(dir)
	check(t, err)
	for _, left := range []string{stagingName, "logs"} {
		check(t, os.MkdirAll(filepath.Join(dir, left, "00"), 0o700))
	}
	if _, err := Open(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("during the restore: %v", err)
	}
	check(t, standIn.Close())
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("after its crash: %v", err)
	}
	wantRestored(t, dir, backup)
	open(t, dir)
}

// onFirstWrite is a client that is slow to take a backup.
type onFirstWrite struct {
	bytes.Buffer
	meanwhile func()
}

func (w *onFirstWrite) Write(data []byte) (int, error) {
	if w.Len() == 0 {
		w.meanwhile()
	}
	return w.Buffer.Write(data)
}

func TestBackupIsOfOneMomentAndHoldsNoTransaction(t *testing.T) {
	s, _ := smallBackup(t)
	backup := &onFirstWrite{meanwhile: func() {
		if reading := s.db.Load().Stats().OpenTxN; reading > 0 {
			t.Errorf("%d transactions wait for the client", reading)
		}
		storeRunWith(t, s, "later")
		check(t, s.Update(func(tx *Tx) error {
			project, err := tx.Project("acme/shop")
			run, failure := tx.Run(2)
			return errors.Join(err, failure, tx.RemoveRun(project, run))
		}))
		wantSwept(t, s, 0)
	}}
	check(t, s.Backup(t.Context(), backup))
	wantRestored(t, t.TempDir(), backup.Bytes())
	wantSwept(t, s, 1)
	if left, err := os.ReadDir(s.scratchDir()); len(left) > 0 || err != nil {
		t.Errorf("it left %v (%v)", left, err)
	}
}

func TestBackupSavesTheRestOfAFolderThatLostLogs(t *testing.T) {
	s, _ := smallBackup(t)
	logOf := func(run triage.Run) string { return s.logPath(run.Logs[0].SHA256) }
	check(t, errors.Join(os.Remove(logOf(storeRunWith(t, s, "missing"))), os.Truncate(logOf(storeRunWith(t, s, "damaged")), 5), s.Close()))
	var backup bytes.Buffer
	check(t, Backup(t.Context(), s.dir, &backup))
	summary, report, err := Restore(t.Context(), t.TempDir(), &backup)
	if err != nil || summary.Logs != 2 || summary.LostLogs != 2 || len(report.Problems) != 2 || report.Runs != 5 {
		t.Errorf("restored %+v, %+v, %v", summary, report, err)
	}
}
