package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// underWindowsRules has the store act as on Windows, and on Linux refuses to rename over a file that is open.
func underWindowsRules(t *testing.T) {
	t.Helper()
	was := onWindows
	t.Cleanup(func() { onWindows, rename = was, os.Rename })
	onWindows, rename = true, func(from, to string) error {
		target, _ := os.Stat(to)
		held, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range held {
			if info, err := os.Stat(descriptor); err == nil && os.SameFile(info, target) {
				return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrPermission}
			}
		}
		return os.Rename(from, to)
	}
}

func TestAFoldersLifeUnderWindowsRules(t *testing.T) {
	underWindowsRules(t)
	s := open(t, t.TempDir())
	reader, err := s.OpenLog(storeRunWith(t, s, "one").Logs[0].SHA256)
	check(t, err)
	storeRunWith(t, s, "one")
	check(t, reader.Close())
	check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Put(key("ballast"), make([]byte, 1<<20)) }))
	check(t, s.Update(func(tx *Tx) error { return meta.in(tx).Delete(key("ballast")) }))
	if info, err := os.Stat(s.path); err != nil || info.Size() > 8<<20 {
		t.Errorf("the database is %+v (%v)", info, err)
	}
	var backup bytes.Buffer
	check(t, errors.Join(s.Backup(t.Context(), &backup), s.Close()))

	if before, after, err := Compact(t.Context(), s.dir); err != nil || after >= before {
		t.Errorf("compacted from %d to %d bytes: %v", before, after, err)
	}
	restored := filepath.Join(t.TempDir(), "restored")
	_, _, err = Restore(t.Context(), restored, io.LimitReader(bytes.NewReader(backup.Bytes()), int64(backup.Len()-1)))
	if _, absent := os.Stat(restored); err == nil || absent == nil {
		t.Errorf("a backup that is cut gives %v, and leaves its folder: %t", err, absent == nil)
	}
	_, _, err = Restore(t.Context(), restored, &backup)
	check(t, err)
	for _, dir := range []string{s.dir, restored} {
		if report, err := Check(t.Context(), dir); err != nil || !report.Consistent || report.Runs != 2 {
			t.Errorf("check: %+v, %v", report, err)
		}
	}
}

func TestADamagedLogThatCannotBeReplacedIsNotKept(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, os.WriteFile(s.logPath(storeRunWith(t, s, "one").Logs[0].SHA256), []byte("damaged"), 0o600))
	t.Cleanup(func() { rename = os.Rename })
	rename = func(string, string) error { return fs.ErrPermission }
	w, err := s.NewLog()
	check(t, err)
	defer w.Discard()
	_, err = io.WriteString(w, "one")
	if check(t, errors.Join(err, w.Close())); w.Keep() == nil {
		t.Error("it was kept")
	}
}
