package fuzzing

import (
	"flag"
	"testing"
)

var seeds = []string{"first line\nsecond line\nthird line\n", `{"key": [1, 2, 3], "other": "text"}`, ""}

func TestMutationsAreTheSameEveryTime(t *testing.T) {
	one, other := randomFor(seeds[0]), randomFor(seeds[0])
	for range 100 {
		if a, b := mutate(one, seeds[0], seeds), mutate(other, seeds[0], seeds); a != b {
			t.Fatalf("%q, and then %q", a, b)
		}
	}
}

func FuzzAPlainRunTriesManyInputs(f *testing.F) {
	tried := map[string]bool{}
	Run(f, seeds, func(_ *testing.T, input string) { tried[input] = true })
	if flag.Lookup("test.fuzz").Value.String() == "" && len(tried) < len(seeds)*rounds(len(seeds))/2 {
		f.Errorf("only %d inputs were tried", len(tried))
	}
}
