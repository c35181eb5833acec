// Package clusters keeps a project's clusters in the store: what runs show of them, and what people
// do to them. The decisions are package triage's.
//
// A cluster is a set of variants. A variant belongs to the cluster that its last split pinned it to,
// or else to the original cluster of its fingerprint; and a merge only points one cluster at another. So nothing
// is lost by either, and each can be undone.
package clusters

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/owners"
	"github.com/racedesk/racedesk/internal/service/webhooks"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

// Tracker is one project's clusters, within one transaction.
type Tracker struct {
	tx      *store.Tx
	project triage.Project
	now     time.Time
	spent   Budget
	behind  bool
	// codeowners is parsed when it is first needed.
	codeowners *owners.Codeowners
	// matching is the time that went into its patterns.
	matching time.Duration
	history  history
	// recent remembers the place of each run on the default branch.
	recent map[triage.ID]triage.Recency
	// fresh holds the samples of variants that an upload has just stored, which saves decoding them again.
	fresh map[triage.ID]triage.Sample
}

// Open gives a project's clusters at a moment.
func Open(tx *store.Tx, project triage.Project, now time.Time) *Tracker {
	return &Tracker{tx: tx, project: project, now: now, recent: map[triage.ID]triage.Recency{}, spent: func() bool { return false }}
}

// Cluster returns one of the project's clusters or, if it was merged, the one that it is now part of.
func (t *Tracker) Cluster(id triage.ID) (triage.Cluster, error) {
	// Asked first, so that a refusal tells nothing of another project's merges.
	cluster, err := t.unresolved(id)
	if err != nil || cluster.MergedInto == 0 {
		return cluster, err
	}
	return t.unresolved(t.tx.MergeRoot(id))
}

func (t *Tracker) unresolved(id triage.ID) (triage.Cluster, error) {
	cluster, err := t.tx.Cluster(id)
	if errors.Is(err, store.ErrNotFound) || (err == nil && cluster.Project != t.project.Name) {
		return triage.Cluster{}, refusal.Invalid.Errorf("%s has no cluster %s", t.project.Name, id)
	}
	return cluster, err
}

// Apply carries out a person's decision, and returns the cluster to look at next: the new one after a
// split, and the whole after a merge. An error about the decision itself is a refusal, and
// then nothing was changed.
func (t *Tracker) Apply(id triage.ID, decision triage.Decision, by string) (triage.Cluster, error) {
	if err := t.admit(&decision); err != nil {
		return triage.Cluster{}, err
	}
	if err := t.stillAsSeen(id, decision); err != nil {
		return triage.Cluster{}, err
	}
	find := t.Cluster
	if decision.Action == triage.Undo {
		find = t.unresolved
	}
	cluster, err := find(id)
	if err != nil {
		return cluster, err
	}
	id = cluster.ID
	event := triage.Event{Action: decision.Action, By: by, Note: decision.Note}
	switch decision.Action {
	case triage.Merge:
		id, err = t.merge([]triage.ID{id}, decision.Into, event)
	case triage.Split:
		id, err = t.split(cluster, decision, event)
	case triage.Undo:
		var next []triage.ID
		if next, err = t.undo([]triage.ID{id}, event); err == nil {
			id = next[0]
		}
	default:
		err = t.decide(cluster, decision, by)
	}
	if err != nil {
		return cluster, err
	}
	return t.tx.Cluster(id)
}

// stillAsSeen keeps a decision from reaching another cluster, or another merge, than the one that a page showed.
func (t *Tracker) stillAsSeen(id triage.ID, decision triage.Decision) error {
	if !decision.AsSeen || decision.Action == triage.Note {
		return nil
	}
	cluster, err := t.unresolved(id)
	switch undo := decision.Action == triage.Undo; {
	case err != nil, undo && cluster.MergedInto == decision.Into, !undo && cluster.MergedInto == 0:
		return err
	case cluster.MergedInto == 0:
		return refusal.Invalid.Errorf("cluster %s has been taken out of cluster %s already", id, decision.Into)
	}
	return refusal.Invalid.Errorf("cluster %s has become part of cluster %s meanwhile: look at that one, and decide again", id, t.tx.MergeRoot(id))
}

// admit tidies a decision, and keeps it from moving variants under a reindex.
func (t *Tracker) admit(decision *triage.Decision) error {
	if slices.Contains([]triage.Action{triage.Merge, triage.Split, triage.Undo}, decision.Action) && t.tx.IsReindexing(t.project) {
		return refusal.Invalid.Errorf("a reindex of %s is under way: merge or split once it has ended", t.project.Name)
	}
	return decision.Normalize()
}

func (t *Tracker) decide(cluster triage.Cluster, decision triage.Decision, by string) error {
	event, err := cluster.Decide(decision, by, t.now)
	if event == nil {
		return err
	}
	if event.Action == triage.MarkFixed {
		reports, err := t.placeReports(cluster)
		if err != nil {
			return err
		}
		if report := firstAfterFix(reports); report != nil {
			return refusal.Invalid.Errorf("commit %.12s cannot have fixed it: run %s reported it from %.12s, which contains that commit", decision.Commit, report.Run, report.Commit)
		}
	}
	if event.Action == triage.Assign {
		err = t.own(&cluster)
	}
	return errors.Join(err, t.save(&cluster, event))
}

