// Package atomicfile replaces a user's file whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write gives the file at path, or the one that it links to, new content. The file keeps its mode and,
// where that is allowed, its owner. It also removes what a killed Write of the same file left behind.
func Write(path string, content []byte) error {
	err := replace(resolve(path), content)
	if err == nil {
		return nil
	}
	// The temporary file's name would only confuse.
	return fmt.Errorf("cannot write %s, which is unchanged: %w", path, cmp.Or(errors.Unwrap(err), err))
}

// resolve follows links also to a file that does not exist yet.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			// Join would resolve ".." by the name, and not by the folder that it leads to.
			target = folder + target
		}
		path = target
	}
	return path
}

func replace(path string, content []byte) error {
	old, err := writable(path)
	if err != nil {
		return err
	}
	folder, name := filepath.Split(path)
	prefix := "." + name + ".partial-"
	entries, _ := os.ReadDir(cmp.Or(folder, "."))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(folder + entry.Name())
		}
	}
	file, err := os.OpenFile(folder+prefix+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if old != nil {
		keepOwner(file, old)
		err = file.Chmod(old.Mode())
	}
	if err == nil {
		_, err = file.Write(content)
	}
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// writable describes the file, or gives nil if there is none. A rename would pass over its permissions.
func writable(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}
