package clusters

import (
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// A Budget is asked after each piece of work, and says whether the transaction has done enough.
type Budget func() (spent bool)

// stepTime leaves most of a second for the commit, and for the uploads that waited.
const stepTime = 100 * time.Millisecond

// TimeBudget is the budget of a transaction that starts now, while uploads wait.
func TimeBudget() Budget {
	start := time.Now()
	return func() bool { return time.Since(start) >= stepTime }
}

// WithBudget has the tracker leave to Recount what a merge or a split cannot do on a budget.
func (t *Tracker) WithBudget(budget Budget) *Tracker {
	t.spent = budget
	return t
}

// Behind reports whether the tracker has left any such work.
func (t *Tracker) Behind() bool { return t.behind }

// runsAtOnce is how many runs are taken from a cluster's index at a time.
const runsAtOnce = 256

// regroup follows a change of which cluster holds which variants. losers are those that variants have left, and
// gainers the others. What they hold is right at once. Their runs and counts follow, as far as the budget goes.
func (t *Tracker) regroup(losers, gainers []triage.ID) error {
	var live []triage.Cluster
	var fingerprints []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(losers, gainers)))) {
		cluster, err := t.tx.Cluster(id)
		if err = errors.Join(err, t.askRecount(id)); err != nil {
			return err
		}
		if fingerprints = append(fingerprints, cluster.Fingerprints...); cluster.MergedInto == 0 {
			live = append(live, cluster)
		}
	}
	var err error
	for _, id := range slices.Compact(slices.Sorted(slices.Values(losers))) {
		err = errors.Join(err, t.tx.SaveMove(t.project, store.Move{Cluster: id}))
	}
	fingerprints = slices.Compact(slices.Sorted(slices.Values(fingerprints)))
	held, failure := t.tx.VariantsByCluster(t.project, fingerprints)
	err = errors.Join(err, failure)
	for _, cluster := range live {
		variants := held[cluster.ID]
		cluster.Fingerprints = []string{}
		for _, variant := range variants {
			cluster.Fingerprints = append(cluster.Fingerprints, variant.Fingerprint)
		}
		cluster.Fingerprints = slices.Compact(cluster.Fingerprints)
		err = errors.Join(err, t.describe(&cluster, variants), t.save(&cluster))
	}
	if err = errors.Join(err, t.tellRules(fingerprints)); err == nil {
		var finished bool
		finished, err = t.Recount()
		t.behind = !finished
	}
	return err
}

// askRecount starts a cluster's count from its first run. Verdicts that wait to be judged again are found by
// cluster, and so are asked for anew.
func (t *Tracker) askRecount(id triage.ID) error {
	return errors.Join(t.tx.SaveRecount(t.project, triage.Cluster{ID: id}), t.tx.QueueReevaluation(id))
}

// Recount files runs under the clusters that now hold their variants, and then counts those clusters again.
// It reads no log. Where the budget ends it stores how far it came, so any later transaction can go on.
func (t *Tracker) Recount() (finished bool, err error) {
	if moved, err := t.moveAll(); !moved {
		return false, err
	}
	for {
		recount, found, err := t.tx.NextRecount(t.project)
		if !found {
			return err == nil, err
		}
		if err := t.countRuns(recount); err != nil || t.spent() {
			return false, err
		}
	}
}

func (t *Tracker) moveAll() (finished bool, err error) {
	holders := map[triage.ID]triage.ID{}
	for {
		move, found, err := t.tx.NextMove(t.project)
		if !found {
			return err == nil, err
		}
		if err := t.moveRuns(move, holders); err != nil || t.spent() {
			return false, err
		}
	}
}

// eachRun visits a cluster's runs after one, oldest first, until the budget is spent.
func (t *Tracker) eachRun(cluster, after triage.ID, visit func(run triage.ID) error) (finished bool, err error) {
	for {
		runs := t.tx.ClusterRunsAfter(cluster, after, runsAtOnce)
		if len(runs) == 0 {
			return true, nil
		}
		for _, after = range runs {
			if err := visit(after); err != nil {
				return false, err
			}
			// Stopping after the last run would never catch up with a cluster that keeps being reported.
			if after != runs[len(runs)-1] && t.spent() {
				return false, nil
			}
		}
	}
}

// moveRuns remembers in holders which cluster each variant is in.
func (t *Tracker) moveRuns(move store.Move, holders map[triage.ID]triage.ID) error {
	holder := func(id triage.ID) (triage.ID, error) {
		if _, known := holders[id]; !known {
			variant, err := t.tx.Variant(id)
			if err != nil {
				return 0, err
			}
			holders[id] = t.tx.ClusterOfVariant(t.project, variant)
		}
		return holders[id], nil
	}
	finished, err := t.eachRun(move.Cluster, move.After, func(run triage.ID) (err error) {
		if move.After = run; move.Weigh {
			err = t.weighMoved(t.tx.MergeRoot(move.Cluster), run)
		}
		return errors.Join(err, t.tx.MoveOccurrences(run, holder))
	})
	if finished {
		return t.tx.EndMove(t.project, move.Cluster)
	}
	return errors.Join(err, t.tx.SaveMove(t.project, move))
}

func (t *Tracker) weighMoved(into, id triage.ID) error {
	whole, err := t.tx.Cluster(into)
	run, runErr := t.tx.RunWithoutReasons(id)
	if err := errors.Join(err, runErr); err != nil || !whole.Fix.Holds() || !run.ReceivedAt.After(whole.Fix.At) {
		return err
	}
	return t.save(&whole, t.weigh(&whole, run))
}

func (t *Tracker) countRuns(counted triage.Cluster) error {
	finished, err := t.eachRun(counted.ID, counted.LastSeen.Run, func(id triage.ID) error {
		run, err := t.tx.RunWithoutReasons(id)
		trial, trialErr := t.tx.Trial(id)
		occurrences, occurrencesErr := t.tx.OccurrencesOf(id, counted.ID)
		holdFingerprints(&counted, occurrences)
		counted.Observe(t.project, triage.Appearance{Run: run, Trial: trial, Occurrences: occurrences})
		return errors.Join(err, trialErr, occurrencesErr)
	})
	if finished {
		return errors.Join(t.tx.EndRecount(t.project, counted.ID), t.takeCounts(counted))
	}
	return errors.Join(err, t.tx.SaveRecount(t.project, counted))
}

// takeCounts leaves alone what people have decided while the cluster was being counted.
func (t *Tracker) takeCounts(counted triage.Cluster) error {
	cluster, err := t.tx.Cluster(counted.ID)
	if err != nil || cluster.MergedInto != 0 {
		return err
	}
	had := cluster.Fingerprints
	cluster.Seen, cluster.Workings.Counts, cluster.Fingerprints = counted.Seen, counted.Workings.Counts, append([]string{}, counted.Fingerprints...)
	variants, err := t.Variants(cluster)
	if err = errors.Join(err, t.describe(&cluster, variants)); err != nil {
		return err
	}
	regressed, err := t.reassess(&cluster)
	return errors.Join(err, t.save(&cluster, regressed), t.refoldFollowers(cluster), t.tellRules(slices.Concat(had, cluster.Fingerprints)))
}

// describe works out what follows from the variants that a cluster holds.
func (t *Tracker) describe(cluster *triage.Cluster, variants []triage.Variant) (err error) {
	// Not SetExcused, since to regroup is not to deal with a regression.
	cluster.Workings.Excused, err = t.excused(*cluster)
	_, showErr := t.show(cluster, variants)
	return errors.Join(err, showErr, t.own(cluster))
}
