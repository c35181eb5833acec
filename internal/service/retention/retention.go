// Package retention removes old clean runs that nothing rests on.
//
// The runs of a commit go together or not at all. Its verdict rests on all of them: without one, an
// attempt that it replaced would count again, or a job that it required would be required no longer.
package retention

import (
	"context"
	"errors"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// batch is about how many runs one transaction reads or removes. Uploads wait for no more than that.
const batch = 100

const maxAsked = 10_000

// Remove removes the clean runs that arrived before cutoff, and returns how many.
// The next store.SweepLogs removes their logs.
func Remove(ctx context.Context, st *store.Store, cutoff time.Time) (removed int, err error) {
	projects, err := store.Read(st, (*store.Tx).Projects)
	for _, project := range projects {
		pass := pass{ctx: ctx, store: st, name: project.Name, cutoff: cutoff}
		// One project's damaged run does not hold up the others.
		err = errors.Join(err, pass.run())
		if removed += pass.removed; ctx.Err() != nil {
			return removed, ctx.Err()
		}
	}
	return removed, err
}

// pass goes through one project's runs, from the newest.
type pass struct {
	ctx    context.Context
	store  *store.Store
	name   string
	cutoff time.Time
	active activePulls
	// asked has the commits that were looked at lately, so that one with many runs is not read again for each.
	asked   map[string]bool
	removed int
}

func (p *pass) run() error {
	p.active, p.asked = newActivePulls(), map[string]bool{}
	if err := p.inTransaction(p.store.View, func(n *needs) error { return p.active.addOpen(n.tx, n.project) }); err != nil {
		return err
	}
	for page := (store.Page{Limit: batch}); p.ctx.Err() == nil; {
		var old []triage.Run
		err := p.inTransaction(p.store.View, func(n *needs) (err error) {
			old, page.Cursor, err = p.candidates(n, page)
			return err
		})
		for err == nil && len(old) > 0 && p.ctx.Err() == nil {
			old, err = p.removeSome(old)
		}
		if err != nil || page.Cursor == "" {
			return err
		}
	}
	return nil
}

func (p *pass) inTransaction(begin func(func(*store.Tx) error) error, work func(*needs) error) error {
	return begin(func(tx *store.Tx) error {
		project, err := tx.Project(p.name)
		if err != nil {
			return err
		}
		return work(&needs{tx: tx, project: project, cutoff: p.cutoff, active: p.active, baselines: map[job][]triage.Run{}})
	})
}

// candidates gives one run of each commit that can go. Finding them takes no turn from the writers.
func (p *pass) candidates(n *needs, page store.Page) (old []triage.Run, next string, err error) {
	runs, err := n.tx.Runs(n.project, "", page)
	if err != nil {
		return nil, "", err
	}
	if len(p.asked) > maxAsked {
		clear(p.asked)
	}
	for _, run := range runs.Items {
		var going []triage.Run
		switch {
		case !run.ReceivedAt.Before(p.cutoff):
			err = p.active.add(n.tx, run)
		case run.Clean() && !p.asked[run.Commit]:
			p.asked[run.Commit] = run.Commit != ""
			going, err = n.removableWith(run)
		}
		if err != nil {
			return nil, "", err
		}
		if len(going) > 0 {
			old = append(old, run)
		}
	}
	return old, runs.Next, nil
}

// removeSome asks again in its own transaction, since an upload may have come in between.
func (p *pass) removeSome(old []triage.Run) (left []triage.Run, err error) {
	count := 0
	err = p.inTransaction(p.store.Update, func(n *needs) error {
		for left = old; len(left) > 0 && count < batch; left = left[1:] {
			going, err := n.removableWith(left[0])
			for _, run := range going {
				err = errors.Join(err, n.tx.RemoveRun(n.project, run))
			}
			if err != nil {
				return err
			}
			count += len(going)
		}
		return nil
	})
	if err == nil {
		p.removed += count
	}
	return left, err
}
