package store

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

const ledgerCells = 4096

var ledgerSeed = maphash.MakeSeed()

// A ledger compares what the records imply with what an index or a set of counters holds, in memory of a
// fixed size. Each entry's hash is added to a cell when implied and subtracted when found, so a cell that
// is not 0 holds a difference. A second reading then keeps the entries of a few such cells, to name them.
type ledger struct {
	cells    [ledgerCells]uint64
	suspects map[uint64]bool
	kept     map[ledgerEntry]balance
	// counts is true for counters, whose entries add up.
	counts bool
}

type ledgerEntry struct{ key, value string }

type balance struct{ implied, found int }

func (c *checker) ledger(name string) *ledger {
	if c.ledgers[name] == nil {
		c.ledgers[name] = &ledger{suspects: map[uint64]bool{}, kept: map[ledgerEntry]balance{}}
	}
	return c.ledgers[name]
}

func (c *checker) enter(l *ledger, k, value []byte, change balance) {
	hash := maphash.Bytes(ledgerSeed, k)
	cell := hash % ledgerCells
	if !c.naming {
		// An odd factor keeps every difference of a count from cancelling out.
		l.cells[cell] += (maphash.Comparable(ledgerSeed, [2]uint64{hash, maphash.Bytes(ledgerSeed, value)}) | 1) * uint64(change.implied-change.found)
	} else if l.suspects[cell] {
		entry := ledgerEntry{string(k), string(value)}
		l.kept[entry] = balance{l.kept[entry].implied + change.implied, l.kept[entry].found + change.found}
	}
}

// imply says that an index must hold an entry. Each entry must be implied exactly once.
func (c *checker) imply(index bucket, k, value []byte) {
	c.enter(c.ledger(string(index)), k, value, balance{implied: 1})
}

func (c *checker) implyAll(entries []indexEntry) {
	for _, entry := range entries {
		c.imply(entry.index, []byte(entry.key), []byte(entry.value))
	}
}

// find is the other side of imply.
func (c *checker) find(index bucket, k, value []byte) {
	c.enter(c.ledger(string(index)), k, value, balance{found: 1})
}

// compare holds whole indexes against what is implied of them, before or after.
func (c *checker) compare(indexes ...bucket) {
	for _, index := range indexes {
		c.each(index, func(k key, value []byte) error {
			c.find(index, k, value)
			return nil
		})
	}
}

// recount adds to what a counter must be. The set is a bucket, or names a field of a record.
func (c *checker) recount(set bucket, k key, n int) { c.enterCount(set, k, balance{implied: n}) }

// counted gives what a counter is.
func (c *checker) counted(set bucket, k key, n int) { c.enterCount(set, k, balance{found: n}) }

func (c *checker) enterCount(set bucket, k key, change balance) {
	l := c.ledger(string(set))
	l.counts = true
	c.enter(l, k, nil, change)
}

func (c *checker) pickSuspects() (some bool) {
	for _, l := range c.ledgers {
		for cell, sum := range l.cells {
			// One more than can be named, so that the report knows of more.
			if sum != 0 && len(l.suspects) <= maxProblemsOfKind {
				l.suspects[uint64(cell)], some = true, true
			}
		}
	}
	return some
}

func (c *checker) nameDifferences() {
	for _, name := range slices.Sorted(maps.Keys(c.ledgers)) {
		l := c.ledgers[name]
		entries := slices.SortedFunc(maps.Keys(l.kept), func(a, b ledgerEntry) int { return strings.Compare(a.key+a.value, b.key+b.value) })
		for _, entry := range entries {
			what := describe([]byte(entry.key))
			if entry.value != "" {
				what += " -> " + describe([]byte(entry.value))
			}
			switch b := l.kept[entry]; {
			case b.found == b.implied:
			case l.counts:
				c.report.add(name, "%s is %d, and should be %d", what, b.found, b.implied)
			case b.found < b.implied:
				c.report.add(name, "the entry %s is missing", what)
			default:
				c.report.add(name, "the entry %s is stale", what)
			}
		}
	}
}

const maxDescribed = 80

// describe spells a key out as its IDs and texts, as far as they can be told apart.
func describe(k []byte) string {
	var parts []string
	for len(k) > 0 && len(parts) < 6 {
		text := len(k) - len(bytes.TrimLeftFunc(k, func(r rune) bool { return r >= ' ' && r <= '~' }))
		switch {
		case len(k) >= 8 && k[0] == 0 && k[1] == 0 && len(k) != 9:
			parts, k = append(parts, firstID(k).String()), k[8:]
		case text > 3 || text == len(k):
			parts, k = append(parts, strconv.Quote(string(k[:min(text, maxDescribed)]))), k[text:]
		case int(k[0]) < len(k) && k[0] < ' ' && bytes.IndexFunc(k[1:1+k[0]], func(r rune) bool { return r < ' ' || r > '~' }) < 0:
			parts, k = append(parts, strconv.Quote(string(k[1:1+k[0]]))), k[1+k[0]:]
		default:
			parts, k = append(parts, fmt.Sprintf("%.16x", k)), nil
		}
	}
	return strings.Join(parts, "/")
}

// checkCounters compares the counters with what the other checks have recounted.
func (c *checker) checkCounters() {
	// These count what has happened, and not what is stored. The records that quote them set their least values.
	histories := []key{trialCounter(triage.Project{}, ""), workloadCounter(triage.Project{}, "")}
	c.each(counters, func(k key, value []byte) error {
		n := int(lastID(value))
		if !bytes.Equal(k, rulesVersion) && !slices.ContainsFunc(histories, func(h key) bool { return bytes.HasPrefix(k[8:], h[8:len(h)-1]) }) {
			c.counted(counters, k, n)
		}
		return nil
	})
	c.each(tallyCounts, func(k key, value []byte) error {
		c.counted(tallyCounts, k, int(lastID(value)))
		return nil
	})
}
