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
		guard.held = map[string]int{}
	}
	if w.held == "" {
		guard.held[sum]++
	}
	if w.held = sum; guard.spared != nil {
		guard.spared[sum] = true
	}
	guard.Unlock()
	if _, err := os.Lstat(w.store.logPath(sum)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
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

func (w *LogWriter) letGo() {
	if w.held == "" {
		return
	}
	guard := &w.store.guard
	guard.Lock()
	defer guard.Unlock()
	if guard.held[w.held]--; guard.held[w.held] == 0 {
		delete(guard.held, w.held)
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
