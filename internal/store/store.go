// Package store keeps a server's data: a bbolt file, and the logs as files beside it.
// It is the only code that knows a bucket or a key. Each feature declares its buckets, and its
// methods on Tx, in a file of its own.
package store

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

const (
	// format changes when an older racedesk would misread the data, and then needs a step in migrations.
	// A new bucket needs no change.
	format = 3
	// oldestFormat is that of the first release.
	oldestFormat = 2
	databaseName = "racedesk.db"
)

var (
	meta      = newBucket("meta")
	formatKey = key("format")
)

// ErrNotFound is wrapped by every error about something that is not stored.
var ErrNotFound = errors.New("not found")

// Store is an open data folder. One process holds it at a time.
type Store struct {
	dir string
	// path is that of the database.
	path      string
	db        atomic.Pointer[bolt.DB]
	skipSyncs bool
	migration *Migration
	warning   error
	guard     logGuard

	// writing is held for a write, and guards the three fields below it.
	writing sync.Mutex
	opened  fs.FileInfo
	repair  repair
	closed  bool

	// starting is held while a transaction starts, and guards wrecked.
	starting sync.Mutex
	wrecked  bool

	writeFailures atomic.Uint64
}

// SkipSyncs stops the store from waiting for the disk. It is for data that will be thrown away, and
// must be called before any other use.
func (s *Store) SkipSyncs() { s.skipSyncs, s.db.Load().NoSync = true, true }

// Close waits for the transactions that are open, and releases the folder.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.closed = true
	s.starting.Lock()
	db, wrecked := s.db.Load(), s.wrecked
	s.starting.Unlock()
	if db == nil || wrecked {
		return nil
	}
	return db.Close()
}
