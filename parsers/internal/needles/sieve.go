package needles

import (
	"math/bits"
	"strings"
)

// Sieve skips text that holds no needle. It is several times faster than a Set, since it looks for
// the rarest part of each needle, and need not keep their order.
type Sieve struct {
	table
	// used is 1 for each slot that is filled. It is half their size, and so fits the fastest cache.
	used [1 << tableBits]uint8
}

// NewSieve panics on a needle shorter than five bytes.
func NewSieve(needles []string) *Sieve {
	sieve := &Sieve{}
	sieve.fill(needles, rarestPart)
	for i, slot := range sieve.slots {
		sieve.used[i] = uint8(min(slot, 1))
	}
	return sieve
}

// byFrequency has the bytes that logs are mostly made of, the commonest last.
const byFrequency = "zqjx[]()\"=_-/:.kvbywgpfmuchldrsnioate "

func rarestPart(needle string) (anchor int) {
	least := 0
	for at := 0; at+minLength <= len(needle); at++ {
		weight := 0
		for _, b := range []byte(needle[at : at+minLength]) {
			weight += strings.IndexByte(byFrequency, b)
		}
		if at == 0 || weight < least {
			anchor, least = at, weight
		}
	}
	return anchor
}

// A run of eight windows is looked up with one branch.
const runLength = 8 * stride

// Index returns a position within a needle, such that no other ends before that one starts, or -1.
func (s *Sieve) Index(text []byte) int {
	i := 0
	for used := &s.used; i+runLength+stride <= len(text); i += runLength {
		run := (*[runLength + stride]byte)(text[i:])
		a, b, c, d := used[hash(run[0:])], used[hash(run[2:])], used[hash(run[4:])], used[hash(run[6:])]
		e, f, g, h := used[hash(run[8:])], used[hash(run[10:])], used[hash(run[12:])], used[hash(run[14:])]
		if a|b|c|d|e|f|g|h == 0 {
			continue
		}
		for hits := a | b<<1 | c<<2 | d<<3 | e<<4 | f<<5 | g<<6 | h<<7; hits != 0; hits &= hits - 1 {
			if at := i + stride*bits.TrailingZeros8(hits); s.confirm(text, at) {
				return at
			}
		}
	}
	for ; i+window <= len(text); i += stride {
		if s.confirm(text, i) {
			return i
		}
	}
	return -1
}

func (s *Sieve) confirm(text []byte, i int) bool {
	for _, c := range s.buckets[s.slots[hash(text[i:])]] {
		if s.holds(text, i, c) {
			return true
		}
	}
	return false
}
