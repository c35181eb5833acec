package git

import (
	"context"
	"strings"
)

// Commit is an entry of the log.
type Commit struct {
	Hash, Author, Subject string
	Parents               []string
}

// Between lists the commits that tip has and base lacks, each after its parents.
func (r *Repo) Between(ctx context.Context, base, tip string) ([]Commit, error) {
	output, err := r.run(ctx, "rev-list", "--topo-order", "--reverse", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%aN%x00%s", "--end-of-options", tip, "^"+base, "--")
	var commits []Commit
	for line := range strings.Lines(string(output)) {
		if fields := strings.Split(strings.TrimRight(line, "\r\n"), "\x00"); len(fields) == 5 {
			commits = append(commits, Commit{Hash: fields[1], Parents: strings.Fields(fields[2]), Author: fields[3], Subject: fields[4]})
		}
	}
	return commits, err
}

// PathsBetween lists the files in which two commits differ. A renamed one is there under both names.
func (r *Repo) PathsBetween(ctx context.Context, from, to string) ([]string, error) {
	return r.paths(ctx, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", from, to, "--")
}
