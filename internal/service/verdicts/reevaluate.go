package verdicts

import (
	"context"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/outbox"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/triage"
)

// roundLength is how many runs of one cluster are judged again before the next cluster has its turn.
const roundLength = 10

// Reevaluate judges again, newest first, the runs that a suppression bears on which was added, changed or
// removed, or has expired. It stops after about limit runs. The work is stored, so a restart loses none.
func (s *Service) Reevaluate(ctx context.Context, limit int) (finished bool, err error) {
	release, err := s.Pause(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	if s.ExpiryDue() {
		s.expiring.Store(true)
		defer s.expiring.Store(false)
		if err := s.store.Update(func(tx *store.Tx) error { return tx.QueueExpired(s.now()) }); err != nil {
			return false, err
		}
	}

	r := round{Service: s, ctx: ctx, limit: limit}
	for r.count < limit {
		var waiting []store.Reevaluation
		err := s.store.View(func(tx *store.Tx) (err error) {
			if version := tx.RulesVersion(); r.judged == nil || version != r.version {
				r.version, r.judged, r.reruns = version, map[triage.ID]bool{}, reruns{}
			}
			// A cluster that waits for a recount may not list all of its runs yet.
			recounting := tx.RecountingClusters()
			waiting, err = tx.QueuedReevaluations()
			waiting = slices.DeleteFunc(waiting, func(work store.Reevaluation) bool { return recounting[work.Cluster] != 0 })
			return err
		})
		if err != nil {
			return false, err
		}
		if len(waiting) == 0 {
			return r.retryUnreadable()
		}
		if err := r.advance(waiting); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Pause holds Reevaluate and other callers of Pause back. A reindex needs that while the rules and
// the logs disagree about fingerprints.
func (s *Service) Pause(ctx context.Context) (release func(), err error) {
	select {
	case s.reevaluating <- struct{}{}:
		return func() { <-s.reevaluating }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ExpiryDue reports whether a rule that excused a stored run has expired, and no call of Reevaluate has ended since.
func (s *Service) ExpiryDue() bool {
	due, _ := store.Read(s.store, func(tx *store.Tx) (bool, error) { return tx.ExpiryDue(s.now()), nil })
	// In this order, since Reevaluate sets the flag before it takes an expiry from the store.
	return due || s.expiring.Load()
}

// round is one call of Reevaluate.
type round struct {
	*Service
	ctx          context.Context
	limit, count int
	// judged holds the runs that were judged under this version of the rules.
	version int
	judged  map[triage.ID]bool
	reruns  reruns
}

func (r *round) advance(waiting []store.Reevaluation) error {
	cursors := map[store.Reevaluation]string{}
	// Clusters whose newest runs have not been judged yet go first.
	slices.SortStableFunc(waiting, func(a, b store.Reevaluation) int { return len(a.Cursor) - len(b.Cursor) })
	for _, work := range waiting {
		runs, err := store.Read(r.store, func(tx *store.Tx) (store.List[triage.ID], error) { return r.affectedRuns(tx, work) })
		if err != nil {
			return err
		}
		runs.Items = slices.DeleteFunc(runs.Items, func(id triage.ID) bool { return r.judged[id] })
		if len(runs.Items) > 0 && r.count >= r.limit {
			continue
		}
		for _, id := range runs.Items {
			if err := r.reevaluate(r.ctx, id); err != nil {
				return err
			}
			r.judged[id] = true
			r.count++
		}
		cursors[work] = runs.Next
	}
	return r.store.Update(func(tx *store.Tx) (err error) {
		for work, cursor := range cursors {
			err = errors.Join(err, tx.AdvanceReevaluation(work, cursor))
		}
		return err
	})
}

// affectedRuns gives the next runs that reported a cluster, and the reruns that answer for their reports.
func (r *round) affectedRuns(tx *store.Tx, work store.Reevaluation) (ids store.List[triage.ID], err error) {
	// A cluster that was merged has no runs of its own left, and the merge queued the whole.
	cluster, err := tx.Cluster(work.Cluster)
	if err != nil {
		return ids, err
	}
	occurrences, err := tx.ClusterOccurrences(cluster, store.Page{Limit: roundLength, Cursor: work.Cursor})
	project, projectErr := tx.Project(cluster.Project)
	if err := errors.Join(err, projectErr); err != nil {
		return ids, err
	}
	ids.Next = occurrences.Next
	for _, occurrence := range occurrences.Items {
		later, err := r.reruns.of(tx, project, occurrence.Run)
		if err != nil {
			return ids, err
		}
		ids.Items = append(append(ids.Items, occurrence.Run), later...)
	}
	return ids, nil
}

// reruns maps each run of the commits that were read to the later runs that answer for it. A commit with
// a thousand runs would otherwise be read whole for each of them.
type reruns map[triage.ID][]triage.ID

func (r reruns) of(tx *store.Tx, project triage.Project, id triage.ID) ([]triage.ID, error) {
	if later, read := r[id]; read {
		return later, nil
	}
	run, err := tx.Run(id)
	if err != nil {
		return nil, err
	}
	siblings, err := tx.CommitRuns(project, run.Commit)
	jobs := map[triage.ID]string{}
	for _, sibling := range siblings {
		jobs[sibling.ID], r[sibling.ID] = sibling.Job, nil
	}
	for _, sibling := range siblings {
		earlier, failure := tx.EarlierRuns(sibling.ID)
		err = errors.Join(err, failure)
		for _, answered := range earlier {
			if job, same := jobs[answered]; same && job == sibling.Job {
				r[answered] = append(r[answered], sibling.ID)
			}
		}
	}
	return r[id], err
}

func (s *Service) reevaluate(ctx context.Context, id triage.ID) error {
	e := &Evaluation{}
	err := s.store.View(func(tx *store.Tx) (err error) {
		if e.Run, err = tx.Run(id); err == nil {
			e.Project, err = tx.Project(e.Run.Project)
		}
		return err
	})
	if err != nil {
		return err
	}
	previous := e.Run
	if err = s.Load(ctx, e); err == nil {
		e.Inputs.JudgedAt = s.now()
		err = s.judge(ctx, e, &previous)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, admit.ErrBusy):
		return err
	case err != nil:
		return s.markUnreadable(e.Project, previous)
	}
	return s.store.Update(func(tx *store.Tx) error {
		err := errors.Join(saveVerdict(tx, e.Project, previous, e.Verdict), tx.SaveVerdictInputs(id, e.Inputs), tx.SetUnreadable(id, false))
		tracker := clusters.Open(tx, e.Project, e.Run.ReceivedAt)
		for _, finding := range e.Verdict.Findings {
			if finding.Fingerprint != "" && finding.EarlierRun == "" {
				err = errors.Join(err, tracker.Judged(e.Run, finding.Fingerprint, finding.Excused()))
			}
		}
		return errors.Join(err, e.WatchRules(tx))
	})
}

func saveVerdict(tx *store.Tx, project triage.Project, run triage.Run, verdict triage.Verdict) error {
	return errors.Join(tx.SaveVerdict(project, run.ID, verdict.Result, verdict.Reasons), outbox.VerdictChanged(tx, project, run))
}
