package git

import (
	"cmp"
	"context"
	"strings"
)

// DefaultBranch returns the branch that origin had as its default when it was cloned, or else main or master,
// or else the one that is checked out.
func (r *Repo) DefaultBranch(ctx context.Context) string {
	branch, _ := r.line(ctx, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	for _, usual := range []string{"main", "master"} {
		if _, err := r.Resolve(ctx, "refs/heads/"+usual); branch == "" && err == nil {
			branch = usual
		}
	}
	return cmp.Or(strings.TrimPrefix(branch, "origin/"), r.Branch(ctx))
}
