package store

import (
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// followersShown keeps a first conflict with hundreds of consequences from filling the page.
const followersShown = 10

// Inbox is one page of the clusters that a filter takes, most harmful first.
type Inbox struct {
	// List's Total counts the folded clusters too.
	List[triage.InboxItem]
	// Shelves counts what the filter takes on each shelf, whatever its view.
	Shelves map[triage.Shelf]int
}

// selection is the clusters of a project that a filter takes.
type selection struct {
	tx      *Tx
	project triage.Project
	view    triage.Shelf
	counts  map[triage.Shelf]int
	// matching is in ascending order. It is not used when the filter is only a view.
	matching []triage.ID
	filtered bool
}

// choose reads counters for a plain view, and makes one pass over the project's rows for a filter.
func (tx *Tx) choose(project triage.Project, filter triage.Filter) selection {
	m := newMatcher(filter)
	s := selection{tx: tx, project: project, view: filter.View, counts: map[triage.Shelf]int{}, filtered: !m.takesAll()}
	if s.filtered {
		counts := make([]int, len(triage.Shelves))
		for k, value := range inboxRows.backwards(tx, idKey(project.ID), nil) {
			if m.matches(value) {
				counts[value[0]]++
				if s.shows(row(value).shelf()) {
					s.matching = append(s.matching, lastID(k))
				}
			}
		}
		slices.Reverse(s.matching)
		for i, shelf := range triage.Shelves {
			s.counts[shelf] = counts[i]
		}
	} else {
		counts := tx.tallies(project, clustersByShelf, "")
		for _, shelf := range triage.Shelves {
			s.counts[shelf] = counts[string(shelf)]
		}
	}
	for _, shelf := range triage.Shelves {
		s.counts[triage.AllShelves] += s.counts[shelf]
	}
	return s
}

func (s selection) shows(shelf triage.Shelf) bool {
	return s.view == triage.AllShelves || s.view == shelf
}

func (s selection) has(id triage.ID) bool {
	if s.filtered {
		_, found := slices.BinarySearch(s.matching, id)
		return found
	}
	r := row(inboxRows.in(s.tx).Get(idKey(s.project.ID).id(id)))
	return r != nil && s.shows(r.shelf())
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
	if s.view != triage.AllShelves {
		prefix = shelfPrefix(project, s.view)
	}
	list, err := listing[triage.InboxItem]{
		index: inboxOrder, prefix: prefix, total: s.counts[s.view],
		skip: func(k, leader []byte) bool { return s.filtered && !s.has(lastID(k)) || s.folds(lastID(leader)) },
		load: func(k, leader []byte) (triage.InboxItem, error) { return s.item(lastID(k), lastID(leader) == 0) },
	}.page(tx, page)
	return Inbox{List: list, Shelves: s.counts}, err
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
		index: inboxRows, prefix: idKey(project.ID), total: s.counts[s.view],
		skip: func(k, _ []byte) bool { return !s.has(lastID(k)) },
		load: func(k, _ []byte) (triage.Cluster, error) { return tx.Cluster(lastID(k)) },
	}.page(tx, page)
}
