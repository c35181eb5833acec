package client

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/triage"
)

// FillFromCheckout adds what the clone knows and no record says: the commit, the branch and the ancestry.
// If the logs cannot be of the commit that is checked out, it says why, and names no commit.
func (u *Upload) FillFromCheckout(ctx context.Context, repo *git.Repo) (doubt string) {
	record := recordIn(u.Paths)
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil || evidence.IsProof(u.Paths[0]) || record != nil && record.Repository != nil {
		return ""
	}
	origin := &u.Origin
	if record == nil && origin.Commit == "" {
		if doubt = u.whyNotOf(ctx, repo, head); doubt != "" {
			return doubt
		}
		origin.Commit = head
	}
	if record == nil && origin.Branch == "" && triage.SameCommit(origin.Commit, head) {
		origin.Branch = repo.Branch(ctx)
	}
	commits := []string{origin.TestedCommit, origin.Commit}
	if record != nil {
		commits = append(commits, record.Commit)
	}
	for _, commit := range commits {
		if u.Ancestry == nil && triage.IsCommitHash(commit) {
			// A commit that the clone lacks is sent without.
			u.Ancestry, _ = repo.Ancestry(ctx, commit, triage.MaxAncestors)
		}
	}
	return ""
}

// whyNotOf keeps an old log from reopening a race that has been fixed since.
func (u *Upload) whyNotOf(ctx context.Context, repo *git.Repo, head string) string {
	// A fork has another owner, and the same name.
	if other := repo.Project(ctx); other != "" && !strings.EqualFold(path.Base(other), path.Base(u.Project)) {
		return "this is a checkout of " + other
	}
	if committed, err := repo.CommitTime(ctx, head); err == nil && committed.Before(time.Now()) && lastWritten(u.Paths).Before(committed) {
		return "it is older than the commit that is checked out"
	}
	return ""
}

func lastWritten(paths []string) (last time.Time) {
	for _, root := range paths {
		// The slash follows a link to a folder.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator)
		}
		_ = filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(name); err == nil && !info.IsDir() && info.ModTime().After(last) {
				last = info.ModTime()
			}
			return nil
		})
	}
	return last
}
