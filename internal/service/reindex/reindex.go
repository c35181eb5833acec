// Package reindex files stored runs under today's fingerprints, and carries people's decisions over.
package reindex

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/service/registry"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/system/admit"
	"github.com/racedesk/racedesk/triage"
)

// Service reindexes the projects of one store.
type Service struct {
	Store    *store.Store
	Now      func() time.Time
	Clusters *clusters.Service
	Verdicts *verdicts.Service
}

const runsPerPage = 500

// Reindex reads the logs of each run that reported something again, and files what has changed in short
// transactions, so uploads go on. Once it has begun to write, Resume finishes it if it is cut off.
func (s *Service) Reindex(ctx context.Context, project triage.Project) (triage.Reindexing, error) {
	release, err := s.Verdicts.Pause(ctx)
	if err != nil {
		return triage.Reindexing{}, err
	}
	defer release()
	return s.reindex(ctx, project, true)
}

// Resume finishes each reindex that was cut off, or that lacked names which have now come.
func (s *Service) Resume(ctx context.Context) error {
	projects, err := store.Read(s.Store, func(tx *store.Tx) ([]triage.Project, error) {
		all, err := tx.Projects()
		return slices.DeleteFunc(all, func(project triage.Project) bool { return !isUnfinished(tx, project) }), err
	})
	for _, project := range projects {
		err = errors.Join(err, s.resume(ctx, project))
	}
	return err
}

func (s *Service) resume(ctx context.Context, project triage.Project) error {
	release, err := s.Verdicts.Pause(ctx)
	if err != nil {
		return err
	}
	defer release()
	// It may only have been under way.
	unfinished, err := store.Read(s.Store, func(tx *store.Tx) (bool, error) { return isUnfinished(tx, project), nil })
	if unfinished {
		_, err = s.reindex(ctx, project, false)
	}
	return err
}

func isUnfinished(tx *store.Tx, project triage.Project) bool {
	return tx.IsReindexing(project) || tx.NameArrival(project) != 0
}

// reindex waits for names only if a person asked for it, so that one does not start the next without end.
func (s *Service) reindex(ctx context.Context, project triage.Project, asked bool) (triage.Reindexing, error) {
	result, unnamed := triage.Reindexing{Renames: triage.Renames{}}, map[string]bool{}
	arrival, err := store.Read(s.Store, func(tx *store.Tx) (triage.ID, error) { return tx.NameArrival(project), nil })
	if err != nil {
		return result, err
	}
	stale, err := s.findStale(ctx, project, &result, unnamed)
	if err == nil && asked {
		err = s.awaitNames(project, unnamed)
	}
	if err == nil {
		err = s.refile(ctx, project, stale, &result)
	}
	if err == nil && arrival != 0 {
		err = s.Store.Update(func(tx *store.Tx) error { return tx.EndNameArrival(project, arrival) })
	}
	return result, err
}

func (s *Service) refile(ctx context.Context, project triage.Project, stale []clusters.StaleRun, result *triage.Reindexing) error {
	begun, err := store.Read(s.Store, func(tx *store.Tx) (bool, error) { return tx.IsReindexing(project), nil })
	state, stateErr := store.Read(s.Store, func(tx *store.Tx) (store.ReindexState, error) { return tx.ReindexState(project) })
	if result.Changed, err = len(stale), errors.Join(err, stateErr); err != nil || (len(stale) == 0 && !begun) {
		return err
	}
	result.Renames = state.Renames
	carry := memoized(state.Renames)
	for _, stage := range []func(*store.Tx) (bool, error){
		func(tx *store.Tx) (_ bool, err error) {
			stale, err = s.Clusters.Step(tx, project).Refile(stale, &state, result)
			return len(stale) == 0, err
		},
		func(tx *store.Tx) (bool, error) { return s.Clusters.Step(tx, project).Reunite(&state, result) },
		func(tx *store.Tx) (bool, error) { return s.Clusters.Step(tx, project).Recount() },
		// What may be carried over is known only once every run is filed.
		func(tx *store.Tx) (bool, error) {
			return renameAllInputs(tx, project, state.Renames, carry, s.Clusters.Budget())
		},
		func(tx *store.Tx) (bool, error) {
			rules, err := registry.Open(tx, project, s.Now())
			if err != nil {
				return false, err
			}
			return true, errors.Join(rules.Rename(result), tx.EndReindex(project))
		},
	} {
		if err := s.Clusters.InSteps(ctx, stage); err != nil {
			return err
		}
	}
	result.Renames = result.Renames.Changed()
	return nil
}

