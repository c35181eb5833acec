package git

import (
	"context"
	"strings"
)

// Parents names the parents of a commit, also in a shallow clone that lacks them.
func (r *Repo) Parents(ctx context.Context, commit string) []string {
	text, _ := r.line(ctx, "cat-file", "commit", commit)
	header, _, _ := strings.Cut(text, "\n\n")
	var parents []string
	for line := range strings.Lines(header) {
		if parent, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, strings.TrimSpace(parent))
		}
	}
	return parents
}
