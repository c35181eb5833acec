package store

import (
	"bytes"

	"github.com/racedesk/racedesk/triage"
)

func (c *checker) checkInbox() { c.compare(inboxRows, inboxOrder, inboxPlaces, inboxFollowers) }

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
	shelf, harm := shelfPrefix(project, cluster.Shelf()), triage.ID(cluster.Harm())
	if stored := inboxPlaces.in(c.tx).Get(idKey(cluster.ID)); bytes.HasPrefix(stored, shelf) {
		harm = firstID(stored[len(shelf):])
	}
	place := shelf.id(harm).id(cluster.ID)
	c.imply(inboxPlaces, idKey(cluster.ID), place)
	c.imply(inboxOrder, place, idKey(cluster.Follows))
	words, err := c.tx.searchText(cluster)
	c.imply(inboxRows, idKey(project.ID).id(cluster.ID), newRow(cluster, words))
	return err
}
