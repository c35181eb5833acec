package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// WriteFiles writes each text under its path below dir. A text that starts with "#!" is executable.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		mode := os.FileMode(0o600)
		if strings.HasPrefix(text, "#!") {
			mode = 0o700
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
}

// Repo is a real git repository in a temporary folder, on the branch main.
type Repo struct{ Dir string }

// NewRepo makes a repository whose first commit holds files.
func NewRepo(t testing.TB, files map[string]string) Repo {
	t.Helper()
	repo := Repo{Dir: t.TempDir()}
	repo.Git(t, "init", "--quiet", "--initial-branch=main")
	repo.Commit(t, files)
	return repo
}

// Commit writes files, commits the whole tree, and returns the commit's hash.
func (r Repo) Commit(t testing.TB, files map[string]string) string {
	t.Helper()
	WriteFiles(t, r.Dir, files)
	r.Git(t, "add", "--all")
	r.Git(t, "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Git(t, "rev-parse", "HEAD")
}

// Git runs git in the repository, apart from the user's own settings, and returns its trimmed output.
func (r Repo) Git(t testing.TB, args ...string) string {
	t.Helper()
	git := Command{Dir: r.Dir, Env: []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=tests", "GIT_AUTHOR_EMAIL=tests@example.com",
		"GIT_COMMITTER_NAME=tests", "GIT_COMMITTER_EMAIL=tests@example.com",
	}}
	return strings.TrimSpace(git.MustRun(t, Tool(t, "git"), args...))
}
