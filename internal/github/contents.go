package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// maxFileSize is the size from which GitHub ignores a CODEOWNERS file.
const maxFileSize = 3 << 20

var errTooLarge = errors.New("the file is 3 MiB or larger")

// File reads a file at a commit or branch, or for "" on the default branch. For one that is not
// there, the error is fs.ErrNotExist.
func (r *Repo) File(ctx context.Context, ref, path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, fmt.Errorf("%q: %w", path, fs.ErrNotExist)
	}
	address := url.URL{Path: "repos/" + r.owner + "/" + r.name + "/contents/" + path}
	if ref != "" {
		address.RawQuery = url.Values{"ref": {ref}}.Encode()
	}
	request, err := r.api.NewRequest(http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// The JSON form leaves out the content of a file above 1 MB.
	request.Header.Set("Accept", "application/vnd.github.raw+json")
	response, err := r.api.BareDo(ctx, request)
	if IsNotFound(err) {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxFileSize))
	if len(text) == maxFileSize {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return text, err
}

// Codeowners gives the text of the CODEOWNERS file that GitHub uses at a ref, and nil if there is none.
func (r *Repo) Codeowners(ctx context.Context, ref string) ([]byte, error) {
	for _, path := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		switch text, err := r.File(ctx, ref, path); {
		case errors.Is(err, errTooLarge):
			return nil, nil
		case !errors.Is(err, fs.ErrNotExist):
			return text, err
		}
	}
	return nil, nil
}

// IsAncestor reports whether a commit is another, or in its history. Either may be a branch.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.owner, r.name, ancestor, descendant, &gh.ListOptions{PerPage: 1})
	return comparison.GetStatus() == "ahead" || comparison.GetStatus() == "identical", explain(err)
}

// FullCommit gives the whole hash of an abbreviated one, which a check needs.
func (r *Repo) FullCommit(ctx context.Context, commit string) (string, error) {
	if len(commit) >= 40 {
		return strings.ToLower(commit), nil
	}
	return r.resolve(ctx, commit)
}

// BranchHead gives the latest commit of a branch.
func (r *Repo) BranchHead(ctx context.Context, branch string) (string, error) {
	return r.resolve(ctx, "heads/"+branch)
}

func (r *Repo) resolve(ctx context.Context, ref string) (string, error) {
	found, _, err := r.api.Repositories.GetCommit(ctx, r.owner, r.name, url.PathEscape(ref), &gh.ListOptions{PerPage: 1})
	return found.GetSHA(), explain(err)
}

// DefaultBranch gives the name of the repository's default branch.
func (r *Repo) DefaultBranch(ctx context.Context) (string, error) {
	repository, _, err := r.api.Repositories.Get(ctx, r.owner, r.name)
	return repository.GetDefaultBranch(), explain(err)
}
