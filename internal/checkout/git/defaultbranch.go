package git

import (
	"cmp"
	"context"
	"strings"
)

// DefaultBranch returns the branch that origin had as its default when it was cloned, or else the one that is checked out.
func (r *Repo) DefaultBranch(ctx context.Context) string {
	branch, _ := r.line(ctx, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	return cmp.Or(strings.TrimPrefix(branch, "origin/"), r.Branch(ctx))
}
