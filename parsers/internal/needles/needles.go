// Package needles finds any of a fixed set of strings in a line, at a cost that does not grow
// with their number. Nearly every line of a log holds none, so this sets the speed of parsing.
package needles

import "encoding/binary"

// Every second position of a line is looked up by its next four bytes. A needle starts at such a
// position or one before it, so it is filed under both of its first two windows.
const (
	window    = 4
	stride    = 2
	minLength = window + stride - 1
	tableBits = 14
)

// Set is a fixed list of needles.
type Set struct {
	needles []string
	// slots holds an index into buckets, and 0 where no needle is filed.
	slots   [1 << tableBits]uint16
	buckets [][]candidate
}

type candidate struct{ needle, offset int }

// NewSet panics on a needle shorter than five bytes.
func NewSet(needles []string) *Set {
	set := &Set{needles: needles, buckets: make([][]candidate, 1)}
	for offset := stride - 1; offset >= 0; offset-- {
		for index, needle := range needles {
			if len(needle) < minLength {
				panic("needle too short: " + needle)
			}
			slot := &set.slots[hash([]byte(needle[offset:]))]
			if *slot == 0 {
				*slot = uint16(len(set.buckets))
				set.buckets = append(set.buckets, nil)
			}
			set.buckets[*slot] = append(set.buckets[*slot], candidate{index, offset})
		}
	}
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
			needle, at := s.needles[c.needle], i-c.offset
			if at >= 0 && at+len(needle) <= len(line) && string(line[at:at+len(needle)]) == needle && found(c.needle, at) {
				return true
			}
		}
	}
	return false
}

func hash(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> (32 - tableBits)
}
