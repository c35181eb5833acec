package git_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func open(t *testing.T, files map[string]string) (testenv.Repo, *git.Repo) {
	t.Helper()
	made := testenv.NewRepo(t, files)
	repo, err := git.Open(t.Context(), made.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return made, repo
}

func TestReadsCommitsAndChanges(t *testing.T) {
	made, repo := open(t, map[string]string{"old name": "text\n", "kept": "kept\n", ".gitignore": "ignored\n"})
	base, err := repo.Resolve(t.Context(), "main")
	if err != nil {
		t.Fatal(err)
	}
	made.Git(t, "mv", "old name", "nëw")
	testenv.WriteFiles(t, made.Dir, map[string]string{"untracked": "", "ignored": ""})

	if paths, err := repo.ChangedPaths(t.Context(), base); !slices.Equal(paths, []string{"nëw", "old name", "untracked"}) {
		t.Errorf("changed paths: %q, %v", paths, err)
	}
	if text, err := repo.Show(t.Context(), base, "old name"); string(text) != "text\n" {
		t.Errorf("show: %q, %v", text, err)
	}
	if _, err := repo.Show(t.Context(), base, "nëw"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that the commit lacks: %v", err)
	}
	if hash, err := repo.Resolve(t.Context(), "--all"); err == nil {
		t.Errorf("an option resolved to %s", hash)
	}
	if _, err := git.Open(t.Context(), t.TempDir()); !errors.Is(err, git.ErrNoRepository) {
		t.Errorf("outside a repository: %v", err)
	}
}

func TestWorktreeLeavesNothingBehind(t *testing.T) {
	made, repo := open(t, map[string]string{"file": "first"})
	made.Git(t, "tag", "v1")
	made.Commit(t, map[string]string{"file": "second"})
	tree, remove, err := repo.Worktree(t.Context(), "HEAD~1")
	if err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(filepath.Join(tree.Root, "file")); string(text) != "first" {
		t.Errorf("the worktree holds %q, %v", text, err)
	}
	// A build may ask git for its version.
	if got := (testenv.Repo{Dir: tree.Root}).Git(t, "describe", "--tags", "--dirty"); got != "v1" {
		t.Errorf("the worktree is at %s", got)
	}
	if strings.Contains(made.Git(t, "worktree", "list"), "\n") || repo.Modified(t.Context()) || repo.Branch(t.Context()) != "main" {
		t.Error("the repository knows of the worktree, or was changed by it")
	}
	testenv.WriteFiles(t, tree.Root, map[string]string{"built": ""})
	remove()
	if _, err := os.Stat(filepath.Dir(tree.Root)); err == nil {
		t.Error("the worktree is still there")
	}
}

func TestShowTargetFollowsALink(t *testing.T) {
	made, repo := open(t, map[string]string{"ci/policy": "text"})
	if err := os.Symlink("ci/policy", filepath.Join(made.Dir, "link")); err != nil {
		t.Skip(err)
	}
	if text, err := repo.ShowTarget(t.Context(), made.Commit(t, nil), "link"); string(text) != "text" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestFetchTimesOut(t *testing.T) {
	made, repo := open(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		// This ends only when git's helper has.
		<-r.Context().Done()
	}))
	defer silent.Close()
	made.Git(t, "remote", "add", "origin", silent.URL)
	defer repo.Close()
	if err := repo.Fetch(ctx, 1, strings.Repeat("1", 40)); err == nil || !strings.Contains(err.Error(), "did not answer") {
		t.Errorf("got %v", err)
	}
}

func TestProjectComesFromTheRemote(t *testing.T) {
	made, repo := open(t, nil)
	for url, want := range map[string]string{
		"https://example.com/acme/shop.git":      "acme/shop",
		"https://ci:pw@example.com/acme/shop.js": "acme/shop.js",
		"git@example.com:acme/shop.git":          "acme/shop",
		"ssh://git@example.com:22/a/acme/shop/":  "acme/shop",
		"/srv/acme/shop":                         "",
	} {
		made.Git(t, "config", "remote.origin.url", url)
		if got := repo.Project(t.Context()); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
