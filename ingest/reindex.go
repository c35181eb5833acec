package ingest

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/triage"
)

const reindexPage = 500

// Reindex reads the logs of each run that reported something again, and files what has changed in short
// transactions, so uploads go on. Once it has begun to write, Resume finishes it if it is cut off.
func (p *Pipeline) Reindex(ctx context.Context, project triage.Project) (triage.Reindexing, error) {
	release, err := p.holdSettling(ctx)
	if err != nil {
		return triage.Reindexing{}, err
	}
	defer release()
	return p.reindex(ctx, project)
}

func (p *Pipeline) resumeReindex(ctx context.Context, project triage.Project) error {
	release, err := p.holdSettling(ctx)
	if err != nil {
		return err
	}
	defer release()
	// It may only have been under way.
	cutOff, err := p.isReindexing(project)
	if cutOff {
		_, err = p.reindex(ctx, project)
	}
	return err
}

func (p *Pipeline) isReindexing(project triage.Project) (bool, error) {
	return store.Read(p.store, func(tx *store.Tx) (bool, error) { return tx.IsReindexing(project), nil })
}

func (p *Pipeline) reindex(ctx context.Context, project triage.Project) (triage.Reindexing, error) {
	result := triage.Reindexing{Renames: triage.Renames{}}
	stale, err := p.findStale(ctx, project, &result)
	begun, begunErr := p.isReindexing(project)
	state, stateErr := store.Read(p.store, func(tx *store.Tx) (store.ReindexState, error) { return tx.ReindexState(project) })
	if result.Changed, err = len(stale), errors.Join(err, begunErr, stateErr); err != nil || (len(stale) == 0 && !begun) {
		return result, err
	}
	result.Renames = state.Renames
	carry := remembering(state.Renames)
	for _, stage := range []func(*store.Tx) (bool, error){
		func(tx *store.Tx) (_ bool, err error) {
			stale, err = p.step(tx, project).Refile(stale, &state, &result)
			return len(stale) == 0, err
		},
		func(tx *store.Tx) (bool, error) { return p.step(tx, project).Reunite(&state, &result) },
		func(tx *store.Tx) (bool, error) { return p.step(tx, project).Recount() },
		// What may be carried over is known only once every run is filed.
		func(tx *store.Tx) (bool, error) { return renameAllGrounds(tx, project, carry, stepBudget()) },
		func(tx *store.Tx) (bool, error) {
			rules, err := registry.Open(tx, project, p.now())
			if err != nil {
				return false, err
			}
			return true, errors.Join(rules.Rename(&result), tx.EndReindex(project))
		},
	} {
		if err := p.inSteps(ctx, stage); err != nil {
			return result, err
		}
	}
	result.Renames = result.Renames.Changed()
	return result, nil
}

// findStale returns the runs whose filing has changed, oldest first.
func (p *Pipeline) findStale(ctx context.Context, project triage.Project, result *triage.Reindexing) ([]clusters.StaleRun, error) {
	var stale []clusters.StaleRun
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
				stale = append(stale, clusters.StaleRun{Run: run, Reports: sharingStacks(in.reports, samples)})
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
		if held, known := samples[key]; known && held.Quality() == sample.Quality() {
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

// remembering carries each list of fingerprints once, since run after run has the same rules.
func remembering(renames triage.Renames) (carry func([]string) []string) {
	known := map[[sha256.Size]byte][]string{}
	return func(approved []string) []string {
		key := sha256.Sum256([]byte(strings.Join(approved, " ")))
		if _, seen := known[key]; !seen {
			known[key], _ = renames.Translate(approved)
		}
		return known[key]
	}
}

func renameAllGrounds(tx *store.Tx, project triage.Project, carry func([]string) []string, spent clusters.Budget) (finished bool, err error) {
	for {
		run, err := tx.TakeReindexed(project)
		if err != nil || run == 0 {
			return true, err
		}
		if err := renameGrounds(tx, run, carry); err != nil || spent() {
			return false, err
		}
	}
}

// renameGrounds keeps a run's verdict the same when it is worked out again.
func renameGrounds(tx *store.Tx, run triage.ID, carry func([]string) []string) error {
	grounds, err := tx.VerdictInputs(run)
	record, recordErr := tx.Record(run)
	if err := errors.Join(err, recordErr); err != nil {
		return err
	}
	for i := range grounds.Rules {
		grounds.Rules[i].Fingerprints = carry(grounds.Rules[i].Fingerprints)
	}
	if baseline := grounds.Baseline; baseline != nil {
		baseline.Fingerprints = carry(baseline.Fingerprints)
	}
	if record != nil && record.Baseline != nil {
		record.Baseline.Fingerprints = carry(record.Baseline.Fingerprints)
		err = tx.SaveRecord(run, *record)
	}
	return errors.Join(err, tx.SaveVerdictInputs(run, grounds))
}
