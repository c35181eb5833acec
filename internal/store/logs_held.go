package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// logGuard keeps the sweep away from the log files that work in flight counts on.
type logGuard struct {
	sync.Mutex
	// held counts, for each log, the uploads that have kept it and have not ended.
	held map[string]int
	// alone has, for a log, the one upload that has held it since none did.
	alone map[string]*LogWriter
	// spared is set during a sweep, and has each log that was held at any time since it began.
	spared map[string]bool
	// readers counts those who read the logs of an earlier moment, as a backup does.
	readers int
}

// unfiledDir has a name for each log that was put in place by an upload that is not yet stored.
// That mark, and not the database's silence, tells an orphan: the database may be lost, or an older copy.
func (s *Store) unfiledDir() string { return filepath.Join(s.dir, "unfiled") }

// hold must come before the log's file is looked for or put in place.
func (w *LogWriter) hold() error {
	sum, guard := w.SHA256(), &w.store.guard
	guard.Lock()
	if guard.held == nil {
		guard.held, guard.alone = map[string]int{}, map[string]*LogWriter{}
	}
	if w.held == "" {
		if guard.held[sum]++; guard.held[sum] == 1 {
			guard.alone[sum] = w
		} else {
			delete(guard.alone, sum)
		}
	}
	if w.held = sum; guard.spared != nil {
		guard.spared[sum] = true
	}
	guard.Unlock()
	if _, err := os.Lstat(w.store.logPath(sum)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w.isNew = true
	// A link needs no inode, and ext4 grows slow at finding one when many were freed of late.
	mark := filepath.Join(w.store.unfiledDir(), sum)
	if err := os.Link(w.file.Name(), mark); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	// It must not truncate: another upload of this log may have just linked it there.
	file, err := os.OpenFile(mark, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Filed says that a transaction which refers to the log is committed.
func (w *LogWriter) Filed() {
	// The sweep clears a mark that stays, once it has found what refers to the log.
	_ = os.Remove(filepath.Join(w.store.unfiledDir(), w.SHA256()))
}

// Withdraw says that the transaction which would have referred to the log has failed, or will not run.
// The file goes at once if no one else can count on it, since a full disk cannot wait for the sweep.
func (w *LogWriter) Withdraw() {
	if !w.isNew || w.store.inDoubt() {
		return
	}
	guard := &w.store.guard
	guard.Lock()
	defer guard.Unlock()
	if guard.alone[w.held] != w {
		return
	}
	if _, err := removeIfThere(w.store.logPath(w.held)); err == nil {
		_ = os.Remove(filepath.Join(w.store.unfiledDir(), w.held))
	}
}

// inDoubt reports whether a commit that failed may yet be found on disk.
func (s *Store) inDoubt() bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.repair != repair{}
}

func (w *LogWriter) letGo() {
	if w.held == "" {
		return
	}
	guard := &w.store.guard
	guard.Lock()
	defer guard.Unlock()
	if guard.held[w.held]--; guard.held[w.held] == 0 {
		delete(guard.held, w.held)
		delete(guard.alone, w.held)
	}
	w.held = ""
}

// holdAllLogs keeps every log file in place until release is called.
func (s *Store) holdAllLogs() (release func()) {
	add := func(delta int) {
		s.guard.Lock()
		defer s.guard.Unlock()
		s.guard.readers += delta
	}
	add(1)
	return func() { add(-1) }
}
