// Package needles finds any of a fixed set of strings in text, at a cost that does not grow with
// their number. Nearly every line of a log holds none, so this sets the speed of parsing.
package needles

import "encoding/binary"

// Every second position of a text is looked up by its next four bytes. Of two neighbouring windows
// of a needle one lies at such a position, so each needle is filed under two.
const (
	window    = 4
	stride    = 2
	minLength = window + stride - 1
	tableBits = 15
)

// table files needles by their windows.
type table struct {
	needles []string
	// slots holds an index into buckets, and 0 where no needle is filed.
	slots   [1 << tableBits]uint16
	buckets [][]candidate
}

type candidate struct{ needle, offset int }

// fill files each needle by the two windows that start at its anchor.
func (t *table) fill(needles []string, anchor func(needle string) int) {
	t.needles, t.buckets = needles, make([][]candidate, 1)
	for shift := stride - 1; shift >= 0; shift-- {
		for index, needle := range needles {
			if len(needle) < minLength {
				panic("needle too short: " + needle)
			}
			offset := anchor(needle) + shift
			slot := &t.slots[hash([]byte(needle[offset:]))]
			if *slot == 0 {
				*slot = uint16(len(t.buckets))
				t.buckets = append(t.buckets, nil)
			}
			t.buckets[*slot] = append(t.buckets[*slot], candidate{index, offset})
		}
	}
}

// holds reports whether the candidate is in text, with its window at position i.
func (t *table) holds(text []byte, i int, c candidate) bool {
	needle, at := t.needles[c.needle], i-c.offset
	return at >= 0 && at+len(needle) <= len(text) && string(text[at:at+len(needle)]) == needle
}

func hash(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> (32 - tableBits)
}

// Set tells which needles a line holds, and where.
type Set struct{ table }

// NewSet panics on a needle shorter than five bytes.
func NewSet(needles []string) *Set {
	set := &Set{}
	set.fill(needles, func(string) int { return 0 })
	return set
}

// Find calls found with the index and position of each needle in line, from the left, until it
// returns true. It reports whether one did.
func (s *Set) Find(line []byte, found func(needle, at int) bool) bool {
	for i := 0; i+window <= len(line); i += stride {
		slot := s.slots[hash(line[i:])]
		if slot == 0 {
			continue
		}
		for _, c := range s.buckets[slot] {
			if s.holds(line, i, c) && found(c.needle, i-c.offset) {
				return true
			}
		}
	}
	return false
}
