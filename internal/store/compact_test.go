//go:build unix

package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestCompactionKeepsTheDataItsOwnerAndItsPlace(t *testing.T) {
	s, _ := smallBackup(t)
	check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Put(key("ballast"), make([]byte, 4<<20)) }))
	check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Delete(key("ballast")) }))
	if _, _, err := Compact(t.Context(), s.dir); !errors.Is(err, ErrInUse) {
		t.Errorf("while it is served: %v", err)
	}
	elsewhere, owner := filepath.Join(t.TempDir(), "linked.db"), os.Geteuid()
	check(t, errors.Join(s.Close(), os.Rename(s.path, elsewhere), os.Symlink(elsewhere, s.path), os.Chmod(elsewhere, 0o640)))
	check(t, os.WriteFile(elsewhere+".compacting", []byte("left by a crash"), 0o600))
	if owner == 0 {
		owner = 65532
		check(t, os.Chown(elsewhere, owner, owner))
	}

	before, after, err := Compact(t.Context(), s.dir)
	info, failure := os.Stat(elsewhere)
	check(t, errors.Join(err, failure))
	if before-after < 4<<20 || info.Size() != after || info.Mode() != 0o640 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("from %d to %d bytes, and the file is %+v", before, after, info)
	}
	if left, err := os.ReadDir(filepath.Dir(elsewhere)); len(left) != 1 || err != nil {
		t.Errorf("it left %v (%v)", left, err)
	}
	s = open(t, s.dir)
	if next := storeRunWith(t, s, "next"); next.ID != 4 {
		t.Errorf("the next run is %s", next.ID)
	}
	if report, err := s.Check(t.Context()); !report.Consistent || report.Runs != 4 || err != nil {
		t.Errorf("check: %+v, %v", report, err)
	}
}

func TestADamagedDatabaseIsNeitherCompactedNorBackedUp(t *testing.T) {
	s, _ := smallBackup(t)
	check(t, s.Close())
	pages, err := os.ReadFile(s.path)
	clear(pages[2*os.Getpagesize():])
	check(t, errors.Join(err, os.WriteFile(s.path, pages, 0o600)))
	var backup bytes.Buffer
	_, _, compacting := Compact(t.Context(), s.dir)
	for _, err := range []error{compacting, Backup(t.Context(), s.dir, &backup)} {
		if err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("error %v", err)
		}
	}
	if after, err := os.ReadFile(s.path); !bytes.Equal(after, pages) || backup.Len() > 0 || err != nil {
		t.Errorf("something was written (%v)", err)
	}
}
