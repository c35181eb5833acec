package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	// stagingName is inside the folder, which may be a mount point.
	stagingName = "restoring"
	// unfinishedRestore is the one bucket of the database that stands in until a restore is done.
	// Its lock keeps servers out, and after a crash its presence does.
	unfinishedRestore bucket = "unfinished-restore"
	// restoreSyncs is how many files wait for the disk at once.
	restoreSyncs = 32
)

// Restore makes a data folder from a backup, in a folder that is empty or new. After an error it is so again.
// The backup is then known to be as it was written, so the report's problems are those of the folder that it came from.
func Restore(ctx context.Context, dir string, backup io.Reader) (summary BackupSummary, report Report, err error) {
	in, err := newBackupReader(backup)
	if err != nil {
		return summary, report, err
	}
	defer in.frame.Close()
	if in.head.DatabaseFormat > format {
		return summary, report, in.tooNew()
	}
	_, absent := os.Stat(dir)
	standIn, err := reserveFolder(dir)
	if err != nil {
		return summary, report, err
	}
	defer func() { _ = standIn.Close() }()
	staging := filepath.Join(dir, stagingName)
	if summary, err = unpackInto(ctx, staging, in); err == nil {
		report, err = checkStaged(ctx, staging)
	}
	if err == nil {
		err = errors.Join(giveToOwnerOf(dir, staging), ctx.Err())
	}
	if err == nil {
		err = standIn.moveIn(staging)
	}
	if err != nil {
		if clearRestore(dir) == nil && standIn.remove() == nil && absent != nil {
			_ = os.Remove(dir)
		}
		return summary, report, err
	}
	return summary, report, errors.Join(os.RemoveAll(staging), standIn.syncPath(dir), standIn.syncPath(filepath.Dir(filepath.Clean(dir))))
}

// reserveFolder returns the stand-in, locked. It takes over from a restore that was killed.
func reserveFolder(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	isNew := !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" })
	if !isNew {
		if unfinished, err := holdsUnfinishedRestore(dir); errors.Is(err, ErrInUse) {
			return nil, fmt.Errorf("%w: name a new or empty folder", err)
		} else if !unfinished {
			return nil, fmt.Errorf("%s %w", dir, errNotEmpty)
		}
	}
	s := &Store{dir: dir, path: filepath.Join(dir, databaseName)}
	if err := s.standIn(); err != nil {
		if _, ofTheDisk := errors.AsType[syscall.Errno](err); isNew && ofTheDisk {
			_ = s.remove()
		}
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) remove() error {
	s.closeOnWindows()
	return os.Remove(s.path)
}

var errNotEmpty = errors.New("is not empty, and restore overwrites nothing: name a new or empty folder")

func (s *Store) standIn() error {
	if err := s.openDatabase(false); err != nil {
		return err
	}
	err := s.Update(func(tx *Tx) error {
		// Another racedesk may have been quicker.
		if first, _ := tx.bolt.Cursor().First(); first != nil && unfinishedRestore.in(tx) == nil {
			return fmt.Errorf("%s %w", s.dir, errNotEmpty)
		}
		_, err := tx.bolt.CreateBucketIfNotExists([]byte(unfinishedRestore))
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(s.syncPath(s.dir), clearRestore(s.dir))
}

func holdsUnfinishedRestore(dir string) (bool, error) {
	s, err := openReadOnly(dir, filepath.Join(dir, databaseName))
	if err != nil {
		return false, err
	}
	defer func() { _ = s.Close() }()
	return Read(s, func(tx *Tx) (bool, error) { return unfinishedRestore.in(tx) != nil, nil })
}

func clearRestore(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, stagingName)), os.RemoveAll(filepath.Join(dir, "logs")))
}

func unpackInto(ctx context.Context, dir string, in *backupReader) (BackupSummary, error) {
	var syncs errgroup.Group
	syncs.SetLimit(restoreSyncs)
	summary, err := in.unpack(func(name string, contents io.Reader) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return backupDamaged("it holds " + name + " twice")
		}
		if err != nil {
			return err
		}
		_, err = io.Copy(file, contents)
		syncs.Go(func() error { return errors.Join(file.Sync(), file.Close()) })
		return err
	})
	return summary, errors.Join(err, syncs.Wait())
}

func checkStaged(ctx context.Context, staging string) (Report, error) {
	s, err := openSound(ctx, staging)
	if err != nil {
		return Report{}, fmt.Errorf("the database of the backup cannot be used: %w", err)
	}
	_ = s.Close()
	logs := filepath.Join(staging, "logs")
	if err := os.MkdirAll(logs, 0o700); err != nil {
		return Report{}, err
	}
	folders, err := os.ReadDir(logs)
	for _, folder := range folders {
		err = errors.Join(err, s.syncPath(filepath.Join(logs, folder.Name())))
	}
	if err := errors.Join(err, s.syncPath(logs)); err != nil {
		return Report{}, err
	}
	return Check(ctx, staging)
}

// giveToOwnerOf lets root restore into a folder that it has made for the server's user.
func giveToOwnerOf(dir, tree string) error {
	model, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	return filepath.WalkDir(tree, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, copyOwner(model, path))
	})
}

// moveIn replaces the stand-in last, which is the moment at which the folder can be served.
func (s *Store) moveIn(staging string) error {
	if err := os.Rename(filepath.Join(staging, "logs"), filepath.Join(s.dir, "logs")); err != nil {
		return err
	}
	if err := s.syncPath(s.dir); err != nil {
		return err
	}
	s.closeOnWindows()
	return rename(filepath.Join(staging, databaseName), s.path)
}
