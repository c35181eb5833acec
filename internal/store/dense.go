package store

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/racedesk/racedesk/triage"
)

// dense is a sorted map for what is stored with every run. bbolt spends 16 bytes and the whole key on
// each entry, so here entries are kept in blocks, where each leaves out what its key shares with the
// one before:
//
//	varints: length of the shared prefix, of the rest of the key, of the value; then the rest and the value
//
// A block is stored under a bound that none of its keys exceeds, so a Seek finds it.
type dense struct{ blocks bucket }

const (
	// Two full blocks fill a page.
	maxBlockSize    = 1990
	maxBlockEntries = 64
)

// lastBound is above every key, since each starts with an ID. Its block stays even when it is empty.
var lastBound = key{0xff}

func newDense(name string) dense { return dense{newBucket("dense/" + name)} }

// newScatteredDense is for keys that come in no order.
func newScatteredDense(name string) dense { return dense{newScatteredBucket("dense/" + name)} }

// entries yields a block's entries in order. A key lasts only until the next. Like bbolt on a damaged
// page, it panics on a damaged block.
func (d dense) entries(block []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, value []byte) bool) {
		k := make([]byte, 0, 64)
		for len(block) > 0 {
			var lengths [3]uint64
			for i := range lengths {
				length, size := binary.Uvarint(block)
				if size <= 0 || length > 1<<31 {
					panic(d.damaged())
				}
				lengths[i], block = length, block[size:]
			}
			shared, rest, end := lengths[0], lengths[1], lengths[1]+lengths[2]
			if shared > uint64(len(k)) || end > uint64(len(block)) {
				panic(d.damaged())
			}
			if k = append(k[:shared], block[:rest]...); !yield(k, block[rest:end:end]) {
				return
			}
			block = block[end:]
		}
	}
}

func (d dense) damaged() error { return damaged("a block of %s is malformed", d.blocks) }

type blockWriter struct {
	block, last []byte
	count       int
}

func (w *blockWriter) add(k, value []byte) {
	shared := 0
	for shared < min(len(k), len(w.last)) && k[shared] == w.last[shared] {
		shared++
	}
	for _, length := range [...]int{shared, len(k) - shared, len(value)} {
		w.block = binary.AppendUvarint(w.block, uint64(length))
	}
	w.block = append(append(w.block, k[shared:]...), value...)
	w.last = append(w.last[:shared], k[shared:]...)
	w.count++
}

func (d dense) blockOf(tx *Tx, k key) (bound, block []byte) {
	if bound, block = d.blocks.in(tx).Cursor().Seek(k); bound == nil {
		return lastBound, nil
	}
	return bound, block
}

// get returns nil for a key that is not there.
func (d dense) get(tx *Tx, k key) []byte {
	_, block := d.blockOf(tx, k)
	for found, value := range d.entries(block) {
		if bytes.Equal(found, k) {
			return value
		}
	}
	return nil
}

func (d dense) has(tx *Tx, k key) bool { return d.get(tx, k) != nil }

func (d dense) mark(tx *Tx, k key) error { return d.put(tx, k, nil) }

func (d dense) put(tx *Tx, k key, value []byte) error {
	bound, block := d.blockOf(tx, k)
	w, placed := blockWriter{block: make([]byte, 0, len(block)+len(k)+len(value)+8)}, false
	for other, otherValue := range d.entries(block) {
		if !placed && bytes.Compare(other, k) >= 0 {
			w.add(k, value)
			if placed = true; bytes.Equal(other, k) {
				continue
			}
		}
		w.add(other, otherValue)
	}
	if !placed {
		w.add(k, value)
	}
	most, leftCount := maxBlockEntries, w.count/2
	if !placed && bytes.Equal(bound, lastBound) {
		// Keys that only grow leave full blocks behind, which are seldom written again.
		most, leftCount = 2*maxBlockEntries, w.count-1
	}
	if w.count == 1 || (w.count <= most && len(w.block) <= maxBlockSize) {
		return d.blocks.in(tx).Put(bound, w.block)
	}
	return d.split(tx, bound, w.block, leftCount)
}

func (d dense) split(tx *Tx, bound, block []byte, leftCount int) error {
	var left, right blockWriter
	for k, value := range d.entries(block) {
		if left.count < leftCount {
			left.add(k, value)
		} else {
			right.add(k, value)
		}
	}
	if err := d.blocks.in(tx).Put(bound, right.block); err != nil {
		return err
	}
	return d.blocks.in(tx).Put(left.last, left.block)
}

func (d dense) remove(tx *Tx, k key) error {
	bound, block := d.blockOf(tx, k)
	w := blockWriter{block: make([]byte, 0, len(block))}
	for other, value := range d.entries(block) {
		if !bytes.Equal(other, k) {
			w.add(other, value)
		}
	}
	if w.count == 0 && !bytes.Equal(bound, lastBound) {
		return d.blocks.in(tx).Delete(bound)
	}
	return d.blocks.in(tx).Put(bound, w.block)
}

// forwards yields the entries under prefix, least first. A key lasts only until the next.
func (d dense) forwards(tx *Tx, prefix key) iter.Seq2[[]byte, []byte] {
	return d.forwardsFrom(tx, prefix, prefix)
}

func (d dense) forwardsFrom(tx *Tx, prefix, from key) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, value []byte) bool) {
		cursor := d.blocks.in(tx).Cursor()
		for bound, block := cursor.Seek(from); bound != nil; bound, block = cursor.Next() {
			for k, value := range d.entries(block) {
				if bytes.Compare(k, from) >= 0 && (!bytes.HasPrefix(k, prefix) || !yield(k, value)) {
					return
				}
			}
		}
	}
}

// backwards is as bucket.backwards.
func (d dense) backwards(tx *Tx, prefix, before key) iter.Seq2[[]byte, []byte] {
	if before == nil {
		if before = prefix.end(); before == nil {
			before = lastBound
		}
	}
	return func(yield func(k, value []byte) bool) {
		bound, _ := d.blockOf(tx, before)
		for _, block := range d.blocks.backwards(tx, nil, append(slices.Clip(bound), 0)) {
			var found [][2][]byte
			var keys []byte
			ended := false
			for k, value := range d.entries(block) {
				if bytes.Compare(k, before) >= 0 {
					break
				} else if !bytes.HasPrefix(k, prefix) {
					ended = true
					continue
				}
				keys = append(keys, k...)
				found = append(found, [2][]byte{slices.Clip(keys[len(keys)-len(k):]), value})
			}
			for _, entry := range slices.Backward(found) {
				if !yield(entry[0], entry[1]) {
					return
				}
			}
			if ended {
				return
			}
		}
	}
}

// ids returns the IDs that the keys under a prefix end with, least first.
func (d dense) ids(tx *Tx, prefix key) []triage.ID {
	var ids []triage.ID
	for k := range d.forwards(tx, prefix) {
		ids = append(ids, lastID(k))
	}
	return ids
}

// idsAfter is ids for up to limit of those that are greater than one.
func (d dense) idsAfter(tx *Tx, prefix key, after triage.ID, limit int) []triage.ID {
	var ids []triage.ID
	for k := range d.forwardsFrom(tx, prefix, prefix.id(after+1)) {
		if ids = append(ids, lastID(k)); len(ids) == limit {
			break
		}
	}
	return ids
}
