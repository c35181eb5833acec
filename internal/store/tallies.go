package store

import (
	"errors"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// tallyCounts holds counters that can be listed. One that falls to zero is removed.
var tallyCounts = newBucket("tallies") // project, dimension, name -> count

// dimension is a set of tallies, one for each name.
type dimension string

// The tallies of runs. Their names start with a day, as dayName writes it.
const (
	// runsByDay is named by the day and the result.
	runsByDay dimension = "runs"
	// incompleteByDay is named by the day and the code of the first reason, which is the cause of the others.
	incompleteByDay dimension = "incomplete"
)

// maxTallyName keeps text from a log well below bbolt's limit on keys.
const maxTallyName = 512

type tally struct {
	dimension dimension
	name      string
}

// dayName names a day in UTC, so that names sort by time.
func dayName(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func tallyKey(project triage.Project, t tally) key {
	return append(idKey(project.ID).text(string(t.dimension)), t.name[:min(len(t.name), maxTallyName)]...)
}

func (tx *Tx) addTally(project triage.Project, t tally, delta int) error {
	if delta == 0 {
		return nil
	}
	k := tallyKey(project, t)
	if value := tallyCounts.in(tx).Get(k); value != nil {
		delta += int(lastID(value))
	}
	if delta <= 0 {
		return tallyCounts.in(tx).Delete(k)
	}
	return tallyCounts.in(tx).Put(k, idKey(triage.ID(delta)))
}

// tallies returns the counts of a dimension whose names do not sort before from.
func (tx *Tx) tallies(project triage.Project, dimension dimension, from string) map[string]int {
	counts, prefix := map[string]int{}, idKey(project.ID).text(string(dimension))
	for k, value := range tallyCounts.backwards(tx, prefix, nil) {
		name := string(k[len(prefix):])
		if name < from {
			break
		}
		counts[name] = int(lastID(value))
	}
	return counts
}

func runTallies(run triage.Run) []tally {
	day := dayName(run.ReceivedAt)
	all := []tally{{runsByDay, day + string(run.Result)}}
	if run.Result == triage.Incomplete && len(run.Reasons) > 0 {
		all = append(all, tally{incompleteByDay, day + string(run.Reasons[0].Code)})
	}
	return all
}

func (tx *Tx) tallyRun(project triage.Project, run triage.Run, delta int) (err error) {
	for _, t := range runTallies(run) {
		err = errors.Join(err, tx.addTally(project, t, delta))
	}
	return err
}
