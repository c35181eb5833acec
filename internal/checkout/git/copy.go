package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// CopyPaths makes files what they are in another working tree, and removes those that it lacks.
func (r *Repo) CopyPaths(from *Repo, paths []string) error {
	// Through a Root, no link leads out of the worktree.
	tree, err := os.OpenRoot(r.Root)
	if err != nil {
		return err
	}
	defer func() { _ = tree.Close() }()
	for _, name := range paths {
		if err := copyFile(filepath.Join(from.Root, name), tree, filepath.FromSlash(name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source string, tree *os.Root, name string) error {
	if err := tree.RemoveAll(name); err != nil {
		return err
	}
	info, _ := os.Lstat(source)
	if info == nil {
		return nil
	}
	err := tree.MkdirAll(filepath.Dir(name), 0o777)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, unread := os.Readlink(source)
		return errors.Join(err, unread, tree.Symlink(target, name))
	case info.Mode().IsRegular():
		text, unread := os.ReadFile(source)
		return errors.Join(err, unread, tree.WriteFile(name, text, info.Mode().Perm()))
	}
	return err
}