// findStale returns the runs whose filing has changed, oldest first. It adds to unnamed the sites that it found no name for.
func (s *Service) findStale(ctx context.Context, project triage.Project, result *triage.Reindexing, unnamed map[string]bool) ([]clusters.StaleRun, error) {
	var stale []clusters.StaleRun
	// Only the best conflict of each shape is held, or memory would grow with every report.
	samples := map[string]triage.Sample{}
	// The newest runs come first, and they are the ones that have the source's names.
	names := triage.SourceNames{}
	for page := (store.Page{Limit: runsPerPage}); ; {
		runs, err := store.Read(s.Store, func(tx *store.Tx) (store.List[triage.Run], error) { return tx.Runs(project, "", page) })
		if err != nil {
			return nil, err
		}
		for _, run := range slices.DeleteFunc(runs.Items, func(run triage.Run) bool { return run.RaceCount == 0 }) {
			reports, changed, err := s.reread(ctx, project, run, names, unnamed)
			switch result.Runs++; {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case errors.Is(err, admit.ErrBusy):
				return nil, err
			case err != nil:
				result.Unreadable = append(result.Unreadable, run.ID)
			case changed:
				stale = append(stale, clusters.StaleRun{Run: run, Reports: sharingStacks(reports, samples)})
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

// reread returns what a run's logs report today, and whether that differs from how it is filed.
func (s *Service) reread(ctx context.Context, project triage.Project, run triage.Run, names triage.SourceNames, unnamed map[string]bool) (reports []triage.Reported, stale bool, err error) {
	e := verdicts.Evaluation{Run: run}
	if err := s.Verdicts.Load(ctx, &e); err != nil {
		return nil, false, err
	}
	tracker := func(tx *store.Tx) *clusters.Tracker { return clusters.Open(tx, project, run.ReceivedAt) }
	source, err := store.Read(s.Store, func(tx *store.Tx) (triage.Source, error) { return tracker(tx).StoredSource(run.ID) })
	if err != nil {
		return nil, false, err
	}
	verdict := triage.Decide(triage.Evidence{Record: e.Record, Logs: e.Logs, Repository: project.Repository()})
	var named []triage.Explained
	// A fork chooses both its closure's number and its lines, and so could lead one spec's cluster and rule to another.
	if !run.Trust.Untrusted() {
		names.Learn(verdict, e.Logs, source)
		named = names.Supply(verdict, e.Logs, source, unnamed)
	}
	if len(named) > 0 {
		if verdict.Record, err = s.addNames(run.ID, named); err != nil {
			return nil, false, err
		}
		verdict = triage.Decide(triage.Evidence{Record: verdict.Record, Logs: e.Logs, Repository: project.Repository()})
	}
	reports = verdict.Reports(e.Logs, source)
	stale, err = store.Read(s.Store, func(tx *store.Tx) (bool, error) { return tracker(tx).Stale(run.ID, reports) })
	return reports, stale, err
}

// memoized carries each list of fingerprints once, since run after run has the same rules.
func memoized(renames triage.Renames) (carry func([]string) []string) {
	known := map[[sha256.Size]byte][]string{}
	return func(approved []string) []string {
		key := sha256.Sum256([]byte(strings.Join(approved, " ")))
		if _, seen := known[key]; !seen {
			known[key], _ = renames.Translate(approved)
		}
		return known[key]
	}
}

func renameAllInputs(tx *store.Tx, project triage.Project, renames triage.Renames, carry func([]string) []string, spent clusters.Budget) (finished bool, err error) {
	for {
		run, err := tx.TakeReindexed(project)
		if err != nil || run == 0 {
			return true, err
		}
		if err := renameInputs(tx, run, renames, carry); err != nil || spent() {
			return false, err
		}
	}
}

// renameInputs keeps a run's verdict the same when it is worked out again.
func renameInputs(tx *store.Tx, run triage.ID, renames triage.Renames, carry func([]string) []string) error {
	inputs, err := tx.VerdictInputs(run)
	record, recordErr := tx.Record(run)
	if err := errors.Join(err, recordErr); err != nil {
		return err
	}
	for i, rule := range inputs.Rules {
		inputs.Rules[i] = rule.WithFingerprints(carry(rule.Fingerprints), renames)
	}
	if baseline := inputs.Baseline; baseline != nil {
		baseline.Rename(carry)
	}
	if record != nil && record.Baseline != nil {
		record.Baseline.Rename(carry)
		err = tx.SaveRecord(run, *record)
	}
	return errors.Join(err, tx.SaveVerdictInputs(run, inputs))
}
