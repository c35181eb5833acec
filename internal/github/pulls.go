package github

import (
	"context"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	gh "github.com/google/go-github/v66/github"
)

// Pull is a pull request.
type Pull struct {
	Number int
	Open   bool
	Head   string
	// Fork is also true when the head's repository is gone.
	Fork bool
	// MergedAs is the commit that merged it into the branch Base, and empty until then.
	Base, MergedAs string

	headRepo     int64
	changedFiles int
}

func pullOf(pull *gh.PullRequest) Pull {
	head := pull.GetHead().GetRepo().GetID()
	mergedAs := ""
	if pull.GetMerged() {
		mergedAs = pull.GetMergeCommitSHA()
	}
	return Pull{
		Base: pull.GetBase().GetRef(), MergedAs: mergedAs,
		Number: pull.GetNumber(), Open: pull.GetState() == "open", Head: pull.GetHead().GetSHA(),
		Fork: head != pull.GetBase().GetRepo().GetID(), headRepo: head, changedFiles: pull.GetChangedFiles(),
	}
}

// Pull reads a pull request as it is now.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	pull, _, err := r.api.PullRequests.Get(ctx, r.owner, r.name, number)
	return pullOf(pull), explain(err)
}

// OpenPulls lists the open pull requests.
func (r *Repo) OpenPulls(ctx context.Context) ([]Pull, error) { return r.listPulls(ctx, "open", "") }

func (r *Repo) listPulls(ctx context.Context, state, head string) ([]Pull, error) {
	listed, err := all(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return r.api.PullRequests.List(ctx, r.owner, r.name, &gh.PullRequestListOptions{State: state, Head: head, ListOptions: page})
	})
	var pulls []Pull
	for _, pull := range listed {
		pulls = append(pulls, pullOf(pull))
	}
	return pulls, err
}

// Change is the diff of a pull request.
type Change struct {
	// Files maps each changed file to the lines that the head adds or edits. Nil lines are unknown,
	// not untouched. A renamed file is there under both names.
	Files map[string][]int
	// Partial is true when GitHub cut the list short.
	Partial bool
}

// Paths returns the changed files, and nil if they are not all known.
func (c Change) Paths() (paths []string) {
	if c.Partial {
		return nil
	}
	for path := range c.Files {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// ChangedFiles reads the diff of a pull request that Pull returned.
func (r *Repo) ChangedFiles(ctx context.Context, pull Pull) (Change, error) {
	files, err := all(func(page gh.ListOptions) ([]*gh.CommitFile, *gh.Response, error) {
		return r.api.PullRequests.ListFiles(ctx, r.owner, r.name, pull.Number, &page)
	})
	change := Change{Files: map[string][]int{}, Partial: len(files) != pull.changedFiles}
	for _, file := range files {
		change.Files[file.GetFilename()] = addedLines(file.GetPatch())
		if _, listed := change.Files[file.GetPreviousFilename()]; file.PreviousFilename != nil && !listed {
			change.Files[file.GetPreviousFilename()] = nil
		}
	}
	return change, err
}

func addedLines(patch string) []int {
	files, _, err := gitdiff.Parse(strings.NewReader("--- a/f\n+++ b/f\n" + strings.TrimSuffix(patch, "\n") + "\n"))
	if err != nil || len(files) != 1 || len(files[0].TextFragments) == 0 {
		return nil
	}
	added := []int{}
	for _, fragment := range files[0].TextFragments {
		number := int(fragment.NewPosition)
		for _, line := range fragment.Lines {
			if line.Op == gitdiff.OpAdd {
				added = append(added, number)
			}
			if line.New() {
				number++
			}
		}
	}
	return added
}
