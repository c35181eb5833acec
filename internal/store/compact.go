package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// compactBatch is how many bytes a transaction of the copy holds in memory.
const compactBatch = 8 << 20

const compactingSuffix = ".compacting"

// sweepCopies removes what a compaction or a migration that was killed has left. The caller holds the writer's lock.
func (s *Store) sweepCopies() {
	if path, err := filepath.EvalSymlinks(s.path); err == nil {
		_ = os.Remove(path + compactingSuffix)
	}
	partial, _ := fs.Glob(os.DirFS(s.dir), databaseName+".format*-partial")
	for _, name := range partial {
		_ = os.Remove(filepath.Join(s.dir, name))
	}
}

// Compact rewrites the database of a folder that no server holds without its free pages, and returns its
// size before and after. The copy replaces it in one rename, once it is on disk and has been compared.
func Compact(ctx context.Context, dir string) (before, after int64, err error) {
	s, err := openSound(ctx, dir)
	if err != nil {
		return 0, 0, err
	}
	_ = s.Close()
	// Nothing is written to it. A writer's lock keeps a second compaction out.
	s = &Store{dir: dir, path: s.path}
	if err := s.openDatabase(false); err != nil {
		return 0, 0, err
	}
	defer func() { _ = s.Close() }()
	// The database may be a link to another disk.
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return 0, 0, err
	}
	original, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	// The file is longer than this, but its end is a hole that takes no space.
	if before, err = Read(s, func(tx *Tx) (int64, error) { return tx.bolt.Size(), nil }); err != nil {
		return 0, 0, err
	}
	packed := path + compactingSuffix
	defer func() { _ = os.Remove(packed) }()
	if after, err = s.packInto(ctx, packed); err == nil && after >= before {
		return before, before, nil
	}
	if err == nil {
		err = errors.Join(os.Truncate(packed, after), copyOwner(original, packed), os.Chmod(packed, original.Mode()), s.syncPath(packed), ctx.Err())
	}
	if err == nil {
		s.closeOnWindows()
		err = rename(packed, path)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("cannot compact the database, which is as it was: %w", err)
	}
	return before, after, s.syncPath(filepath.Dir(path))
}

// packInto returns how much of the new file is in use.
func (s *Store) packInto(ctx context.Context, path string) (size int64, err error) {
	if _, err := removeIfThere(path); err != nil {
		return 0, err
	}
	packed, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, Timeout: lockTimeout})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, packed.Close()) }()
	err = s.View(func(tx *Tx) error {
		if err := errors.Join(bolt.Compact(packed, tx.bolt.DB(), compactBatch), ctx.Err()); err != nil {
			return err
		}
		// bbolt writes its two headers in turn. Without one more commit, the spare one would lack the last batch.
		if err := packed.Update(func(*bolt.Tx) error { return nil }); err != nil {
			return err
		}
		return packed.View(func(copied *bolt.Tx) error {
			if size = copied.Size(); !bytes.Equal(contentsSum(tx.bolt), contentsSum(copied)) {
				return errors.New("the copy differs from it")
			}
			return nil
		})
	})
	return size, err
}

// contentsSum covers every bucket's name, sequence, keys and values. No bucket holds another.
func contentsSum(tx *bolt.Tx) []byte {
	sum := sha256.New()
	_ = tx.ForEach(func(name []byte, b *bolt.Bucket) error {
		hashPair(sum, name, binary.AppendUvarint(nil, b.Sequence()))
		return b.ForEach(func(k, value []byte) error {
			hashPair(sum, k, value)
			return nil
		})
	})
	return sum.Sum(nil)
}

func hashPair(sum hash.Hash, k, value []byte) {
	sum.Write(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(k))), uint64(len(value))))
	sum.Write(k)
	sum.Write(value)
}
