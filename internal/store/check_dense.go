package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// eachEntry is each for a dense bucket.
func (c *checker) eachEntry(d dense, visit func(k key, value []byte) error) {
	var last key
	c.each(d.blocks, func(bound key, block []byte) error {
		for k, value := range d.entries(block) {
			if bytes.Compare(k, last) <= 0 || bytes.Compare(k, bound) > 0 {
				c.problem(d.blocks, "%s is out of order, and cannot be found", describe(k))
			}
			last = slices.Clone(k)
			if err := visitSafely(visit, last, value); err != nil {
				c.problem(d.blocks, "%s: %s", describe(k), strings.ReplaceAll(err.Error(), "\n", "; "))
			}
		}
		last = bound
		return nil
	})
}

// compareEntries is compare for dense buckets.
func (c *checker) compareEntries(indexes ...dense) {
	for _, index := range indexes {
		c.eachEntry(index, func(k key, value []byte) error {
			c.find(index.blocks, k, value)
			return nil
		})
	}
}

// eachPacked visits each run that has a value, and recounts the uses of shared values.
func (c *checker) eachPacked(d dense, visit func(run triage.ID) error) {
	c.eachEntry(d, func(k key, value []byte) error {
		p := readerOf(c.tx, value)
		for _, id := range p.shared {
			if id != 0 {
				c.recount(sharedUses.blocks, idKey(id), 1)
			}
		}
		return errors.Join(p.err, visit(lastID(k)))
	})
}

func (c *checker) checkShared() {
	c.each(sharedValues, func(k key, _ []byte) error {
		id := lastID(k)
		hash, _, _ := c.tx.storedPart(id)
		c.imply(sharedByHash, hash, k)
		data, err := c.tx.sharedValue(id)
		if err == nil && !bytes.Equal(newPart(data).hash, hash) {
			err = errors.New("it does not match its hash")
		}
		if c.tx.uses(id) == 0 {
			err = errors.Join(err, fmt.Errorf("%s lacks it", sharedUses.blocks))
		}
		return errors.Join(err, c.issued(sharedValues, id, k))
	})
	c.compare(sharedByHash)
	c.eachEntry(sharedUses, func(k key, _ []byte) error {
		c.counted(sharedUses.blocks, k, int(c.tx.uses(lastID(k))))
		return c.has(sharedValues, lastID(k))
	})
}

// hasRuns is has for runs.
func (c *checker) hasRuns(ids ...triage.ID) error {
	for _, id := range ids {
		if id != 0 && !runs.has(c.tx, idKey(id)) {
			return fmt.Errorf("%s lacks %s", runs.blocks, id)
		}
	}
	return nil
}

func (c *checker) hasProject(id triage.ID) error {
	if _, found := c.projects[id]; !found {
		return fmt.Errorf("project %s is missing", id)
	}
	return nil
}
