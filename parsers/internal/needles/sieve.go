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
	sieve, crowded := &Sieve{}, crowdedSlots()
	sieve.fill(needles, func(needle string) int { return rarestPart([]byte(needle), crowded) })
	for i, slot := range sieve.slots {
		sieve.used[i] = uint8(min(slot, 1))
	}
	return sieve
}

const (
	// byFrequency has the bytes that logs are mostly made of, the commonest last.
	byFrequency = "zqjx[]()\"=_-/:.kvbywgpfmuchldrsnioate "
	// everywhere has text that is on most lines of some logs. No needle should share a slot with it.
	everywhere = `{"Time":"","Action":"output","Package":"github.com/","Test":"Test","Output":"    _test.go: ` +
		`INFO DEBUG WARNING: ERROR level=info msg=request failed error /usr/local/go/src/testing/testing.go:runtime. +0x`
)

func crowdedSlots() map[uint32]bool {
	crowded := map[uint32]bool{}
	for text := []byte(everywhere); len(text) >= window; text = text[1:] {
		crowded[hash(text)] = true
	}
	return crowded
}

func rarestPart(needle []byte, crowded map[uint32]bool) (anchor int) {
	least := 0
	for at := 0; at+minLength <= len(needle); at++ {
		weight := 0
		for _, b := range needle[at : at+minLength] {
			weight += strings.IndexByte(byFrequency, b)
		}
		if crowded[hash(needle[at:])] || crowded[hash(needle[at+1:])] {
			weight += minLength * len(byFrequency)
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
	for ; ; i += runLength {
		var hits uint8
		if i, hits = s.nextRun(text, i); hits == 0 {
			break
		}
		for ; hits != 0; hits &= hits - 1 {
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
	for bucket := s.buckets[s.slots[hash(text[i:])]]; len(bucket) > 0; bucket = bucket[1:] {
		if bucket[0].isAt(text, i) {
			return true
		}
	}
	return false
}

// nextRun finds the first run from position i with windows that are filed, and gives a bit for each.
// It gives none where too little text is left. Having no calls, its loop keeps to registers.
func (s *Sieve) nextRun(text []byte, i int) (start int, hits uint8) {
	used, rest := &s.used, text[i:]
	for ; len(rest) > runLength+stride; rest = rest[runLength:] {
		a, b, c, d := used[hash(rest[0:4])], used[hash(rest[2:6])], used[hash(rest[4:8])], used[hash(rest[6:10])]
		e, f, g, h := used[hash(rest[8:12])], used[hash(rest[10:14])], used[hash(rest[12:16])], used[hash(rest[14:18])]
		if a|b|c|d|e|f|g|h != 0 {
			return len(text) - len(rest), a | b<<1 | c<<2 | d<<3 | e<<4 | f<<5 | g<<6 | h<<7
		}
	}
	return len(text) - len(rest), 0
}
