package store

import (
	"fmt"
	"os"
	"path/filepath"
)

// Space is what the data folder takes and has left, in bytes.
type Space struct {
	Database int64
	// Disk is the size of the folder's file system, and Free the part of it that any user may fill.
	Disk, Free int64
}

// Space asks the system, and reads neither the database nor the folder of logs.
func (s *Store) Space() (Space, error) {
	info, err := os.Stat(filepath.Join(s.dir, databaseName))
	if err != nil {
		return Space{}, err
	}
	size, free, err := diskSpace(s.dir)
	if err != nil {
		return Space{}, fmt.Errorf("cannot learn the space on the disk of %s: %w", s.dir, err)
	}
	return Space{Database: info.Size(), Disk: int64(size), Free: int64(free)}, nil
}

// WriteFailures counts the transactions and logs that could not be written since the store was opened.
func (s *Store) WriteFailures() uint64 { return s.writeFailures.Load() }

func (s *Store) noteWrite(err error) error {
	if err != nil {
		s.writeFailures.Add(1)
	}
	return err
}
