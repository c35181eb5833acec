package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Tx is a transaction. What it returns stays valid after it ends.
type Tx struct{ bolt *bolt.Tx }

// View runs read in a read-only transaction. Keep it short: it holds back the reuse of pages.
func (s *Store) View(read func(*Tx) error) (err error) {
	defer catchDamage(&err)()
	tx, err := s.begin(false)
	if err != nil {
		if tx, err = s.beginMended(); err != nil {
			return err
		}
	}
	defer func() { _ = tx.Rollback() }()
	return read(&Tx{bolt: tx})
}

// beginMended starts a read after a write has failed in a way that takes reopening, which may be under way.
func (s *Store) beginMended() (*bolt.Tx, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	mendErr := s.mend()
	tx, err := s.begin(false)
	if err != nil {
		return nil, errors.Join(mendErr, err)
	}
	return tx, nil
}

// Read is View for a function that returns a value.
func Read[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value, err = read(tx)
		return err
	})
	return value, err
}

// Update runs write in a transaction, which is on disk when it returns nil and undone otherwise.
func (s *Store) Update(write func(*Tx) error) (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.mend(); err != nil {
		return s.noteWrite(err)
	}
	if !s.inPlace() {
		return s.noteWrite(damaged("it was removed or replaced while the server ran"))
	}
	defer catchDamage(&err)()
	tx, err := s.begin(true)
	if err != nil {
		return s.noteWrite(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := write(&Tx{bolt: tx}); err != nil {
		return err
	}
	return s.noteWrite(s.commit(tx))
}

// Write is Update for a function that returns a value.
func Write[T any](s *Store, write func(*Tx) (T, error)) (value T, err error) {
	err = s.Update(func(tx *Tx) error {
		value, err = write(tx)
		return err
	})
	return value, err
}

var errWrecked = damaged("it was emptied or overwritten while the server ran")

func (s *Store) begin(writable bool) (*bolt.Tx, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.wrecked {
		return nil, errWrecked
	}
	// It stays set if bbolt panics for want of a header, since bbolt then keeps its locks for ever.
	s.wrecked = true
	tx, err := s.db.Load().Begin(writable)
	s.wrecked = false
	return tx, err
}

// inPlace reports whether the file that is open is still the folder's database.
func (s *Store) inPlace() bool {
	now, err := os.Stat(s.path)
	return err == nil && os.SameFile(now, s.opened) || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// repair is what a failed commit has left to do before the next may start.
type repair struct {
	// takeBack is the ID of a transaction whose header was written and could not be synced, or else 0.
	takeBack int
	reopen   bool
}

func (s *Store) commit(tx *bolt.Tx) error {
	id := tx.ID()
	// It stays set if the commit panics, and so loses track of pages.
	s.repair.reopen = true
	err := tx.Commit()
	if s.repair.reopen = false; err == nil {
		return nil
	}
	s.afterFailedCommit(id)
	return commitError(s.path, err)
}

// afterFailedCommit copes with the failures that bbolt does not get over. After a failed remap it has no map at all.
// After a failed sync of the header it shows the transaction as done, and takes the pages of the one before for free.
func (s *Store) afterFailedCommit(id int) {
	if now, failure := s.begin(false); failure != nil {
		s.repair.reopen = true
	} else {
		if now.ID() == id {
			s.repair = repair{takeBack: id, reopen: true}
		}
		_ = now.Rollback()
	}
	// What fails of it now is tried again before the next write.
	_ = s.mend()
}

// mend does what is left to repair. The caller holds writing.
func (s *Store) mend() (err error) {
	if s.closed {
		return bolterrors.ErrDatabaseNotOpen
	}
	if s.repair.takeBack != 0 {
		if err = takeBack(s.path, s.repair.takeBack); err == nil {
			s.repair.takeBack = 0
		}
	}
	if s.repair.reopen {
		_ = s.db.Load().Close()
		if failure := s.openDatabase(false); failure != nil {
			return fmt.Errorf("cannot open the database again after a failed write: %w", failure)
		}
		s.repair.reopen = s.repair.takeBack != 0 && !isTakenBack(s, s.repair.takeBack)
	}
	return err
}

func isTakenBack(s *Store, id int) bool {
	tx, err := s.begin(false)
	if err != nil {
		return false
	}
	defer func() { _ = tx.Rollback() }()
	return tx.ID() < id
}

// takeBack overwrites the header of the last transaction with that of the one before, whose pages are all still there.
func takeBack(path string, id int) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	header := make([]byte, headerSize)
	if _, err := file.ReadAt(header, 0); err != nil {
		return err
	}
	// bbolt writes its two headers in turn.
	pageSize, last := int64(native.Uint32(header[headerPageSize:])), int64(id%2)
	if _, err := file.ReadAt(header, (1-last)*pageSize); err != nil {
		return err
	}
	if _, err := file.WriteAt(header[pageHeaderSize:], last*pageSize+pageHeaderSize); err != nil {
		return err
	}
	return file.Sync()
}
