// Package fuzzing gives a native fuzz target a short run under plain go test, which otherwise tries only its seeds.
package fuzzing

import (
	"flag"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"
)

// rounds is how many inputs a plain run tries for each seed, the seed itself first.
func rounds(seeds int) int {
	const mutations = 400 // Of all the seeds of a target together.
	if testing.Short() {
		return 1
	}
	return 2 + mutations/seeds
}

// Run is the body of a fuzz target. Under go test -fuzz, the coverage-guided fuzzer drives check. Otherwise check gets
// each seed and some mutations of it, the same ones every time, and a failure prints the input that caused it.
// Under -short it gets only the seeds.
func Run[Input string | []byte](f *testing.F, seeds []Input, check func(*testing.T, Input)) {
	f.Helper()
	if len(seeds) == 0 {
		f.Fatal("a fuzz target needs a seed")
	}
	texts := make([]string, len(seeds))
	for i, seed := range seeds {
		texts[i] = string(seed)
		f.Add(seed)
	}
	guided := flag.Lookup("test.fuzz").Value.String() != ""
	f.Fuzz(func(t *testing.T, input Input) {
		seed := string(input)
		if guided || !slices.Contains(texts, seed) {
			check(t, input)
			return
		}
		// The last input is named from a deferred call, so that a panic names it too.
		tried, finished := seed, false
		defer func() {
			if !finished && !t.Skipped() {
				t.Logf("input: %q", tried)
			}
		}()
		random := randomFor(seed)
		for range rounds(len(texts)) {
			if check(t, Input(tried)); t.Failed() {
				return
			}
			tried = mutate(random, seed, texts)
		}
		finished = true
	})
}

func randomFor(seed string) *rand.Rand {
	sum := fnv.New64a()
	sum.Write([]byte(seed))
	return rand.New(rand.NewPCG(sum.Sum64(), 0))
}
