package store

import (
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

var (
	runs          = newPacked("runs", runLayout)
	records       = newPacked("records", recordLayout)
	uploads       = newScatteredDense("uploads")        // project, start of the digest, run
	runsByProject = newDense("runs-by-project")         // project, result or "", run
	runsByCommit  = newScatteredDense("runs-by-commit") // project, start of the commit, run -> equivalence hash
	runsByBranch  = newScatteredDense("runs-by-branch") // project, branch, job, run -> whether it is complete; the project's own, and no pull requests
	runsByPull    = newDense("runs-by-pull")            // project, number, run
)

// A run keeps enough of its upload's digest to tell it from any other, and the index enough to find a few runs.
const (
	keptDigest    = 12
	indexedDigest = 4
)

type storedRun struct {
	triage.Run
	digest string
}

func shortDigest(digest []byte) string {
	return hex.EncodeToString(digest[:min(len(digest), keptDigest)])
}

func uploadPrefix(project triage.Project, digest string) key {
	var start [indexedDigest]byte
	_, _ = hex.Decode(start[:], []byte(digest[:min(len(digest), 2*indexedDigest)]))
	return append(idKey(project.ID), start[:]...)
}

func resultPrefix(project triage.Project, result triage.Result) key {
	return idKey(project.ID).text(string(result))
}

func runCounter(project triage.Project, result triage.Result) key {
	return idKey(project.ID).text("runs").text(string(result))
}

// commitPrefix files a commit under its abbreviation, so that either form finds the other.
func commitPrefix(project triage.Project, commit string) key {
	return idKey(project.ID).text(triage.Abbreviate(commit))
}

func branchPrefix(project triage.Project, branch, job string) key {
	return idKey(project.ID).text(branch).text(job)
}

// runEntry is a key that a run has in an index.
type runEntry struct {
	index dense
	key   key
	value []byte
}

// runEntries gives a run's keys in all indexes but pullCommits and runsByCluster. Its equivalence hash is left out.
func runEntries(project triage.Project, run storedRun) []runEntry {
	entries := []runEntry{
		{index: uploads, key: uploadPrefix(project, run.digest).id(run.ID)},
		{index: runsByProject, key: resultPrefix(project, "").id(run.ID)},
		{index: runsByProject, key: resultPrefix(project, run.Result).id(run.ID)},
	}
	if run.Commit != "" {
		entries = append(entries, runEntry{index: runsByCommit, key: commitPrefix(project, run.Commit).id(run.ID)})
	}
	if run.Branch != "" && run.PR == 0 && run.Trust == triage.Own {
		entries = append(entries, runEntry{runsByBranch, branchPrefix(project, run.Branch, run.Job).id(run.ID), make([]byte, bit(run.Complete()))})
	}
	if run.PR != 0 {
		entries = append(entries, runEntry{index: runsByPull, key: pullKey(project, run.PR).id(run.ID)})
	}
	return entries
}

// indexRun replaces the entries that a run had by those that it has.
func (tx *Tx) indexRun(had, has []runEntry) (err error) {
	among := func(entries []runEntry, entry runEntry) bool {
		return slices.ContainsFunc(entries, func(other runEntry) bool {
			return other.index == entry.index && slices.Equal(other.key, entry.key) && slices.Equal(other.value, entry.value)
		})
	}
	for _, entry := range had {
		if !among(has, entry) {
			err = errors.Join(err, entry.index.remove(tx, entry.key))
		}
	}
	for _, entry := range has {
		if !among(had, entry) {
			err = errors.Join(err, entry.index.put(tx, entry.key, entry.value))
		}
	}
	return err
}

func (tx *Tx) countRun(project triage.Project, result triage.Result, delta int) error {
	return errors.Join(tx.addCount(runCounter(project, ""), delta), tx.addCount(runCounter(project, result), delta))
}

// AddRun stores a run and sets its ID. The digest stands for the upload: see RunByDigest.
func (tx *Tx) AddRun(project triage.Project, run *triage.Run, digest []byte) (err error) {
	if run.ID, err = runs.blocks.nextID(tx); err != nil {
		return err
	}
	run.Project = project.Name
	stored := storedRun{*run, shortDigest(digest)}
	return errors.Join(
		tx.listPullCommit(project, *run), runs.save(tx, run.ID, stored), tx.indexRun(nil, runEntries(project, stored)),
		tx.tallyRun(project, *run, 1), tx.countRun(project, run.Result, 1))
}

func (tx *Tx) storedRun(id triage.ID) (storedRun, error) { return tx.loadRun(runs, id) }

func (tx *Tx) loadRun(from packed[storedRun], id triage.ID) (storedRun, error) {
	run, found, err := from.load(tx, id)
	if found {
		run.ID = id
	} else if err == nil {
		err = fmt.Errorf("run %s was %w", id, ErrNotFound)
	}
	return run, err
}

// Run returns one run.
func (tx *Tx) Run(id triage.ID) (triage.Run, error) {
	run, err := tx.storedRun(id)
	redactRun(&run.Run)
	return run.Run, err
}

// RunWithoutReasons leaves out what takes most of the time to read.
func (tx *Tx) RunWithoutReasons(id triage.ID) (triage.Run, error) {
	skip := func(p *packer, _ *[]triage.Reason) { packList(p, new([]struct{}), func(*struct{}) { p.nextShared() }) }
	run, err := tx.loadRun(packed[storedRun]{runs.dense, func(p *packer, run *storedRun) { runLayoutWith(p, run, skip) }}, id)
	redactRun(&run.Run)
	return run.Run, err
}

// RunByDigest returns the run that an earlier copy of an upload made.
func (tx *Tx) RunByDigest(project triage.Project, digest []byte) (run triage.Run, found bool, err error) {
	wanted := shortDigest(digest)
	for k := range uploads.forwards(tx, uploadPrefix(project, wanted)) {
		if stored, err := tx.storedRun(lastID(k)); err != nil || stored.digest == wanted {
			redactRun(&stored.Run)
			return stored.Run, err == nil, err
		}
	}
	return run, false, nil
}

// saveWithRun stores a value that repeats texts of its run.
func saveWithRun[T any](tx *Tx, t packed[T], id triage.ID, value T) error {
	run, err := tx.storedRun(id)
	if err != nil {
		return err
	}
	return t.save(tx, id, value, textsOf(run.Run)...)
}

func loadWithRun[T any](tx *Tx, t packed[T], id triage.ID) (value T, found bool, err error) {
	if !t.has(tx, idKey(id)) {
		return value, false, nil
	}
	run, err := tx.storedRun(id)
	if err != nil {
		return value, false, err
	}
	return t.load(tx, id, textsOf(run.Run)...)
}

// SaveRecord stores the record that came with a run.
func (tx *Tx) SaveRecord(run triage.ID, record triage.Record) error {
	return saveWithRun(tx, records, run, record)
}

// Record returns the record of a run, and nil for a bare log.
func (tx *Tx) Record(run triage.ID) (*triage.Record, error) {
	record, found, err := loadWithRun(tx, records, run)
	if !found {
		return nil, err
	}
	redactRecord(&record)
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

// BranchRuns yields the runs of one job on a branch, newest first and without those of pull requests,
// each with whether it is complete.
func (tx *Tx) BranchRuns(project triage.Project, branch, job string) iter.Seq2[triage.ID, bool] {
	return func(yield func(triage.ID, bool) bool) {
		for k, complete := range runsByBranch.backwards(tx, branchPrefix(project, branch, job), nil) {
			if !yield(lastID(k), len(complete) > 0) {
				return
			}
		}
	}
}
