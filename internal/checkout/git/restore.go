package git

import (
	"context"
	"fmt"
	"path/filepath"
)

// RestorePath makes a file or folder of the working tree what it is at a commit.
func (r *Repo) RestorePath(ctx context.Context, commit, path string) error {
	_, err := r.run(ctx, "--literal-pathspecs", "restore", "--source="+commit, "--staged", "--worktree", "--", path)
	return err
}

// Has reports whether a commit holds a file or folder.
func (r *Repo) Has(ctx context.Context, commit, path string) bool {
	_, err := r.run(ctx, "cat-file", "-e", commit+":"+path)
	return err == nil
}

// PrivateDir returns a folder of racedesk's own inside git's, and so outside the working tree.
func (r *Repo) PrivateDir(ctx context.Context) (string, error) {
	dir, err := r.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", fmt.Errorf("find git's folder: %w", err)
	}
	return filepath.Join(filepath.FromSlash(dir), "racedesk"), nil
}