// save stores a changed cluster with its events, and brings along what depends on it.
func (t *Tracker) save(cluster *triage.Cluster, events ...*triage.Event) error {
	cluster.Conclude()
	if err := t.fold(cluster); err != nil {
		return err
	}
	before, err := t.replace(cluster)
	for _, event := range events {
		if event != nil {
			err = errors.Join(err, t.record(cluster.ID, *event))
		}
	}
	if proven(before) != proven(*cluster) {
		err = errors.Join(err, t.tellRules(cluster.Fingerprints))
	}
	if before.ID != 0 && leading(before) != leading(*cluster) {
		err = errors.Join(err, t.refoldFollowers(*cluster))
	}
	return err
}

// replace is the one way in which a cluster is stored: with its state worked out, and its news queued.
func (t *Tracker) replace(cluster *triage.Cluster) (before triage.Cluster, err error) {
	cluster.Conclude()
	if before, err = t.tx.SaveCluster(t.project, cluster); err != nil {
		return before, err
	}
	return before, webhooks.NotifyOfCluster(t.tx, t.project, before, *cluster)
}

// put is save for a change that nothing else depends on.
func (t *Tracker) put(cluster *triage.Cluster) error {
	_, err := t.replace(cluster)
	return err
}

// record adds an event to the history of a cluster, and of any other that it concerns.
func (t *Tracker) record(cluster triage.ID, event triage.Event, others ...triage.ID) error {
	event.Cluster, event.At, event.By = cluster, t.now, cmp.Or(event.By, "racedesk")
	return t.tx.AddEvent(event, others...)
}

func proven(cluster triage.Cluster) bool { return cluster.Fix.Holds() && cluster.Fix.Proof != 0 }

// tellRules feeds the removal condition "fix verified", which holds once every part of a fingerprint is proven.
func (t *Tracker) tellRules(fingerprints []string) (err error) {
	// A cluster is read once, however many of the fingerprints it holds.
	isProven, holds := map[triage.ID]bool{}, map[triage.ID]map[string]bool{}
	for _, fingerprint := range slices.Compact(slices.Sorted(slices.Values(fingerprints))) {
		holders, verified := 0, 0
		for _, id := range t.tx.ClustersOf(t.project, fingerprint) {
			if holds[id] == nil {
				cluster, failure := t.tx.Cluster(id)
				isProven[id], holds[id], err = proven(cluster), map[string]bool{}, errors.Join(err, failure)
				for _, held := range cluster.Fingerprints {
					holds[id][held] = true
				}
			}
			if !holds[id][fingerprint] {
				continue
			}
			if holders++; isProven[id] {
				verified++
			}
		}
		err = errors.Join(err, t.tx.SetFixVerified(t.project, fingerprint, holders > 0 && verified == holders))
	}
	return err
}

// leading holds all of a cluster that decides whether others are folded under it.
func leading(c triage.Cluster) [4]bool {
	return [4]bool{c.Open(), c.PullRequestOnly, c.Workings.Excused, c.FiledRuns > 0}
}

func (t *Tracker) fold(cluster *triage.Cluster) error {
	cluster.Follows = 0
	if cluster.FiledRuns > 0 || cluster.Workings.Counts.Leader == 0 {
		return nil
	}
	variant, err := t.tx.Variant(cluster.Workings.Counts.Leader)
	if err != nil {
		return err
	}
	leader, err := t.tx.Cluster(t.tx.ClusterOfVariant(t.project, variant))
	if errors.Is(err, store.ErrNotFound) {
		// The leader is new, and is yet to be saved.
		return nil
	}
	cluster.Follows = cluster.FoldUnder(leader)
	return err
}

// Followers returns the clusters that have only ever come second, and last came after this one.
func (t *Tracker) Followers(leader triage.Cluster) ([]triage.Cluster, error) {
	variants, err := t.Variants(leader)
	var all []triage.Cluster
	for _, variant := range variants {
		for _, id := range t.tx.Followers(variant.ID) {
			follower, failure := t.tx.Cluster(id)
			all, err = append(all, follower), errors.Join(err, failure)
		}
	}
	return all, err
}

func (t *Tracker) refoldFollowers(leader triage.Cluster) error {
	followers, err := t.Followers(leader)
	for _, follower := range followers {
		if under := follower.FoldUnder(leader); under != follower.Follows {
			follower.Follows = under
			err = errors.Join(err, t.put(&follower))
		}
	}
	return err
}

// Variants returns the variants that are in a cluster.
func (t *Tracker) Variants(cluster triage.Cluster) ([]triage.Variant, error) {
	held, err := t.tx.VariantsByCluster(t.project, cluster.Fingerprints)
	return held[cluster.ID], err
}

// Rate says how often a cluster reproduces.
func (t *Tracker) Rate(cluster triage.Cluster) triage.Rate {
	return cluster.Rate(func(workload string) int { return t.tx.CompleteRuns(t.project, workload) })
}

// Parts returns a cluster's ID, and those of all that were merged or put back into it.
func (t *Tracker) Parts(cluster triage.Cluster) ([]triage.ID, error) {
	ids := append([]triage.ID{cluster.ID}, cluster.Parts()...)
	for i := 1; i < len(ids); i++ {
		part, err := t.tx.Cluster(ids[i])
		if err != nil {
			return nil, err
		}
		ids = append(ids, part.Parts()...)
	}
	return ids, nil
}

// MergedWith is Parts of the cluster that id is now part of.
func (t *Tracker) MergedWith(id triage.ID) ([]triage.ID, error) {
	root, err := t.Cluster(id)
	if err != nil {
		return nil, err
	}
	return t.Parts(root)
}

// History lists what has happened to a cluster and to its parts, newest first.
func (t *Tracker) History(cluster triage.Cluster, page store.Page) (store.List[triage.Event], error) {
	ids, err := t.Parts(cluster)
	if err != nil {
		return store.List[triage.Event]{}, err
	}
	return t.tx.History(ids, page)
}
