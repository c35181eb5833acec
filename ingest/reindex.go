package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/admit"
	"github.com/racedesk/racedesk/internal/lifecycle"
	"github.com/racedesk/racedesk/internal/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const reindexPage = 500

// Reindex reads the logs of each run that reported something again, and files what has changed in one
// transaction, so that it is done whole or not at all. Uploads go on while the logs are read.
func (p *Pipeline) Reindex(ctx context.Context, project triage.Project) (triage.Reindexing, error) {
	result := triage.Reindexing{Renames: triage.Renames{}}
	select {
	// No run is judged again while its rules and its log disagree about fingerprints, and no two reindexes meet.
	case p.settling <- struct{}{}:
		defer func() { <-p.settling }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	stale, err := p.findStale(ctx, project, &result)
	if result.Changed = len(stale); err != nil || len(stale) == 0 {
		return result, err
	}
	err = p.store.Update(func(tx *store.Tx) error {
		if err := lifecycle.Open(tx, project, p.now()).Reindex(stale, &result); err != nil {
			return err
		}
		rules, err := registry.Open(tx, project, p.now())
		if err != nil {
			return err
		}
		for _, rereading := range stale {
			err = errors.Join(err, renameGrounds(tx, rereading.Run.ID, result.Renames))
		}
		return errors.Join(err, rules.Rename(&result))
	})
	result.Renames = result.Renames.Changed()
	return result, err
}

// findStale returns the runs whose filing has changed, oldest first.
func (p *Pipeline) findStale(ctx context.Context, project triage.Project, result *triage.Reindexing) ([]lifecycle.Rereading, error) {
	var stale []lifecycle.Rereading
	// Only the best conflict of each shape is held, or memory would grow with every report.
	samples := map[string]triage.Sample{}
	for page := (store.Page{Limit: reindexPage}); ; {
		runs, err := store.Read(p.store, func(tx *store.Tx) (store.List[triage.Run], error) { return tx.Runs(project, "", page) })
		if err != nil {
			return nil, err
		}
		for _, run := range slices.DeleteFunc(runs.Items, func(run triage.Run) bool { return run.RaceCount == 0 }) {
			in := &intake{Pipeline: p, ctx: ctx, project: project, run: run}
			changed, err := in.reread()
			switch result.Runs++; {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case errors.Is(err, admit.ErrBusy):
				return nil, err
			case err != nil:
				result.Unreadable = append(result.Unreadable, run.ID)
			case changed:
				stale = append(stale, lifecycle.Rereading{Run: run, Reports: sharingStacks(in.reports, samples)})
			}
		}
		if page.Cursor = runs.Next; page.Cursor == "" {
			slices.Reverse(stale)
			return stale, nil
		}
	}
}

// sharingStacks has equally good reports of one shape share the memory of one conflict.
func sharingStacks(reports []triage.Reported, samples map[string]triage.Sample) []triage.Reported {
	for i := range reports {
		key, sample := reports[i].Shape.Key(), &reports[i].Sample
		if held, known := samples[key]; known && held.Worth() == sample.Worth() {
			held.Log, held.Conflict.Lines = sample.Log, sample.Conflict.Lines
			*sample = held
		} else {
			samples[key] = *sample
		}
	}
	return reports
}

func (in *intake) reread() (stale bool, err error) {
	if err := in.reopen(); err != nil {
		return false, err
	}
	source, err := store.Read(in.store, func(tx *store.Tx) (triage.Source, error) { return in.tracker(tx).StoredSource(in.run.ID) })
	if err != nil {
		return false, err
	}
	in.verdict = triage.Decide(triage.Evidence{Record: in.record, Logs: in.logs, Repository: in.project.Repository()})
	in.reports = in.verdict.Reports(in.logs, source)
	return store.Read(in.store, func(tx *store.Tx) (bool, error) { return in.tracker(tx).Stale(in.run.ID, in.reports) })
}

// renameGrounds keeps a run's verdict the same when it is worked out again.
func renameGrounds(tx *store.Tx, run triage.ID, renames triage.Renames) error {
	grounds, err := tx.Grounds(run)
	record, recordErr := tx.Record(run)
	if err := errors.Join(err, recordErr); err != nil {
		return err
	}
	for i := range grounds.Rules {
		grounds.Rules[i].Fingerprints, _ = renames.Carry(grounds.Rules[i].Fingerprints)
	}
	if baseline := grounds.Baseline; baseline != nil {
		baseline.Fingerprints, _ = renames.Carry(baseline.Fingerprints)
	}
	if record != nil && record.Baseline != nil {
		record.Baseline.Fingerprints, _ = renames.Carry(record.Baseline.Fingerprints)
		err = tx.SaveRecord(run, *record)
	}
	return errors.Join(err, tx.SaveGrounds(run, grounds))
}
