package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/triage"
)

// roundLength is how many runs of one cluster are judged again before the next cluster has its turn.
const roundLength = 10

// rejudgingSteps run in the transaction that stores a run's new verdict. intake.before is the run as it was.
var rejudgingSteps = []func(*intake, *store.Tx) error{
	(*intake).replaceVerdict,
	(*intake).showExcuses,
	(*intake).followRules,
}

// Reevaluate judges again, newest first, the runs that a suppression bears on which was added, changed or
// removed, or has expired. It stops after about limit runs. The work is stored, so a restart loses none.
func (p *Pipeline) Reevaluate(ctx context.Context, limit int) (finished bool, err error) {
	release, err := p.holdSettling(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	if p.ExpiryDue() {
		if err := p.store.Update(func(tx *store.Tx) error { return tx.QueueExpired(p.now()) }); err != nil {
			return false, err
		}
	}

	round := settlement{Pipeline: p, ctx: ctx, limit: limit}
	for round.count < limit {
		var waiting []store.Reevaluation
		err := p.store.View(func(tx *store.Tx) (err error) {
			if version := tx.RulesVersion(); round.judged == nil || version != round.version {
				round.version, round.judged, round.reruns = version, map[triage.ID]bool{}, reruns{}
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
			return round.retryUnreadable()
		}
		if err := round.advance(waiting); err != nil {
			return false, err
		}
	}
	return false, nil
}

// holdSettling keeps a run from being judged again while its rules and its log disagree about fingerprints,
// and two reindexes from meeting.
func (p *Pipeline) holdSettling(ctx context.Context) (release func(), err error) {
	select {
	case p.settling <- struct{}{}:
		return func() { <-p.settling }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ExpiryDue reports whether a rule that excused a stored run has expired since Reevaluate last ran.
func (p *Pipeline) ExpiryDue() bool {
	due, _ := store.Read(p.store, func(tx *store.Tx) (bool, error) { return tx.ExpiryDue(p.now()), nil })
	return due
}

// settlement is one call of Reevaluate.
type settlement struct {
	*Pipeline
	ctx          context.Context
	limit, count int
	// judged holds the runs that were judged under this version of the rules.
	version int
	judged  map[triage.ID]bool
	reruns  reruns
}

func (s *settlement) advance(waiting []store.Reevaluation) error {
	cursors := map[store.Reevaluation]string{}
	// Clusters whose newest runs have not been judged yet go first.
	slices.SortStableFunc(waiting, func(a, b store.Reevaluation) int { return len(a.Cursor) - len(b.Cursor) })
	for _, work := range waiting {
		runs, err := store.Read(s.store, func(tx *store.Tx) (store.List[triage.ID], error) { return s.affectedRuns(tx, work) })
		if err != nil {
			return err
		}
		runs.Items = slices.DeleteFunc(runs.Items, func(id triage.ID) bool { return s.judged[id] })
		if len(runs.Items) > 0 && s.count >= s.limit {
			continue
		}
		for _, id := range runs.Items {
			if err := s.rejudge(s.ctx, id); err != nil {
				return err
			}
			s.judged[id] = true
			s.count++
		}
		cursors[work] = runs.Next
	}
	return s.store.Update(func(tx *store.Tx) (err error) {
		for work, cursor := range cursors {
			err = errors.Join(err, tx.AdvanceReevaluation(work, cursor))
		}
		return err
	})
}

// affectedRuns gives the next runs that reported a cluster, and the reruns that answer for their reports.
func (s *settlement) affectedRuns(tx *store.Tx, work store.Reevaluation) (ids store.List[triage.ID], err error) {
	// A cluster that was merged has no runs of its own left, and the merge unsettled the whole.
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
		later, err := s.reruns.of(tx, project, occurrence.Run)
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

func (p *Pipeline) rejudge(ctx context.Context, id triage.ID) error {
	in := &intake{Pipeline: p, ctx: ctx}
	err := p.store.View(func(tx *store.Tx) (err error) {
		if in.run, err = tx.Run(id); err == nil {
			in.project, err = tx.Project(in.run.Project)
		}
		return err
	})
	if err != nil {
		return err
	}
	in.before = in.run
	if err = in.reopen(); err == nil {
		in.grounds.JudgedAt = p.now()
		err = errors.Join(in.takeRegistry(), in.judge())
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, admit.ErrBusy) {
		return err
	}
	if err != nil {
		return in.markUnreadable()
	}
	return p.store.Update(func(tx *store.Tx) error {
		for _, step := range rejudgingSteps {
			if err := step(in, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (in *intake) replaceVerdict(tx *store.Tx) error {
	// A record that claimed to start in the future is not mended by that time coming.
	for _, reason := range in.before.Reasons {
		if reason.Code == triage.CodeRecordMismatch && !slices.Contains(in.run.Reasons, reason) {
			in.run.Reasons = append(in.run.Reasons, reason)
		}
	}
	in.run.Result = triage.ResultOf(in.run.Reasons)
	return errors.Join(tx.SaveVerdict(in.project, in.run.ID, in.run.Result, in.run.Reasons),
		tx.SaveVerdictInputs(in.run.ID, in.grounds), tx.SetUnreadable(in.run.ID, false))
}
