package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/racedesk/racedesk/internal/system/tempdir"
)

// Worktree checks a commit out in a temporary folder, which the function that it returns removes.
// It is laid out as git's own linked worktrees are, but wholly in that folder, so the repository
// has no note of it that a killed process could leave behind.
func (r *Repo) Worktree(ctx context.Context, commit string) (*Repo, func(), error) {
	parent, remove, err := tempdir.New("racedesk-worktree-")
	if err != nil {
		return nil, nil, err
	}
	tree, err := r.checkOut(ctx, commit, parent)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return tree, remove, nil
}

func (r *Repo) checkOut(ctx context.Context, rev, parent string) (*Repo, error) {
	commit, unknown := r.Resolve(ctx, rev)
	common, lost := r.gitPath(ctx, "--git-common-dir")
	parent, err := filepath.EvalSymlinks(parent)
	if err := errors.Join(unknown, lost, err); err != nil {
		return nil, err
	}
	tree := &Repo{Root: filepath.Join(parent, filepath.Base(r.Root))}
	if r.fetched != nil {
		common, tree.env = r.fetched.dir, []string{r.fetched.config}
	}
	private := tree.Root + ".git"
	// In a hook, the variables of the environment name the user's own repository.
	tree.env = append(tree.env, "GIT_DIR="+private, "GIT_WORK_TREE="+tree.Root, "GIT_INDEX_FILE="+filepath.Join(private, "index"))
	err = errors.Join(
		os.Mkdir(tree.Root, 0o777), os.MkdirAll(filepath.Join(private, "reftable"), 0o700),
		writeLine(filepath.Join(private, "commondir"), common), writeLine(filepath.Join(private, "HEAD"), commit),
		writeLine(filepath.Join(tree.Root, ".git"), "gitdir: "+private))
	if err != nil {
		return nil, err
	}
	// A repository that keeps its refs in tables does not read the file HEAD.
	if _, err := tree.run(ctx, "-c", "core.hooksPath="+os.DevNull, "update-ref", "--no-deref", "HEAD", commit); err != nil {
		return nil, err
	}
	_, err = tree.run(ctx, "-c", "core.hooksPath="+os.DevNull, "read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", commit)
	return tree, err
}

// gitPath returns a path that git rev-parse gives, made absolute.
func (r *Repo) gitPath(ctx context.Context, args ...string) (string, error) {
	path, err := r.line(ctx, append([]string{"rev-parse"}, args...)...)
	if path = filepath.FromSlash(path); !filepath.IsAbs(path) {
		path = filepath.Join(r.Root, path)
	}
	return path, err
}

func writeLine(path, line string) error { return os.WriteFile(path, []byte(line+"\n"), 0o600) }
