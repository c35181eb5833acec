package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var (
	alarms       = newBucket("unsettled-at") // time, cluster
	rulesVersion = key("rules-version")
	unsettled    = newTable[Unsettled]("unsettled") // cluster
	// unjudged has the runs that could not be read when they were to be judged again.
	unjudged = newBucket("unjudged") // run
)

// Unsettled is a cluster whose runs must be judged again, because a suppression of it has changed.
type Unsettled struct {
	Cluster triage.ID `json:"cluster"`
	// Cursor is how far down the cluster's occurrences the work has come.
	Cursor string `json:"cursor,omitempty"`
	// Change tells this call for work from a later one.
	Change triage.ID `json:"change"`
}

// Unsettle asks for all runs of a cluster to be judged again.
func (tx *Tx) Unsettle(cluster triage.ID) error {
	change, err := unsettled.nextID(tx)
	return errors.Join(err, unsettled.put(tx, idKey(cluster), Unsettled{Cluster: cluster, Change: change}))
}

// UnsettledClusters returns the work that waits.
func (tx *Tx) UnsettledClusters() ([]Unsettled, error) { return unsettled.all(tx, nil) }

// AdvanceUnsettled notes that the work has come to next, or for "" that it is done. It does nothing
// if the work was asked for again in the meantime.
func (tx *Tx) AdvanceUnsettled(work Unsettled, next string) error {
	k := idKey(work.Cluster)
	if stored, _, err := unsettled.find(tx, k); err != nil || stored != work {
		return err
	}
	if work.Cursor = next; next == "" {
		return unsettled.in(tx).Delete(k)
	}
	return unsettled.put(tx, k, work)
}

// SetUnjudged notes whether a run's verdict is behind its rules because it could not be read.
func (tx *Tx) SetUnjudged(run triage.ID, behind bool) error {
	return unjudged.set(tx, idKey(run), behind)
}

// IsUnjudged reports what SetUnjudged noted.
func (tx *Tx) IsUnjudged(run triage.ID) bool { return unjudged.in(tx).Get(idKey(run)) != nil }

// UnjudgedRuns returns those runs, oldest first.
func (tx *Tx) UnjudgedRuns() []triage.ID { return unjudged.ids(tx, nil) }

// IsUnsettled reports whether runs of a cluster wait to be judged again.
func (tx *Tx) IsUnsettled(cluster triage.ID) bool { return unsettled.in(tx).Get(idKey(cluster)) != nil }

// MarkSettled takes back Unsettle.
func (tx *Tx) MarkSettled(cluster triage.ID) error { return unsettled.in(tx).Delete(idKey(cluster)) }

func timeKey(t time.Time) key { return idKey(triage.ID(max(0, t.UnixMilli()))) }

// alarmTime rounds up, so that an alarm is never due before its time.
func alarmTime(at time.Time) key { return timeKey(at.Add(time.Millisecond - 1)) }

// RulesVersion grows whenever any suppression changes or expires.
func (tx *Tx) RulesVersion() int { return tx.count(rulesVersion) }

// UnsettleAt sets an alarm, for the moment at which a rule that excuses a cluster expires.
func (tx *Tx) UnsettleAt(cluster triage.ID, at time.Time) error {
	k := alarmTime(at).id(cluster)
	if alarms.in(tx).Get(k) != nil {
		return nil
	}
	return alarms.mark(tx, k)
}

// UnsettleExcusedUntil unsettles the project's clusters that a rule with that expiry has excused.
func (tx *Tx) UnsettleExcusedUntil(project triage.Project, expiry time.Time) (err error) {
	for _, id := range alarms.ids(tx, alarmTime(expiry)) {
		if id = tx.Whole(id); clustersByProject.in(tx).Get(idKey(project.ID).id(id)) != nil {
			err = errors.Join(err, tx.Unsettle(id))
		}
	}
	return err
}

// AlarmDue reports whether UnsettleDue has anything to do.
func (tx *Tx) AlarmDue(now time.Time) bool {
	first, _ := alarms.in(tx).Cursor().First()
	return first != nil && bytes.Compare(first, timeKey(now).end()) < 0
}

// UnsettleDue unsettles the clusters whose alarms are due.
func (tx *Tx) UnsettleDue(now time.Time) error {
	for tx.AlarmDue(now) {
		first, _ := alarms.in(tx).Cursor().First()
		if err := errors.Join(tx.Unsettle(tx.Whole(lastID(first))), alarms.in(tx).Delete(first)); err != nil {
			return err
		}
	}
	return tx.addCount(rulesVersion, 1)
}

// SaveVerdict replaces a stored run's result and reasons, and keeps the lists by result right.
func (tx *Tx) SaveVerdict(project triage.Project, id triage.ID, result triage.Result, reasons []triage.Reason) error {
	before, err := tx.storedRun(id)
	if err != nil {
		return err
	}
	after := before
	if after.Result, after.Reasons = result, reasons; after.Complete() != before.Complete() {
		err = tx.SaveLikeness(project, after.Run, nil)
	}
	return errors.Join(err,
		runs.save(tx, id, after), tx.indexRun(runEntries(project, before), runEntries(project, after)),
		tx.tallyRun(project, before.Run, -1), tx.addCount(runCounter(project, before.Result), -1),
		tx.tallyRun(project, after.Run, 1), tx.addCount(runCounter(project, result), 1),
		tx.announceAgain(project, after.Run))
}
