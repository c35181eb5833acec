package runner

import (
	"context"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// noteAccessLines records whether the change touches the lines of the conflicts, and where a test
// merge has moved them from. Without the base in the clone, that stays unknown.
func (r *run) noteAccessLines(ctx context.Context, conflicts []parsers.Conflict, change *diff.Change) {
	if change == nil {
		return
	}
	var merge *diff.Change
	if r.record.TestedCommit != "" {
		merge, _ = diff.Load(ctx, r.repo, r.record.Commit)
	}
	seen := map[triage.AccessLine]bool{}
	for _, conflict := range conflicts {
		for _, site := range r.record.Checkout.Sites(conflict) {
			line := triage.AccessLine{Path: site.Path, Line: site.Frame.Line}
			if line.Path == "" || line.Line <= 0 || seen[line] {
				continue
			}
			seen[line] = true
			line.Changed = change.File(line.Path).OldLine(line.Line) == 0
			if merge != nil {
				line.HeadLine = merge.File(line.Path).OldLine(line.Line)
			}
			r.record.AccessLines = append(r.record.AccessLines, line)
		}
	}
}
