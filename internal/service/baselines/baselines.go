// Package baselines finds the runs of the code that a change builds on, which tell its new races from old.
package baselines

import (
	"maps"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// reach is how many of a job's runs are searched for a complete one. Further back, the
// branch has moved on too far for the comparison to mean much.
const reach = 100

// Query says which runs are comparable.
type Query struct {
	// Detector may be empty, and any will then do.
	Job, Detector string
	// Commit is the base commit, if it is known.
	Commit string
	// Head is the commit being judged, which is never its own baseline.
	Head string
	// PR and Branch are the head's.
	PR     int
	Branch string

	// late is for a run that is compared again, when the default branch may have its change.
	late bool
}

// Find returns what a job reported on the base commit or, with no complete run of that, on the
// default branch's latest commit that has one. It joins all attempts, so a clean rerun undoes no
// report. Runs of pull requests, forks and merge queues never count.
func Find(tx *store.Tx, project triage.Project, query Query) (triage.Baseline, error) {
	onBase, err := query.runsOf(tx, project, query.Commit)
	if err != nil {
		return triage.Baseline{}, err
	}
	if slices.ContainsFunc(onBase, triage.Run.Complete) {
		return baselineOf(tx, onBase, triage.Baseline{Commit: query.Commit, Comparable: true})
	}
	// What an incomplete run did report is known all the same, but only a complete one shows what is absent.
	baseline := triage.Baseline{Commit: query.Commit, Detail: "the server has no complete run of this job on the default branch"}
	for _, onlyComplete := range []bool{false, true} {
		latest, err := query.Latest(tx, project, onlyComplete)
		if err != nil {
			return baseline, err
		}
		if latest.ID == 0 {
			break
		}
		siblings, err := query.runsOf(tx, project, latest.Commit)
		if err != nil {
			return baseline, err
		}
		onBase = append(append(onBase, siblings...), latest)
		baseline.Commit, baseline.Comparable = latest.Commit, latest.Complete()
		if baseline.Comparable {
			baseline.Detail = "the latest commit of " + latest.Branch + " with a complete run of this job"
			break
		}
	}
	return baselineOf(tx, onBase, baseline)
}

func (q Query) accepts(run triage.Run) bool {
	return run.PR == 0 && run.Trust == triage.Own && run.Job == q.Job && (q.Detector == "" || run.Detector == q.Detector) &&
		(!triage.SameCommit(run.Commit, q.Head) || triage.SameCommit(q.Commit, q.Head))
}

func (q Query) runsOf(tx *store.Tx, project triage.Project, commit string) (runs []triage.Run, err error) {
	for run, err := range tx.DistinctCommitRuns(project, commit) {
		if err != nil {
			return nil, err
		}
		if q.accepts(run) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Latest returns a run of the default branch's latest commit that has one, or the zero Run.
// A rerun of an old commit does not make that commit the latest.
func (q Query) Latest(tx *store.Tx, project triage.Project, onlyComplete bool) (latest triage.Run, err error) {
	var latestArrival triage.ID
	seen := map[string]bool{}
	for _, branch := range project.DefaultBranches() {
		searched := 0
		for id, complete := range tx.BranchRuns(project, branch, q.Job) {
			if searched++; searched > reach || id < latestArrival {
				break
			}
			if onlyComplete && !complete {
				continue
			}
			run, err := tx.Run(id)
			if err != nil {
				return latest, err
			}
			if !q.accepts(run) || seen[run.Commit] {
				continue
			}
			seen[run.Commit] = run.Commit != ""
			arrival, err := arrivalOf(tx, project, run)
			if err != nil {
				return latest, err
			}
			if arrival > latestArrival {
				latest, latestArrival = run, arrival
			}
		}
	}
	return latest, nil
}

// arrivalOf orders the commits of the default branch, by the first run that each had there.
func arrivalOf(tx *store.Tx, project triage.Project, run triage.Run) (triage.ID, error) {
	if arrival, _ := tx.RemovedCommit(project, run.Commit); arrival != 0 {
		return arrival, nil
	}
	for other, err := range tx.DistinctCommitRuns(project, run.Commit) {
		if err != nil || other.OnDefaultBranch(project) {
			return other.ID, err
		}
	}
	return run.ID, nil
}

func baselineOf(tx *store.Tx, runs []triage.Run, baseline triage.Baseline) (triage.Baseline, error) {
	known := map[string]bool{}
	for _, run := range runs {
		occurrences, err := tx.RunOccurrences(run.ID)
		if err != nil {
			return baseline, err
		}
		for _, occurrence := range occurrences {
			known[occurrence.Fingerprint] = true
		}
	}
	baseline.Fingerprints = slices.Sorted(maps.Keys(known))
	return baseline, nil
}

// InUse returns the runs of the default branch that the job's next upload may be held against,
// or take its accepted rules from, whatever its base commit is.
func InUse(tx *store.Tx, project triage.Project, job, detector string) (runs []triage.Run, err error) {
	for _, query := range []Query{{Job: job, Detector: detector}, {Job: job}} {
		for _, onlyComplete := range []bool{false, true} {
			latest, err := query.Latest(tx, project, onlyComplete)
			if err != nil {
				return nil, err
			}
			// A rerun of the latest commit is held against the one before.
			rerun := query
			rerun.Head = latest.Commit
			previous, err := rerun.Latest(tx, project, onlyComplete)
			if err != nil {
				return nil, err
			}
			runs = append(runs, latest, previous)
		}
	}
	return runs, nil
}

// IsOlder reports whether a run's commit came to the default branch before that of another run.
func IsOlder(tx *store.Tx, project triage.Project, run triage.Run, other triage.ID, otherCommit string) (bool, error) {
	otherArrival, err := arrivalOf(tx, project, triage.Run{ID: other, Origin: triage.Origin{Commit: otherCommit}})
	if err != nil {
		return false, err
	}
	arrival, err := arrivalOf(tx, project, run)
	return arrival < otherArrival, err
}
