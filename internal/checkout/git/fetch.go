package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// HasOrigin reports whether the clone has the remote origin.
func (r *Repo) HasOrigin(ctx context.Context) bool {
	_, err := r.run(ctx, "config", "--get", "remote.origin.url")
	return err == nil
}

// RemoteTip asks origin where a branch is now. The branch HEAD is its default one.
func (r *Repo) RemoteTip(ctx context.Context, branch string) (string, error) {
	ref := branch
	if branch != "HEAD" {
		ref = "refs/heads/" + branch
	}
	listed, err := r.line(ctx, "ls-remote", "origin", ref)
	if err != nil {
		return "", fetchError(ctx, err)
	}
	for line := range strings.Lines(listed) {
		if hash, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); name == ref {
			return hash, nil
		}
	}
	return "", fmt.Errorf("origin has no branch %s", branch)
}

// LastFetched returns where a branch was, if the clone's latest fetch brought it, and else "".
func (r *Repo) LastFetched(ctx context.Context, branch string) string {
	path, _ := r.gitPath(ctx, "--git-path", "FETCH_HEAD")
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if hash, rest, _ := strings.Cut(line, "\t"); strings.Contains(rest, "\tbranch '"+branch+"' of ") {
			return hash
		}
	}
	return ""
}

// Fetch gets commits from origin, with depth generations of their history if the clone is shallow.
// The clone stays as it is: they go to a temporary repository, which r reads too until Close.
func (r *Repo) Fetch(ctx context.Context, depth int, hashes ...string) error {
	if r.fetched == nil {
		if err := r.openSide(ctx); err != nil {
			return err
		}
	}
	args := []string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.hooksPath=" + os.DevNull, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if r.fetched.shallow {
		args = append(args, "--depth="+strconv.Itoa(depth))
	}
	args = append(args, "--end-of-options", "origin")
	for _, hash := range hashes {
		args = append(args, hash+":refs/fetched/"+hash)
	}
	_, err := r.fetched.run(ctx, args...)
	return fetchError(ctx, err)
}

// Close removes what Fetch got.
func (r *Repo) Close() {
	if r.fetched != nil {
		r.fetched.remove()
		r.env, r.fetched = nil, nil
	}
}

// sideRepo is a bare repository that borrows the objects of a clone.
type sideRepo struct {
	Repo
	dir string
	// config is the variable that carries the clone's settings for its remote.
	config  string
	shallow bool
	remove  func()
}

func (r *Repo) openSide(ctx context.Context) error {
	dir, remove, err := tempdir.New("racedesk-base-")
	if err != nil {
		return err
	}
	side := &sideRepo{dir: dir, remove: remove, config: r.remoteConfig(ctx)}
	// It runs where the clone is, since the remote may be a relative path.
	side.Repo = Repo{Root: r.Root, env: []string{"GIT_DIR=" + dir, side.config}}
	if err := side.borrow(ctx, r); err != nil {
		remove()
		return err
	}
	r.fetched = side
	r.env = []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(dir, "objects"), "GIT_SHALLOW_FILE=" + filepath.Join(dir, "shallow")}
	return nil
}

func (s *sideRepo) borrow(ctx context.Context, clone *Repo) error {
	head, unborn := clone.Resolve(ctx, "HEAD")
	common, err := clone.gitPath(ctx, "--git-common-dir")
	if err := errors.Join(unborn, err); err != nil {
		return err
	}
	args := []string{"init", "--quiet", "--bare", "--template="}
	if len(head) == 64 {
		args = append(args, "--object-format=sha256")
	}
	if _, err := s.run(ctx, args...); err != nil {
		return err
	}
	if err := writeLine(filepath.Join(s.dir, "objects", "info", "alternates"), filepath.Join(common, "objects")); err != nil {
		return err
	}
	boundary, err := os.ReadFile(filepath.Join(common, "shallow"))
	if s.shallow = err == nil; s.shallow {
		err = os.WriteFile(filepath.Join(s.dir, "shallow"), boundary, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The remote then sends only what differs from the checkout.
	_, err = s.run(ctx, "-c", "core.hooksPath="+os.DevNull, "update-ref", "refs/checkout", head)
	return err
}

var remoteSetting = lazyregexp.New(`^((http|credential|url|ssh|protocol|remote\.origin)\.|core\.(sshcommand|askpass|gitproxy)\n)`)

// remoteConfig passes on how the clone reaches its remote, as git -c would. The settings may hold
// a token, so they go into neither a file nor a command line.
func (r *Repo) remoteConfig(ctx context.Context) string {
	settings, _ := r.paths(ctx, "config", "--local", "--includes", "--list", "-z")
	var quoted []string
	for _, setting := range settings {
		if remoteSetting.MatchString(setting) {
			quoted = append(quoted, "'"+strings.ReplaceAll(strings.Replace(setting, "\n", "=", 1), "'", `'\''`)+"'")
		}
	}
	return "GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(strings.Join(append(quoted, os.Getenv("GIT_CONFIG_PARAMETERS")), " "))
}

// fetchError keeps the line in which git names the cause.
func fetchError(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*failure](err)
	switch {
	case !ok:
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("origin did not answer: %w", context.Cause(ctx))
	}
	cause, _, _ := strings.Cut(failed.stderr, "\n")
	return fmt.Errorf("the fetch from origin failed: %s", strings.TrimPrefix(strings.TrimSpace(cause), "fatal: "))
}
