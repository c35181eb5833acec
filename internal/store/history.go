package store

import (
	"errors"
	"maps"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// A merge or a split is one event, and is kept under both of its clusters.
var events = newTable[triage.Event]("cluster-history") // cluster, event

// eventCounter lets a check find that an event is lost.
func eventCounter(cluster triage.ID) key { return key("events").id(cluster) }

func (tx *Tx) fileEvent(cluster triage.ID, event triage.Event) error {
	return errors.Join(events.put(tx, idKey(cluster).id(event.ID), event), tx.addCount(eventCounter(cluster), 1))
}

// AddEvent gives an event its ID, and adds it to the history of its cluster and of any others.
func (tx *Tx) AddEvent(event triage.Event, others ...triage.ID) (err error) {
	if event.ID, err = events.nextID(tx); err != nil {
		return err
	}
	for _, cluster := range append(others, event.Cluster) {
		err = errors.Join(err, tx.fileEvent(cluster, event))
	}
	return err
}

// History lists the events of several clusters as one list, newest first. Its cursor is an event's ID.
func (tx *Tx) History(ids []triage.ID, page Page) (List[triage.Event], error) {
	list, before := List[triage.Event]{Items: []triage.Event{}}, ^triage.ID(0)
	if page.Limit <= 0 {
		page.Limit = defaultLimit
	}
	if page.Cursor != "" && before.UnmarshalText([]byte(page.Cursor)) != nil {
		return list, ErrBadCursor
	}
	stored := map[triage.ID][]byte{}
	for _, id := range ids {
		for k, data := range events.backwards(tx, idKey(id), nil) {
			stored[lastID(k)] = data
		}
	}
	list.Total = len(stored)
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(stored))) {
		if id >= before {
			continue
		}
		if len(list.Items) == page.Limit {
			list.Next = before.String()
			break
		}
		event, err := events.decode(stored[id])
		if err != nil {
			return list, err
		}
		list.Items, before = append(list.Items, event), id
	}
	return list, nil
}
