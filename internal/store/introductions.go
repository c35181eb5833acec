package store

import (
	"errors"

	"github.com/racedesk/racedesk/triage"
)

var introductions = newTable[triage.Introduction]("introductions") // cluster

// Introduction returns what the latest bisection of a cluster found, if there was one.
func (tx *Tx) Introduction(cluster triage.ID) (introduction triage.Introduction, found bool, err error) {
	return introductions.find(tx, idKey(cluster))
}

// SaveIntroduction replaces it.
func (tx *Tx) SaveIntroduction(cluster triage.ID, introduction triage.Introduction) error {
	return introductions.put(tx, idKey(cluster), introduction)
}

func (c *checker) checkIntroductions() {
	eachValue(c, introductions, func(k key, introduction triage.Introduction) error {
		return errors.Join(c.has(clusters.bucket, lastID(k)), introduction.Check())
	})
}
