package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Ancestry maps a commit and its latest ancestors, at most limit in all, to their parents. In a shallow
// clone the oldest commits still name their parents, so that none of them looks like a root.
func (r *Repo) Ancestry(ctx context.Context, rev string, limit int) (map[string][]string, error) {
	// Only the raw format prints the parents that a commit really has.
	log, err := r.run(ctx, "--no-replace-objects", "rev-list", "--pretty=raw", "--max-count="+strconv.Itoa(limit), "--end-of-options", rev, "--")
	if err != nil {
		return nil, err
	}
	ancestry, commit := map[string][]string{}, ""
	for line := range strings.Lines(string(log)) {
		// The lines of messages and signatures are indented.
		switch name, hash, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " "); name {
		case "commit":
			commit, ancestry[hash] = hash, []string{}
		case "parent":
			ancestry[commit] = append(ancestry[commit], hash)
		}
	}
	return ancestry, nil
}

// CommitTime returns when a commit was made.
func (r *Repo) CommitTime(ctx context.Context, commit string) (time.Time, error) {
	line, err := r.line(ctx, "rev-list", "--timestamp", "--max-count=1", "--end-of-options", commit, "--")
	if err != nil {
		return time.Time{}, err
	}
	stamp, _, _ := strings.Cut(line, " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return time.Unix(seconds, 0), err
}
