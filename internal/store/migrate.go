package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// migrations[n] rewrites data of format n as format n+1. It finds every declared bucket there, and
// may not touch the logs: the copy that is made first holds the database alone.
var migrations = map[int]func(*Tx) error{2: migrateClusters}

// Migration says how Open brought a folder of an older format up to date.
type Migration struct {
	From, To int
	// Backup is the path of the database as it was before.
	Backup string
}

// Migration returns nil unless Open migrated the folder.
func (s *Store) Migration() *Migration { return s.migration }

// migrate brings the database to the format that follows the last of the steps. They share one
// transaction, so a crash or a failure leaves the old format whole.
func (s *Store) migrate(from, to int, steps map[int]func(*Tx) error) error {
	if from == to {
		prepare := func(tx *Tx) error { return tx.prepare(to) }
		if err := s.Update(prepare); err != nil {
			return err
		}
		// Again for the other header, which in a new database would stand for an empty one.
		return s.Update(prepare)
	}
	backup, err := s.copyDatabase(from)
	if err != nil {
		return fmt.Errorf("%s must be migrated from format %d to %d, and the backup that comes first failed, so nothing was changed: %w", s.dir, from, to, err)
	}
	err = s.Update(func(tx *Tx) error {
		err := tx.prepare(to)
		for n := from; n < to && err == nil; n++ {
			err = steps[n](tx)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the migration of %s from format %d to %d failed and changed nothing, so the earlier racedesk still opens it: %w", s.dir, from, to, err)
	}
	s.migration = &Migration{From: from, To: to, Backup: backup}
	return nil
}

// prepare makes the buckets that are missing, and notes the format.
func (tx *Tx) prepare(format int) error {
	for _, name := range buckets {
		if _, err := tx.bolt.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return meta.in(tx).Put(formatKey, []byte(strconv.Itoa(format)))
}

// copyDatabase names the copy after its contents. So it never replaces a different one, and a
// server that is restarted again and again does not fill the disk.
func (s *Store) copyDatabase(format int) (string, error) {
	stem := filepath.Join(s.dir, fmt.Sprintf("%s.format%d-", databaseName, format))
	file, err := os.OpenFile(stem+"partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	hash := sha256.New()
	err = s.View(func(tx *Tx) error {
		_, err := tx.bolt.WriteTo(io.MultiWriter(file, hash))
		return err
	})
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	path := fmt.Sprintf("%s%x", stem, hash.Sum(nil)[:6])
	if err := os.Rename(file.Name(), path); err != nil {
		return "", err
	}
	return path, s.syncPath(s.dir)
}
