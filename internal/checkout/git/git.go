// Package git asks the git program about a working tree and its commits.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// Repo is a working tree. Paths given to it and returned by it are relative to Root, with slashes.
type Repo struct {
	Root string
	// env is added to git's environment.
	env []string
	// fetched holds the commits that the clone lacks, once there are any.
	fetched *sideRepo
}

// ErrNoRepository means that a folder is outside any working tree, or that git is not installed.
var ErrNoRepository = errors.New("not in a git repository")

// ErrOwnership means that git refuses a repository that belongs to another user, as it often does in a container.
var ErrOwnership = errors.New("git refuses the repository, which belongs to another user (dubious ownership)")

// Open finds the working tree that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	root, err := (&Repo{Root: dir}).line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		if errors.Is(err, exec.ErrNotFound) || strings.Contains(err.Error(), "not a git repository") {
			return nil, ErrNoRepository
		}
		if strings.Contains(err.Error(), "safe.directory") {
			return nil, ErrOwnership
		}
		return nil, err
	}
	return &Repo{Root: filepath.FromSlash(root)}, nil
}

// FindRoot returns the nearest folder with a .git that holds dir, or else dir. It is for when git cannot say.
func FindRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// Resolve returns the full hash of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	hash, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%q is not a commit in this clone", rev)
	}
	return hash, nil
}

// Branch returns the branch that is checked out, or "" on a detached head.
func (r *Repo) Branch(ctx context.Context) string {
	branch, _ := r.line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	return branch
}

// Project returns the OWNER/REPO at the end of the URL of the remote origin, or "".
func (r *Repo) Project(ctx context.Context) string {
	url, _ := r.line(ctx, "config", "--get", "remote.origin.url")
	return ProjectOf(url)
}

// ProjectOf returns the OWNER/REPO at the end of a remote's URL, or "".
func ProjectOf(url string) string {
	if match := hostedURL.FindStringSubmatch(url); match != nil {
		return match[1]
	}
	return ""
}

var hostedURL = lazyregexp.New(`^(?:(?:https?|ssh|git)://[^/]+/|[^/@]+@[^/:]+:)(?:.*/)?([^/]+/[^/]+?)(?:\.git)?/?$`)

// MergeBase returns the commit at which the histories of a and b part.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	hash, err := r.line(ctx, "merge-base", "--end-of-options", a, b)
	if err != nil {
		// In a clone of depth 1, git does not follow a test merge to its base.
		if tip, err := r.Resolve(ctx, a); err == nil && slices.Contains(r.Parents(ctx, b), tip) {
			return tip, nil
		}
		return "", fmt.Errorf("%s and %s have no common ancestor in this clone", a, b)
	}
	return hash, nil
}

// Show returns a file as it is at a commit. The error is fs.ErrNotExist if the commit lacks it.
func (r *Repo) Show(ctx context.Context, commit, path string) ([]byte, error) {
	listed, err := r.run(ctx, "--literal-pathspecs", "ls-tree", "-z", "--end-of-options", commit, path)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("%s at %s: %w", path, commit, fs.ErrNotExist)
	}
	return r.run(ctx, "cat-file", "blob", commit+":"+path)
}

// ShowTarget is Show, but gives the file that a link within the repository leads to.
func (r *Repo) ShowTarget(ctx context.Context, commit, name string) ([]byte, error) {
	text, err := r.Show(ctx, commit, name)
	if err != nil {
		return nil, err
	}
	listed, err := r.line(ctx, "--literal-pathspecs", "ls-tree", "--end-of-options", commit, name)
	if !strings.HasPrefix(listed, "120000 ") {
		return text, err
	}
	return r.Show(ctx, commit, path.Join(path.Dir(name), string(text)))
}

// CommittedPaths lists the files that differ between a commit and HEAD.
func (r *Repo) CommittedPaths(ctx context.Context, commit string) ([]string, error) {
	return r.paths(ctx, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", commit, "HEAD", "--")
}

// Diff returns the unified diff, with no context lines and with renames found, between two commits, or
// from one to the working tree, which is what a command run there sees. It leaves out Untracked files.
func (r *Repo) Diff(ctx context.Context, commits ...string) ([]byte, error) {
	return r.run(ctx, slices.Concat([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", "--unified=0",
		"--inter-hunk-context=0", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/", "--end-of-options"}, commits, []string{"--"})...)
}

// FilesAt lists the files of a commit.
func (r *Repo) FilesAt(ctx context.Context, commit string) ([]string, error) {
	return r.paths(ctx, "ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit)
}

// EditedPaths lists the tracked files that differ between a commit and the working tree, a renamed one by both names.
func (r *Repo) EditedPaths(ctx context.Context, commit string) ([]string, error) {
	return r.paths(ctx, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", commit, "--")
}

// ChangedPaths is EditedPaths with the untracked files.
func (r *Repo) ChangedPaths(ctx context.Context, commit string) ([]string, error) {
	changed, err := r.EditedPaths(ctx, commit)
	if err != nil {
		return nil, err
	}
	untracked, err := r.Untracked(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(changed, untracked...)))), err
}

// Files lists the files that git tracks, and those that it neither tracks nor ignores.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	return r.paths(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
}

// Untracked lists the files that git neither tracks nor ignores.
func (r *Repo) Untracked(ctx context.Context) ([]string, error) {
	return r.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// Modified reports whether a tracked file differs from the commit that is checked out.
func (r *Repo) Modified(ctx context.Context) bool {
	changes, err := r.run(ctx, "status", "--porcelain", "--untracked-files=no")
	return err == nil && len(changes) > 0
}

func (r *Repo) paths(ctx context.Context, args ...string) ([]string, error) {
	output, err := r.run(ctx, args...)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), err
}

func (r *Repo) line(ctx context.Context, args ...string) (string, error) {
	output, err := r.run(ctx, args...)
	return strings.TrimRight(string(output), "\r\n"), err
}

func (r *Repo) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = r.Root, &stderr, time.Second
	// Any command may fetch, in a partial clone, and nobody is there to answer a prompt.
	cmd.Env = slices.Concat(os.Environ(), r.env,
		[]string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never"})
	detach(cmd)
	output, err := cmd.Output()
	// An ssh connection that is kept for reuse holds git's output open.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, &failure{args, err, string(bytes.TrimSpace(stderr.Bytes()))}
	}
	return output, nil
}

// failure is a git command that failed.
type failure struct {
	args   []string
	cause  error
	stderr string
}

func (f *failure) Error() string {
	return fmt.Sprintf("git %s: %v: %s", strings.Join(f.args, " "), f.cause, f.stderr)
}

func (f *failure) Unwrap() error { return f.cause }
