package runner

import (
	"context"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/explain"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// changeBehind gives the change that may have brought the conflicts. It is nil with no conflict, or without the base in the clone.
func (r *run) changeBehind(ctx context.Context, conflicts []parsers.Conflict) *diff.Change {
	if len(conflicts) == 0 || r.baseCommit == "" {
		return nil
	}
	if r.change != nil {
		return r.change
	}
	change, _ := diff.Load(ctx, r.repo, r.baseCommit)
	return change
}

// explain adds what the source says to the conflicts that were seen, and to the record.
func (r *run) explain(ctx context.Context, seen *detection, change *diff.Change) {
	if r.detectOnly {
		return
	}
	explainer := explain.New(explain.Source{Root: r.root, Checkout: r.record.Checkout, Change: change, NoCode: r.NoSource, Redactor: r.redactor})
	for i, conflict := range seen.conflicts {
		seen.conflicts[i] = explainer.Explain(ctx, conflict)
	}
	r.record.Explained = triage.ExplainedOf(seen.conflicts)
}
