package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const lockTimeout = time.Second

// Growing the map waits for every reader, so it starts large. It costs only address space.
var initialMapSize = 1 << 30

// ErrInUse is wrapped by the error for a data folder that another process holds.
var ErrInUse = errors.New("in use by another racedesk")

// Open opens the data folder, and makes it if need be. It changes nothing in one that it refuses.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	s := &Store{dir: dir, path: filepath.Join(dir, databaseName)}
	if err := s.open(); err != nil {
		_ = s.Close()
		if damage, ok := errors.AsType[*damageError](err); ok {
			err = fmt.Errorf("%s is damaged, or is not a racedesk database (%w): it was left as it is, so restore a backup into a new folder", s.path, damage.cause)
		} else if errors.Is(err, ErrInUse) {
			err = fmt.Errorf("%w: stop that one, or give this one another --data folder", err)
		}
		return nil, err
	}
	return s, nil
}

func (s *Store) open() error {
	if err := s.inspect(); err != nil {
		return err
	}
	if err := s.openDatabase(false); err != nil {
		return err
	}
	s.sweepCopies()
	// Another racedesk may have had the folder since it was inspected.
	found, ready, err := s.readFormat()
	if err == nil && !ready {
		// A folder that is ready is not written to, so that a server starts on a full disk.
		err = s.migrate(found, format, migrations)
	}
	if err != nil {
		return err
	}
	// A server that was killed may have left its last commit unsynced. If this fails, so will every write, which says why.
	_ = s.db.Load().Sync()
	if err := s.prepareLogs(); err != nil {
		return fmt.Errorf("cannot prepare the data folder: %w", err)
	}
	return nil
}

// inspect looks the database over before bbolt may write to it, and makes that of a new folder.
func (s *Store) inspect() error {
	if info, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if err := lostDatabase(s.dir, err == nil); err != nil {
			return err
		}
		return s.createDatabase()
	}
	stopped, err := openReadOnly(s.dir, s.path)
	if err != nil {
		return err
	}
	defer func() { _ = stopped.Close() }()
	if _, _, err := stopped.readFormat(); err != nil {
		return err
	}
	s.warning = checkHeaders(s.path)
	return stopped.View(func(tx *Tx) error { return checkFreelist(tx.bolt) })
}

// Warning describes damage that Open could get past, and is nil if it met none.
func (s *Store) Warning() error {
	if s.warning == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.path, s.warning)
}

// lostDatabase is for a folder whose database is missing or empty. It fails if the folder has been in use.
func lostDatabase(dir string, empty bool) error {
	logs, _ := fs.Glob(os.DirFS(dir), "logs/*/*.zst")
	_, noToken := os.Stat(AdminTokenPath(dir))
	switch {
	case empty && (len(logs) > 0 || noToken == nil):
		return damaged("it is empty, and the folder has been in use")
	case len(logs) > 0:
		return damaged("it is missing, and the folder holds logs")
	}
	return nil
}

// createDatabase puts the file in place whole, so that a crash or a full disk leaves none that looks damaged.
func (s *Store) createDatabase() error {
	file, err := s.ScratchFile()
	if err != nil {
		return fmt.Errorf("cannot make the database: %w", err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_ = file.Close()
	db, err := bolt.Open(file.Name(), 0o600, nil)
	if err != nil {
		return fmt.Errorf("cannot make the database in %s: %w", s.dir, withoutPath(err))
	}
	if err := db.Close(); err != nil {
		return err
	}
	// It fails if another racedesk was quicker, or on a file system with no links, where bbolt then makes the file.
	_ = os.Link(file.Name(), s.path)
	return nil
}

// openStopped opens a folder that no server holds for reading, and makes nothing. Its format may be an older one.
func openStopped(dir string) (*Store, error) {
	path := filepath.Join(dir, databaseName)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if err := lostDatabase(dir, err == nil); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s is not a racedesk data folder: it holds no database", dir)
	}
	s, err := openReadOnly(dir, path)
	if err != nil {
		return nil, err
	}
	if _, _, err := s.readFormat(); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func openReadOnly(dir, path string) (*Store, error) {
	s := &Store{dir: dir, path: path}
	if err := s.openDatabase(true); err != nil {
		return nil, err
	}
	if err := s.View(func(tx *Tx) error { return checkRoot(tx.bolt) }); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) openDatabase(readOnly bool) (err error) {
	defer catchDamage(&err)()
	options := &bolt.Options{Timeout: lockTimeout, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType, NoSync: s.skipSyncs}
	// On Windows bbolt makes the file as long as its map.
	if !readOnly && !onWindows {
		options.InitialMmapSize = initialMapSize
	}
	options.OpenFile = func(path string, flags int, mode fs.FileMode) (*os.File, error) {
		file, err := os.OpenFile(path, flags, mode)
		if err == nil {
			s.opened, err = file.Stat()
		}
		return file, err
	}
	db, err := bolt.Open(s.path, 0o600, options)
	_, system := errors.AsType[syscall.Errno](err)
	switch {
	case system:
		return fmt.Errorf("cannot open %s: %w", s.path, withoutPath(err))
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is %w", s.dir, ErrInUse)
	case errors.Is(err, bolterrors.ErrVersionMismatch):
		return damaged("it has a layout that this racedesk does not know: if a newer one wrote it, upgrade")
	case err != nil:
		return damaged("it has no valid header")
	}
	if !s.inPlace() {
		// Whoever held the lock has put another file there.
		return errors.Join(db.Close(), s.openDatabase(readOnly))
	}
	s.db.Store(db)
	return nil
}

// readFormat returns the format of the data, which is today's for a new database, and whether it needs no migration or new bucket.
func (s *Store) readFormat() (found int, ready bool, err error) {
	err = s.View(func(tx *Tx) error {
		if first, _ := tx.bolt.Cursor().First(); first == nil {
			found = format
			return lostDatabase(s.dir, true)
		}
		if unfinishedRestore.in(tx) != nil {
			return fmt.Errorf("a restore into %s did not finish: run 'racedesk restore' again", s.dir)
		}
		if meta.in(tx) == nil {
			return damaged("it has no format version")
		}
		if found, err = strconv.Atoi(string(meta.in(tx).Get(formatKey))); err != nil || found < 1 {
			return damaged("its format version is unreadable")
		}
		if found < oldestFormat {
			return fmt.Errorf("%s is of format %d, which no release of racedesk wrote or reads: give it a new --data folder", s.path, found)
		}
		if found > format {
			return fmt.Errorf("%s was written by a newer racedesk (format %d, and this one reads up to %d): upgrade racedesk", s.path, found, format)
		}
		ready = found == format
		for _, b := range buckets {
			ready = ready && b.in(tx) != nil
		}
		return nil
	})
	return found, ready, err
}
