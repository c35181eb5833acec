package clusters

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// Service gives changes of clusters their transactions.
type Service struct {
	Store *store.Store
	Now   func() time.Time
	// Budget says how much one transaction of a merge, a split or a reindex may do.
	Budget func() Budget
}

// Apply carries out a person's decision, as Tracker.Apply does.
func (s *Service) Apply(ctx context.Context, project triage.Project, id triage.ID, decision triage.Decision, by string) (triage.Cluster, error) {
	changed, err := s.change(ctx, project, func(t *Tracker) ([]triage.ID, error) {
		cluster, err := t.Apply(id, decision, by)
		return []triage.ID{cluster.ID}, err
	})
	if err != nil {
		return triage.Cluster{}, err
	}
	return changed[0], nil
}

// ApplyAll changes all the clusters or none, and returns what they are afterwards.
func (s *Service) ApplyAll(ctx context.Context, project triage.Project, ids []triage.ID, decision triage.Decision, by string) ([]triage.Cluster, error) {
	return s.change(ctx, project, func(t *Tracker) ([]triage.ID, error) { return t.ApplyAll(ids, decision, by) })
}

// change has decide alter a project's clusters, whole or not at all, and returns those that it names. The runs of
// a large merge or split then follow in short transactions. If that is cut off, Resume does the rest.
func (s *Service) change(ctx context.Context, project triage.Project, decide func(*Tracker) ([]triage.ID, error)) ([]triage.Cluster, error) {
	var ids []triage.ID
	var behind bool
	err := s.Store.Update(func(tx *store.Tx) (err error) {
		tracker := s.Step(tx, project)
		ids, err = decide(tracker)
		behind = tracker.Behind()
		return err
	})
	if err == nil && behind {
		err = s.recount(ctx, project)
	}
	if err != nil {
		return nil, err
	}
	return store.Read(s.Store, func(tx *store.Tx) (changed []triage.Cluster, err error) {
		for _, id := range ids {
			cluster, failure := tx.Cluster(id)
			changed, err = append(changed, cluster), errors.Join(err, failure)
		}
		return changed, err
	})
}

// Step opens a Tracker that leaves work beyond the budget for later.
func (s *Service) Step(tx *store.Tx, project triage.Project) *Tracker {
	return Open(tx, project, s.Now()).WithBudget(s.Budget())
}

// InSteps gives each step a transaction of its own, so that uploads get their turn between two.
func (s *Service) InSteps(ctx context.Context, step func(*store.Tx) (finished bool, err error)) (err error) {
	for finished := false; !finished && err == nil; {
		if err = ctx.Err(); err == nil {
			err = s.Store.Update(func(tx *store.Tx) (err error) {
				finished, err = step(tx)
				return err
			})
		}
	}
	return err
}

func (s *Service) recount(ctx context.Context, project triage.Project) error {
	return s.InSteps(ctx, func(tx *store.Tx) (bool, error) { return s.Step(tx, project).Recount() })
}

// Resume finishes each merge and split that was cut off, as by a crash or a client that went away,
// and gives clusters the owners that an upload left for later.
func (s *Service) Resume(ctx context.Context) error {
	var recounts, ownerUpdates []triage.Project
	err := s.Store.View(func(tx *store.Tx) error {
		behind := slices.Collect(maps.Values(tx.RecountingClusters()))
		all, err := tx.Projects()
		for _, project := range all {
			if _, waiting := tx.OwnerUpdate(project); waiting {
				ownerUpdates = append(ownerUpdates, project)
			}
			// A reindex does its own recounts.
			if slices.Contains(behind, project.ID) && !tx.IsReindexing(project) {
				recounts = append(recounts, project)
			}
		}
		return err
	})
	for _, project := range ownerUpdates {
		err = errors.Join(err, s.InSteps(ctx, func(tx *store.Tx) (bool, error) { return s.Step(tx, project).UpdateOwners(s.Budget()) }))
	}
	for _, project := range recounts {
		err = errors.Join(err, s.recount(ctx, project))
	}
	return err
}
