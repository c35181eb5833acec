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
	// slots holds an index into buckets, and 0 where no needle is filed.
	slots   [1 << tableBits]uint16
	buckets [][]candidate
}

// candidate is a needle, and one of its windows.
type candidate struct {
	text          string
	window        uint32
	index, offset int
}

// fill files each needle by the two windows that start at its anchor.
func (t *table) fill(needles []string, anchor func(needle string) int) {
	t.buckets = make([][]candidate, 1)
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
			t.buckets[*slot] = append(t.buckets[*slot], candidate{needle, binary.LittleEndian.Uint32([]byte(needle[offset:])), index, offset})
		}
	}
}

// isAt reports whether the candidate is in text, with its window at position i.
func (c *candidate) isAt(text []byte, i int) bool {
	at := i - c.offset
	return binary.LittleEndian.Uint32(text[i:]) == c.window && at >= 0 && at+len(c.text) <= len(text) && string(text[at:at+len(c.text)]) == c.text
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
		for bucket := s.buckets[slot]; len(bucket) > 0; bucket = bucket[1:] {
			if c := &bucket[0]; c.isAt(line, i) && found(c.index, i-c.offset) {
				return true
			}
		}
	}
	return false
}
