package needles

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryNeedleIsFoundAtEveryPosition(t *testing.T) {
	needles := []string{"FAIL ", "FAILED", "a rather long needle: X", " ... "}
	set, sieve := NewSet(needles), NewSieve(needles)
	random := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		var text []byte
		for range random.IntN(12) {
			needle := needles[random.IntN(len(needles))]
			text = append(append(text, needle[:len(needle)-min(1, random.IntN(8))]...), "___"[:1+random.IntN(3)]...)
		}
		text = bytes.TrimRight(text, "_")
		var want, got [][2]int
		for at := range text {
			for index, needle := range needles {
				if bytes.HasPrefix(text[at:], []byte(needle)) {
					want = append(want, [2]int{index, at})
				}
			}
		}
		set.Find(text, func(needle, at int) bool {
			got = append(got, [2]int{needle, at})
			return false
		})
		if !slices.Equal(want, got) {
			t.Fatalf("found %v and not %v in %q", got, want, text)
		}
		at := sieve.Index(text)
		if len(want) == 0 && at != -1 || len(want) > 0 && (at < want[0][1] || at >= want[0][1]+len(needles[want[0][0]])) {
			t.Fatalf("the sieve gives %d for %v in %q", at, want, text)
		}
	}
}
