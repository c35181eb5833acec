package git

import "context"

// Local lists what the working tree has and no commit does, ignored or not. A folder of nothing else is one entry.
func (r *Repo) Local(ctx context.Context) ([]string, error) {
	return r.paths(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
}

// Ignored lists the files at or below a path that git ignores.
func (r *Repo) Ignored(ctx context.Context, path string) ([]string, error) {
	return r.paths(ctx, "--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", path)
}
