package store

import (
	"errors"
	"iter"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

var (
	runs          = newTable[triage.Run]("runs")       // run
	records       = newTable[triage.Record]("records") // run
	uploads       = newBucket("uploads")               // project, digest -> run
	runsByProject = newBucket("runs-by-project")       // project, result or "", run
	runsByCommit  = newBucket("runs-by-commit")        // project, start of the commit, run
	runsByBranch  = newBucket("runs-by-branch")        // project, branch, job, run; the project's own, and no pull requests
	runsByPull    = newBucket("runs-by-pull")          // project, number, run
)

func resultPrefix(project triage.Project, result triage.Result) key {
	return idKey(project.ID).text(string(result))
}

func runCounter(project triage.Project, result triage.Result) key {
	return idKey(project.ID).text("runs").text(string(result))
}

// commitPrefix files a commit under its abbreviation, so that either form finds the other.
func commitPrefix(project triage.Project, commit string) key {
	return idKey(project.ID).text(strings.ToLower(commit[:min(len(commit), triage.ShortCommit)]))
}

func branchPrefix(project triage.Project, branch, job string) key {
	return idKey(project.ID).text(branch).text(job)
}

// AddRun stores a run and sets its ID. The digest stands for the upload: see RunByDigest.
func (tx *Tx) AddRun(project triage.Project, run *triage.Run, digest []byte) (err error) {
	if run.ID, err = runs.nextID(tx); err != nil {
		return err
	}
	run.Project = project.Name
	err = errors.Join(
		runs.put(tx, idKey(run.ID), *run),
		uploads.in(tx).Put(append(idKey(project.ID), digest...), idKey(run.ID)),
		tx.tallyRun(project, *run, 1),
		tx.listPullCommit(project, *run),
	)
	for _, result := range []triage.Result{"", run.Result} {
		err = errors.Join(err,
			runsByProject.mark(tx, resultPrefix(project, result).id(run.ID)),
			tx.addCount(runCounter(project, result), 1))
	}
	if run.Commit != "" {
		err = errors.Join(err, runsByCommit.mark(tx, commitPrefix(project, run.Commit).id(run.ID)))
	}
	if run.Branch != "" && run.PR == 0 && run.Trust == triage.Own {
		err = errors.Join(err, runsByBranch.mark(tx, branchPrefix(project, run.Branch, run.Job).id(run.ID)))
	}
	if run.PR != 0 {
		err = errors.Join(err, runsByPull.mark(tx, pullKey(project, run.PR).id(run.ID)))
	}
	return errors.Join(err, tx.announce(project, *run))
}

// Run returns one run.
func (tx *Tx) Run(id triage.ID) (triage.Run, error) {
	return runs.get(tx, idKey(id), "run "+id.String())
}

// RunByDigest returns the run that an earlier copy of an upload made.
func (tx *Tx) RunByDigest(project triage.Project, digest []byte) (run triage.Run, found bool, err error) {
	id := uploads.in(tx).Get(append(idKey(project.ID), digest...))
	if id == nil {
		return run, false, nil
	}
	run, err = tx.Run(lastID(id))
	return run, err == nil, err
}

// SaveRecord stores the record that came with a run.
func (tx *Tx) SaveRecord(run triage.ID, record triage.Record) error {
	return records.put(tx, idKey(run), record)
}

// Record returns the record of a run, and nil for a bare log.
func (tx *Tx) Record(run triage.ID) (*triage.Record, error) {
	record, found, err := records.find(tx, idKey(run))
	if !found {
		return nil, err
	}
	return &record, nil
}

// RunCount counts a project's runs with that result, or all of them for "".
func (tx *Tx) RunCount(project triage.Project, result triage.Result) int {
	return tx.count(runCounter(project, result))
}

// Runs lists a project's runs with that result, or all of them for "", newest first.
func (tx *Tx) Runs(project triage.Project, result triage.Result, page Page) (List[triage.Run], error) {
	return listing[triage.Run]{
		index: runsByProject, prefix: resultPrefix(project, result), total: tx.RunCount(project, result),
		load: func(k, _ []byte) (triage.Run, error) { return tx.Run(lastID(k)) },
	}.page(tx, page)
}

// CommitRuns returns every run of a commit, newest first.
func (tx *Tx) CommitRuns(project triage.Project, commit string) ([]triage.Run, error) {
	var found []triage.Run
	for k := range runsByCommit.backwards(tx, commitPrefix(project, commit), nil) {
		run, err := tx.Run(lastID(k))
		if err != nil {
			return nil, err
		}
		if triage.SameCommit(run.Commit, commit) {
			found = append(found, run)
		}
	}
	return found, nil
}

// PullRuns returns the latest runs of a pull request, on any of its commits, newest first.
func (tx *Tx) PullRuns(project triage.Project, number, limit int) ([]triage.Run, error) {
	list, err := listing[triage.Run]{
		index: runsByPull, prefix: pullKey(project, number),
		load: func(k, _ []byte) (triage.Run, error) { return tx.Run(lastID(k)) },
	}.page(tx, Page{Limit: limit})
	return list.Items, err
}

// BranchRuns yields the runs of one job on a branch, newest first, without those of pull requests.
func (tx *Tx) BranchRuns(project triage.Project, branch, job string) iter.Seq2[triage.Run, error] {
	return func(yield func(triage.Run, error) bool) {
		for k := range runsByBranch.backwards(tx, branchPrefix(project, branch, job), nil) {
			if !yield(tx.Run(lastID(k))) {
				return
			}
		}
	}
}
