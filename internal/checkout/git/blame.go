package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Author is who last changed a line, and when.
type Author struct {
	Name, Email string
	At          time.Time
}

// Blame maps the number of each committed line of a file to its author.
func (r *Repo) Blame(ctx context.Context, path string) (map[int]Author, error) {
	output, err := r.run(ctx, "blame", "--line-porcelain", "-w", "--", path)
	authors, number := map[int]Author{}, 0
	var author Author
	for line := range strings.SplitSeq(string(output), "\n") {
		switch key, value, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(line, "\t"):
			if number++; author.Email != "not.committed.yet" {
				authors[number] = author
			}
		case key == "author":
			author.Name = value
		case key == "author-mail":
			author.Email = strings.Trim(value, "<>")
		case key == "author-time":
			seconds, _ := strconv.ParseInt(value, 10, 64)
			author.At = time.Unix(seconds, 0).UTC()
		}
	}
	return authors, err
}
