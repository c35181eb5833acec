package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

// eachZeroedPage damages a stopped store's database in each of its first pages in turn.
func eachZeroedPage(t *testing.T, s *Store, pages int, test func(page int)) {
	t.Helper()
	sound, err := os.ReadFile(s.path)
	check(t, err)
	for page := range pages {
		damaged := slices.Clone(sound)
		clear(damaged[page*os.Getpagesize():][:os.Getpagesize()])
		check(t, os.WriteFile(s.path, damaged, 0o600))
		test(page)
	}
}

func TestABackupThatIsCalledSoundRestores(t *testing.T) {
	s, _ := smallBackup(t)
	// Its value runs over several pages, of which only the first has a header to check.
	long := make([]byte, 4*os.Getpagesize())
	_, _ = rand.NewChaCha8([32]byte{}).Read(long)
	check(t, s.Update(func(tx *Tx) error {
		return tx.SaveRecord(1, triage.Record{ChangedPaths: []string{string(bytes.ToValidUTF8(long, nil))}})
	}))
	size, err := Read(s, func(tx *Tx) (int64, error) { return tx.bolt.Size(), nil })
	check(t, errors.Join(err, s.Close(), os.Truncate(s.path, size)))
	outcomes := map[string]int{}
	eachZeroedPage(t, s, int(size)/os.Getpagesize(), func(page int) {
		served := func(out io.Writer) error {
			s, err := openStopped(s.dir)
			if err != nil {
				return err
			}
			return errors.Join(s.Backup(t.Context(), out), s.Close())
		}
		for _, take := range []func(io.Writer) error{served, func(out io.Writer) error { return Backup(t.Context(), s.dir, out) }} {
			var backup bytes.Buffer
			if take(&backup) != nil {
				outcomes["refused"]++
				continue
			}
			summary, report, err := Restore(t.Context(), t.TempDir(), &backup)
			if err != nil || report.Consistent != summary.Sound() {
				t.Errorf("page %d: the backup is %+v, and restores as %+v, %v", page, summary, report, err)
			}
			outcomes[map[bool]string{true: "sound", false: "incomplete"}[summary.Sound()]]++
		}
	})
	if len(outcomes) != 3 {
		t.Errorf("not every outcome was met: %v", outcomes)
	}
}

func TestEitherHeaderOpensACompactedDatabaseWhole(t *testing.T) {
	s, _ := smallBackup(t)
	check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Put(key("ballast"), make([]byte, 1<<20)) }))
	check(t, errors.Join(s.Update(func(tx *Tx) error { return meta.in(tx).Delete(key("ballast")) }), s.Close()))
	if before, after, err := Compact(t.Context(), s.dir); after >= before || err != nil {
		t.Fatalf("from %d to %d bytes: %v", before, after, err)
	}
	eachZeroedPage(t, s, 2, func(header int) {
		opened := open(t, s.dir)
		_, err := Read(opened, func(tx *Tx) (triage.Run, error) { return tx.Run(3) })
		if check(t, opened.Close()); err != nil || opened.Warning() == nil {
			t.Errorf("without header %d: error %v, warning %v", header, err, opened.Warning())
		}
	})
}

func TestEitherHeaderOpensANewDatabase(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, errors.Join(s.Close(), os.WriteFile(AdminTokenPath(s.dir), []byte("token"), 0o600)))
	eachZeroedPage(t, s, 2, func(int) { check(t, open(t, s.dir).Close()) })
}

func TestOpenSweepsTheCopiesOfKilledCommands(t *testing.T) {
	s := open(t, t.TempDir())
	kept := s.path + ".format2-0123456789ab"
	check(t, errors.Join(s.Close(), os.WriteFile(kept, nil, 0o600),
		os.WriteFile(s.path+compactingSuffix, nil, 0o600), os.WriteFile(s.path+".format2-partial", nil, 0o600)))
	if left := databaseCopies(t, open(t, s.dir)); len(left) != 1 || filepath.Base(left[0]) != filepath.Base(kept) {
		t.Errorf("the folder holds %v", left)
	}
}
