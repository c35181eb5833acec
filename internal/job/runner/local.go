package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// lacking words what a worktree lacks of the user's checkout, apart from the evidence in out and the files that it is given.
// It gives "" if that is nothing.
func lacking(ctx context.Context, repo *git.Repo, out string, given []string) string {
	names, _ := repo.Local(ctx)
	names = slices.DeleteFunc(names, func(name string) bool {
		return filepath.Join(repo.Root, name) == out || filepath.Base(name) == "racedesk-out" ||
			slices.ContainsFunc(given, func(file string) bool { return strings.HasPrefix(file, name) })
	})
	if len(names) == 0 {
		return ""
	}
	return "the files that git does not track (" + triage.FirstFew(names) + ")"
}

// sayLacking explains why a race that shows in the user's checkout may not show in a worktree.
func sayLacking(ctx context.Context, say func(string, ...any), repo *git.Repo, out string, given []string) {
	if files := lacking(ctx, repo, out, given); files != "" {
		say("a worktree lacks %s. If the tests need one, have --build make it, commit it, or name an ignored one with --with", files)
	}
}

// isData is true of a file that is neither code nor prose. A test may pass at once without it.
func isData(name string) bool { return syntax.LanguageOf(name) == 0 && !triage.IsProse(name) }

// pathsOf checks the paths of --with, and spells them from the repository root. rev is what the user called the commit.
// A path that git ignores is in no commit, and gives the working tree's files in its place.
func pathsOf(ctx context.Context, repo *git.Repo, dir string, with []string, commit, rev string) (paths, ignored []string, err error) {
	for _, given := range with {
		name, err := filepath.Rel(repo.Root, probe.From(dir, given))
		if name = filepath.ToSlash(name); err != nil || name == "." || !filepath.IsLocal(name) {
			return nil, nil, fmt.Errorf("--with %s: name a file or folder inside the repository", given)
		}
		if repo.Has(ctx, commit, name) {
			paths = append(paths, name)
		} else if files, _ := repo.Ignored(ctx, name); len(files) > 0 {
			ignored = append(ignored, files...)
		} else {
			return nil, nil, fmt.Errorf("--with %s: %s has no %s; commit it first", given, rev, name)
		}
	}
	return paths, ignored, nil
}

// lend gives a worktree those of the user's ignored files that its own commit lacks.
func lend(tree, from *git.Repo, ignored []string) error {
	return tree.CopyPaths(from, slices.DeleteFunc(slices.Clone(ignored), func(name string) bool {
		_, err := os.Lstat(filepath.Join(tree.Root, name))
		return err == nil
	}))
}
