package ingest

import (
	"context"
	"errors"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// stepBudget says how much one transaction of a merge, a split or a reindex may do.
var stepBudget = clusters.Step

// Decide has decide change a project's clusters, whole or not at all, and returns those that it names. The runs of
// a large merge or split then follow in short transactions. If that is cut off, Resume does the rest.
func (p *Pipeline) Decide(ctx context.Context, project triage.Project, decide func(*clusters.Tracker) ([]triage.ID, error)) ([]triage.Cluster, error) {
	var ids []triage.ID
	var behind bool
	err := p.store.Update(func(tx *store.Tx) (err error) {
		tracker := p.step(tx, project)
		ids, err = decide(tracker)
		behind = tracker.Behind()
		return err
	})
	if err == nil && behind {
		err = p.recount(ctx, project)
	}
	if err != nil {
		return nil, err
	}
	return store.Read(p.store, func(tx *store.Tx) (changed []triage.Cluster, err error) {
		for _, id := range ids {
			cluster, failure := tx.Cluster(id)
			changed, err = append(changed, cluster), errors.Join(err, failure)
		}
		return changed, err
	})
}

func (p *Pipeline) step(tx *store.Tx, project triage.Project) *clusters.Tracker {
	return clusters.Open(tx, project, p.now()).Within(stepBudget())
}

// inSteps gives each step a transaction of its own, so that uploads get their turn between two.
func (p *Pipeline) inSteps(ctx context.Context, step func(*store.Tx) (finished bool, err error)) (err error) {
	for finished := false; !finished && err == nil; {
		if err = ctx.Err(); err == nil {
			err = p.store.Update(func(tx *store.Tx) (err error) {
				finished, err = step(tx)
				return err
			})
		}
	}
	return err
}

func (p *Pipeline) recount(ctx context.Context, project triage.Project) error {
	return p.inSteps(ctx, func(tx *store.Tx) (bool, error) { return p.step(tx, project).Recount() })
}

// Resume finishes each merge, split and reindex that was cut off, as by a crash or a client that went away,
// and gives clusters the owners that an upload left for later.
func (p *Pipeline) Resume(ctx context.Context) error {
	var reindexing, recounting, ownerUpdates []triage.Project
	err := p.store.View(func(tx *store.Tx) error {
		behind := map[triage.ID]bool{}
		for _, project := range tx.RecountingClusters() {
			behind[project] = true
		}
		projects, err := tx.Projects()
		for _, project := range projects {
			if _, waiting := tx.OwnerUpdate(project); waiting {
				ownerUpdates = append(ownerUpdates, project)
			}
			if tx.IsReindexing(project) {
				reindexing = append(reindexing, project)
			} else if behind[project.ID] {
				recounting = append(recounting, project)
			}
		}
		return err
	})
	for _, project := range ownerUpdates {
		err = errors.Join(err, p.inSteps(ctx, func(tx *store.Tx) (bool, error) { return p.step(tx, project).UpdateOwners(stepBudget()) }))
	}
	for _, project := range recounting {
		err = errors.Join(err, p.recount(ctx, project))
	}
	for _, project := range reindexing {
		err = errors.Join(err, p.resumeReindex(ctx, project))
	}
	return err
}
