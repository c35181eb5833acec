// Package store keeps a server's data: a bbolt file, and the logs as files beside it.
// It is the only code that knows a bucket or a key. Each feature declares its buckets, and its
// methods on Tx, in a file of its own.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// format changes when an older racedesk would misread the data, and then needs a step in migrations.
	// A new bucket needs no change.
	format       = 1
	databaseName = "racedesk.db"
	lockTimeout  = time.Second
	// Growing the map waits for every reader, so it starts large. It costs only address space.
	initialMapSize = 1 << 30
)

var (
	meta      = newBucket("meta")
	formatKey = key("format")
)

// ErrNotFound is wrapped by every error about something that is not stored.
var ErrNotFound = errors.New("not found")

// Store is an open data folder. One process holds it at a time.
type Store struct {
	db        *bolt.DB
	dir       string
	migration *Migration
	guard     logGuard
}

// Tx is a transaction. What it returns stays valid after it ends.
type Tx struct{ bolt *bolt.Tx }

// Open opens the data folder, and makes it if need be.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	s := &Store{dir: dir}
	err := s.openDatabase(filepath.Join(dir, databaseName))
	if err == nil {
		err = s.prepareLogs()
	}
	if err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		return nil, err
	}
	return s, nil
}

func (s *Store) openDatabase(path string) (err error) {
	// bbolt panics on a damaged page, and faults on one that lies past the end of a cut file.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = damaged(path, errors.New("a page cannot be read"))
		}
	}()
	s.db, err = bolt.Open(path, 0o600, &bolt.Options{
		Timeout: lockTimeout, InitialMmapSize: initialMapSize, FreelistType: bolt.FreelistMapType,
	})
	if _, system := errors.AsType[*os.PathError](err); system {
		return fmt.Errorf("cannot open the database: %w", err)
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use by another racedesk: stop that one, or give this one another --data folder", s.dir)
	}
	if err != nil {
		return damaged(path, err)
	}
	found, err := Read(s, func(tx *Tx) (int, error) { return tx.format(path) })
	if err != nil {
		return err
	}
	return s.migrate(found, format, migrations)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged, or is not a racedesk database (%w): restore it from a backup", path, cause)
}

// format returns the format of the data, which is today's for a new database.
func (tx *Tx) format(path string) (int, error) {
	if first, _ := tx.bolt.Cursor().First(); first == nil {
		return format, nil
	}
	if meta.in(tx) == nil {
		return 0, damaged(path, errors.New("it has no format version"))
	}
	found, err := strconv.Atoi(string(meta.in(tx).Get(formatKey)))
	if err != nil || found < 1 {
		return 0, damaged(path, errors.New("its format version is unreadable"))
	}
	if found > format {
		return 0, fmt.Errorf("%s was written by a newer racedesk (format %d, and this one reads up to %d): upgrade racedesk", path, found, format)
	}
	return found, nil
}

// SkipSyncs stops the store from waiting for the disk. It is for data that will be thrown away, and
// must be called before any other use.
func (s *Store) SkipSyncs() { s.db.NoSync = true }

// Close waits for the transactions that are open, and releases the folder.
func (s *Store) Close() error { return s.db.Close() }

// View runs read in a read-only transaction. Keep it short: it holds back the reuse of pages.
func (s *Store) View(read func(*Tx) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return read(&Tx{tx}) })
}

// Update runs write in a transaction, which is on disk when it returns nil and undone otherwise.
func (s *Store) Update(write func(*Tx) error) error {
	return s.db.Update(func(tx *bolt.Tx) error { return write(&Tx{tx}) })
}

// Read is View for a function that returns a value.
func Read[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value, err = read(tx)
		return err
	})
	return value, err
}
