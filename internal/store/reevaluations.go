package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var (
	expiries      = newBucket("unsettled-at") // time, cluster
	rulesVersion  = key("rules-version")
	reevaluations = newTable[Reevaluation]("unsettled") // cluster
	// unreadableRuns has the runs that could not be read when they were to be judged again.
	unreadableRuns = newBucket("unjudged") // run
)

// Reevaluation is a cluster whose runs must be judged again, because a suppression of it has changed.
type Reevaluation struct {
	Cluster triage.ID `json:"cluster"`
	// Cursor is how far down the cluster's occurrences the work has come.
	Cursor string `json:"cursor,omitempty"`
	// Change tells this call for work from a later one.
	Change triage.ID `json:"change"`
}

// QueueReevaluation asks for all runs of a cluster to be judged again.
func (tx *Tx) QueueReevaluation(cluster triage.ID) error {
	change, err := reevaluations.nextID(tx)
	return errors.Join(err, reevaluations.put(tx, idKey(cluster), Reevaluation{Cluster: cluster, Change: change}))
}

// QueuedReevaluations returns the work that waits.
func (tx *Tx) QueuedReevaluations() ([]Reevaluation, error) { return reevaluations.all(tx, nil) }

// AdvanceReevaluation notes that the work has come to next, or for "" that it is done. It does nothing
// if the work was asked for again in the meantime.
func (tx *Tx) AdvanceReevaluation(work Reevaluation, next string) error {
	k := idKey(work.Cluster)
	if stored, _, err := reevaluations.find(tx, k); err != nil || stored != work {
		return err
	}
	if work.Cursor = next; next == "" {
		return reevaluations.in(tx).Delete(k)
	}
	return reevaluations.put(tx, k, work)
}

// SetUnreadable notes whether a run's verdict is behind its rules because it could not be read.
func (tx *Tx) SetUnreadable(run triage.ID, behind bool) error {
	return unreadableRuns.set(tx, idKey(run), behind)
}

// IsUnreadable reports what SetUnreadable noted.
func (tx *Tx) IsUnreadable(run triage.ID) bool { return unreadableRuns.in(tx).Get(idKey(run)) != nil }

// UnreadableRuns returns those runs, oldest first.
func (tx *Tx) UnreadableRuns() []triage.ID { return unreadableRuns.ids(tx, nil) }

// IsReevaluationQueued reports whether runs of a cluster wait to be judged again.
func (tx *Tx) IsReevaluationQueued(cluster triage.ID) bool {
	return reevaluations.in(tx).Get(idKey(cluster)) != nil
}

// CancelReevaluation takes back QueueReevaluation.
func (tx *Tx) CancelReevaluation(cluster triage.ID) error {
	return reevaluations.in(tx).Delete(idKey(cluster))
}

func timeKey(t time.Time) key { return idKey(triage.ID(max(0, t.UnixMilli()))) }

// expiryKey rounds up, so that an expiry is never due before its time.
func expiryKey(at time.Time) key { return timeKey(at.Add(time.Millisecond - 1)) }

// RulesVersion grows whenever any suppression changes or expires.
func (tx *Tx) RulesVersion() int { return tx.count(rulesVersion) }

// QueueReevaluationAt queues a cluster for the moment at which a rule that excuses it expires.
func (tx *Tx) QueueReevaluationAt(cluster triage.ID, at time.Time) error {
	k := expiryKey(at).id(cluster)
	if expiries.in(tx).Get(k) != nil {
		return nil
	}
	return expiries.mark(tx, k)
}

// QueueExcusedUntil queues the project's clusters that a rule with that expiry has excused.
func (tx *Tx) QueueExcusedUntil(project triage.Project, expiry time.Time) (err error) {
	for _, id := range expiries.ids(tx, expiryKey(expiry)) {
		if id = tx.MergeRoot(id); clustersByProject.in(tx).Get(idKey(project.ID).id(id)) != nil {
			err = errors.Join(err, tx.QueueReevaluation(id))
		}
	}
	return err
}

// ExpiryDue reports whether QueueExpired has anything to do.
func (tx *Tx) ExpiryDue(now time.Time) bool {
	first, _ := expiries.in(tx).Cursor().First()
	return first != nil && bytes.Compare(first, timeKey(now).end()) < 0
}

// QueueExpired queues the clusters whose rules have expired.
func (tx *Tx) QueueExpired(now time.Time) error {
	for tx.ExpiryDue(now) {
		first, _ := expiries.in(tx).Cursor().First()
		if err := errors.Join(tx.QueueReevaluation(tx.MergeRoot(lastID(first))), expiries.in(tx).Delete(first)); err != nil {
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
		err = tx.SaveEquivalenceHash(project, after.Run, nil)
	}
	return errors.Join(err,
		runs.save(tx, id, after), tx.indexRun(runEntries(project, before), runEntries(project, after)),
		tx.tallyRun(project, before.Run, -1), tx.addCount(runCounter(project, before.Result), -1),
		tx.tallyRun(project, after.Run, 1), tx.addCount(runCounter(project, result), 1))
}
