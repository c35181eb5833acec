package store

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkInbox() {
	c.compare(searchTexts, inboxOrder, inboxPlaces, inboxFollowers)
	c.eachEntry(inboxTerms, func(k key, value []byte) error {
		members, _ := binary.Uvarint(value)
		for place := range (clusterSet{members}).all() {
			c.find(inboxTerms.blocks, k[:len(k)-len(idKey(0))].id(lastID(k)*groupSize+place), nil)
		}
		return nil
	})
	// A bit too many is harmless, since the text has the last word.
	c.each(searchSlots, func(_ key, slots []byte) error {
		if len(slots) != 8*slotCount {
			return errors.New("it is of the wrong length")
		}
		return nil
	})
}

func (c *checker) implyInbox(project triage.Project, cluster triage.Cluster) error {
	if !inLists(cluster) {
		return nil
	}
	tallies := map[tally]int{}
	addTallies(tallies, cluster, 1)
	for t, n := range tallies {
		c.recount(tallyCounts, tallyKey(project, t), n)
	}
	if cluster.Follows != 0 {
		c.imply(inboxFollowers, idKey(cluster.Follows).id(cluster.ID), nil)
	}
	// The harm is that of the racedesk which last saved the cluster.
	view, harm := viewPrefix(project, cluster.InboxView()), triage.ID(cluster.Priority())
	if stored := inboxPlaces.in(c.tx).Get(idKey(cluster.ID)); bytes.HasPrefix(stored, view) {
		harm = firstID(stored[len(view):])
	}
	place := view.id(harm).id(cluster.ID)
	c.imply(inboxPlaces, idKey(cluster.ID), place)
	c.imply(inboxOrder, place, idKey(cluster.Follows))
	for _, t := range termsOf(cluster) {
		c.imply(inboxTerms.blocks, termPrefix(project, t).id(cluster.ID), nil)
	}
	text, err := c.tx.searchText(cluster)
	c.imply(searchTexts, idKey(cluster.ID), text)
	group, _ := groupOf(cluster.ID)
	slots := searchSlots.in(c.tx).Get(idKey(group))
	at, bit := slotBit(cluster.ID)
	for slot := range slotsOf(text) {
		if slot+at >= len(slots) || slots[slot+at]&bit == 0 {
			c.problem(searchSlots, "a search would miss cluster %s", cluster.ID)
			break
		}
	}
	return err
}
