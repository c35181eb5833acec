package runner

import (
	"cmp"
	"context"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/explain"
	"github.com/racedesk/racedesk/triage"
)

// knownChange is the change, also where nothing needed it before the command ran. It is nil without the base in the clone.
func (r *run) knownChange(ctx context.Context) *diff.Change {
	if r.change == nil && r.lateChange == nil && r.baseCommit != "" {
		r.lateChange, _ = diff.Load(ctx, r.repo, r.baseCommit)
	}
	return cmp.Or(r.change, r.lateChange)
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
