package store

import (
	"bytes"
	"iter"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// followersShown keeps a first conflict with hundreds of consequences from filling the page.
const followersShown = 10

// Inbox is one page of the clusters that a filter takes, most harmful first.
type Inbox struct {
	// List's Total counts the folded clusters too.
	List[triage.InboxItem]
	// ViewCounts counts what the filter takes in each view, whichever one it asks for.
	ViewCounts map[triage.InboxView]int
}

// selection is the clusters of a project that a filter takes.
type selection struct {
	tx     *Tx
	counts map[triage.InboxView]int
	// shown holds those that are in the filter's view.
	shown clusterSet
}

func (tx *Tx) choose(project triage.Project, filter triage.Filter) selection {
	views := map[triage.InboxView]clusterSet{triage.AllView: tx.withAny(project)}
	taken := views[triage.AllView]
	for _, view := range triage.InboxViews {
		views[view] = tx.withAny(project, viewTerm(view))
		for group, members := range views[view] {
			taken[group] |= members
		}
	}
	for _, terms := range termsWanted(filter) {
		taken.intersect(tx.withAny(project, terms...))
	}
	if filter.PullRequestOnly != nil {
		only := tx.withAny(project, pullRequestOnlyTerm)
		for group := range taken {
			if *filter.PullRequestOnly {
				taken[group] &= only[group]
			} else {
				taken[group] &^= only[group]
			}
		}
	}
	if words := triage.SearchWords(filter.Search); len(words) > 0 {
		tx.search(project, taken, words)
	}
	s := selection{tx: tx, counts: map[triage.InboxView]int{}, shown: views[filter.View]}
	for view, set := range views {
		set.intersect(taken)
		s.counts[view] = set.count()
	}
	return s
}

func (s selection) has(id triage.ID) bool { return s.shown.has(id) }

// fewClusters is as many as are sorted sooner than they are found in an index of thousands.
const fewClusters = 200

// sortedEntries stands in for an index. Each entry is a key and a value.
type sortedEntries [][2][]byte

func (entries sortedEntries) backwards(_ *Tx, _, before key) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, value []byte) bool) {
		for _, entry := range slices.Backward(entries) {
			if (before == nil || bytes.Compare(entry[0], before) < 0) && !yield(entry[0], entry[1]) {
				return
			}
		}
	}
}

// order gives inboxOrder or, if few clusters are shown, only their entries of it.
func (s selection) order() sortedMap {
	if s.shown.count() > fewClusters {
		return inboxOrder
	}
	var entries sortedEntries
	places, order := inboxPlaces.in(s.tx), inboxOrder.in(s.tx)
	for id := range s.shown.all() {
		place := places.Get(idKey(id))
		entries = append(entries, [2][]byte{place, order.Get(place)})
	}
	slices.SortFunc(entries, func(a, b [2][]byte) int { return bytes.Compare(a[0], b[0]) })
	return entries
}

// folds reports whether a follower is shown under its leader. It is not when the view lacks the
// leader, or when that is a follower too, so that no cluster is ever out of reach.
func (s selection) folds(leader triage.ID) bool {
	if leader == 0 || !s.has(leader) {
		return false
	}
	return lastID(inboxOrder.in(s.tx).Get(inboxPlaces.in(s.tx).Get(idKey(leader)))) == 0
}

// Inbox lists first conflicts, each with those that only ever followed it.
func (tx *Tx) Inbox(project triage.Project, filter triage.Filter, page Page) (Inbox, error) {
	s := tx.choose(project, filter)
	prefix := idKey(project.ID)
	if filter.View != triage.AllView {
		prefix = viewPrefix(project, filter.View)
	}
	list, err := listing[triage.InboxItem]{
		index: s.order(), prefix: prefix, total: s.counts[filter.View],
		skip: func(k, leader []byte) bool { return !s.has(lastID(k)) || s.folds(lastID(leader)) },
		load: func(k, leader []byte) (triage.InboxItem, error) { return s.item(lastID(k), lastID(leader) == 0) },
	}.page(tx, page)
	return Inbox{List: list, ViewCounts: s.counts}, err
}

func (s selection) item(id triage.ID, leads bool) (item triage.InboxItem, err error) {
	if item.Cluster, err = s.tx.Cluster(id); err != nil || !leads {
		return item, err
	}
	for k := range inboxFollowers.backwards(s.tx, idKey(id), nil) {
		if !s.has(lastID(k)) {
			continue
		}
		if item.FollowerCount++; item.FollowerCount <= followersShown {
			follower, err := s.tx.Cluster(lastID(k))
			if err != nil {
				return item, err
			}
			item.Followers = append(item.Followers, follower)
		}
	}
	return item, nil
}

// FilteredClusters lists the clusters that a filter takes, newest first and with none folded.
func (tx *Tx) FilteredClusters(project triage.Project, filter triage.Filter, page Page) (List[triage.Cluster], error) {
	s := tx.choose(project, filter)
	return listing[triage.Cluster]{
		index: clustersByProject, prefix: idKey(project.ID), total: s.counts[filter.View],
		skip: func(k, _ []byte) bool { return !s.has(lastID(k)) },
		load: func(k, _ []byte) (triage.Cluster, error) { return tx.Cluster(lastID(k)) },
	}.page(tx, page)
}
