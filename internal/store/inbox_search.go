package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// A search finds any part of a name, so the index goes by runs of three bytes. Each is hashed to one of
// 2,048 slots, and a slot has a bit for each cluster of a group. A cluster that has the bits of all of a
// word's slots may hold the word, and its text then tells. A new cluster rewrites one value, where
// a list for each run of bytes would have it write hundreds of pages.
var (
	searchTexts = newBucket("search-texts") // cluster -> its triage.Cluster.SearchText
	searchSlots = newBucket("search-slots") // group -> 8 bytes for each slot
)

const (
	slotBits  = 11
	slotCount = 1 << slotBits
)

// slotsOf yields the offset of each slot of a text in a group's value.
func slotsOf(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 2; i < len(text); i++ {
			three := uint32(text[i-2])<<16 | uint32(text[i-1])<<8 | uint32(text[i])
			// Fibonacci hashing.
			if !yield(8 * int(three*0x9e3779b1>>(32-slotBits))) {
				return
			}
		}
	}
}

// keepSearchText writes nothing for a cluster whose names are as they were. One with a new sample has no text: see SaveSample.
func (tx *Tx) keepSearchText(_ triage.Project, before, after triage.Cluster) (err error) {
	k := idKey(after.ID)
	if (searchTexts.in(tx).Get(k) != nil) == inLists(after) && sameNames(before, after) {
		return nil
	}
	if !inLists(after) {
		return errors.Join(searchTexts.in(tx).Delete(k), tx.setSlots(after.ID, nil))
	}
	text, err := tx.searchText(after)
	if err != nil || bytes.Equal(text, searchTexts.in(tx).Get(k)) {
		return err
	}
	return errors.Join(searchTexts.in(tx).Put(k, text), tx.setSlots(after.ID, text))
}

func (tx *Tx) setSlots(cluster triage.ID, text []byte) error {
	group, _ := groupOf(cluster)
	slots := make([]byte, 8*slotCount)
	copy(slots, searchSlots.in(tx).Get(idKey(group)))
	at, bit := slotBit(cluster)
	for slot := range slotCount {
		slots[8*slot+at] &^= bit
	}
	for slot := range slotsOf(text) {
		slots[slot+at] |= bit
	}
	if bytes.Equal(slots, searchSlots.in(tx).Get(idKey(group))) {
		return nil
	}
	return searchSlots.in(tx).Put(idKey(group), slots)
}

// slotBit says where a cluster's bit is in a slot, which is little-endian.
func slotBit(cluster triage.ID) (at int, bit byte) {
	return int(cluster % groupSize / 8), 1 << (cluster % 8)
}

func sameNames(a, b triage.Cluster) bool {
	return a.Title == b.Title && a.Location == b.Location && slices.Equal(a.Files, b.Files) &&
		slices.Equal(a.Merged, b.Merged) && (slices.Equal(a.Tests, b.Tests) || slices.Equal(sorted(a.Tests), sorted(b.Tests)))
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// maxSearchedParts bounds the samples that are read each time a merged cluster gets a new one.
const maxSearchedParts = 50

// searchText takes in the clusters that were merged into this one, so that their names still find it.
func (tx *Tx) searchText(cluster triage.Cluster) ([]byte, error) {
	var shown []triage.Sample
	for _, id := range append([]triage.ID{cluster.ID}, cluster.Merged[:min(len(cluster.Merged), maxSearchedParts)]...) {
		sample, err := tx.Sample(triage.Cluster{ID: id, Project: cluster.Project})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		shown = append(shown, sample)
	}
	return []byte(cluster.SearchText(shown)), nil
}

// searchWord is one word of a search.
type searchWord struct {
	text  []byte
	slots []int
	// named holds the clusters whose number, fingerprint or owner it is. Their texts do not matter.
	named clusterSet
}

func (tx *Tx) searchWords(project triage.Project, words []string) (all []searchWord) {
	owners := tx.tallies(project, clustersByOwner, "")
	for _, word := range words {
		var terms []term
		for owner := range owners {
			if strings.Contains(strings.ToLower(owner), word) {
				terms = append(terms, ownerTerm(owner))
			}
		}
		named := tx.withAny(project, terms...)
		for _, id := range tx.ClustersOf(project, word) {
			named.add(id)
		}
		if id, isNumber := triage.NumberIn(word); isNumber {
			named.add(tx.MergeRoot(id))
		}
		all = append(all, searchWord{[]byte(word), slices.Collect(slotsOf([]byte(word))), named})
	}
	return all
}

// search removes from a set each cluster that one of the words does not find.
func (tx *Tx) search(project triage.Project, set clusterSet, texts []string) {
	words := tx.searchWords(project, texts)
	for k, slots := range searchSlots.backwards(tx, nil, nil) {
		group := lastID(k)
		for _, word := range words {
			members := set[group]
			for i := 0; i < len(word.slots) && members != 0; i++ {
				members &= binary.LittleEndian.Uint64(slots[word.slots[i]:])
			}
			set[group] &= members | word.named[group]
		}
	}
	// A step costs a tenth of a seek.
	const mostSteps = 10
	cursor := searchTexts.in(tx).Cursor()
	var k, text []byte
	for id := range set.all() {
		if k == nil || lastID(k)+mostSteps < id {
			k, text = cursor.Seek(idKey(id))
		}
		for k != nil && lastID(k) < id {
			k, text = cursor.Next()
		}
		if slices.ContainsFunc(words, func(word searchWord) bool { return !word.named.has(id) && !bytes.Contains(text, word.text) }) {
			set.remove(id)
		}
	}
}
