package store

import (
	"bytes"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/triage"
)

func TestDenseBucketBehavesAsASortedMap(t *testing.T) {
	s, random, model := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	s.SkipSyncs()
	d := commitParents
	randomKey := func() key { return idKey(triage.ID(random.IntN(4))).id(triage.ID(random.IntN(1500))) }
	expect := func(what string, entries iter.Seq2[[]byte, []byte], want []string) {
		t.Helper()
		var got []string
		for k, value := range entries {
			if got = append(got, string(k)); string(value) != model[string(k)] {
				t.Fatalf("%s gives %x a wrong value", what, k)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s gives %d keys, want %d", what, len(got), len(want))
		}
	}
	compare := func(tx *Tx) {
		before := randomKey()
		if _, has := model[string(before)]; d.has(tx, before) != has || string(d.get(tx, before)) != model[string(before)] {
			t.Fatalf("get of %x is wrong", before)
		}
		for _, prefix := range []key{nil, before[:8]} {
			keys := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(k string) bool { return !strings.HasPrefix(k, string(prefix)) })
			expect("forwards", d.forwards(tx, prefix), keys)
			slices.Reverse(keys)
			expect("backwards", d.backwards(tx, prefix, nil), keys)
			expect("backwards from a key", d.backwards(tx, prefix, before), slices.DeleteFunc(keys, func(k string) bool { return k >= string(before) }))
		}
	}
	for round := range 12 {
		check(t, s.Update(func(tx *Tx) error {
			for range 400 {
				k, value := randomKey(), bytes.Repeat([]byte{byte(round)}, []int{0, 0, 3, 150, random.IntN(3000)}[random.IntN(5)])
				check(t, d.put(tx, k, value))
				model[string(k)] = string(value)
			}
			// A stretch goes at once, which leaves empty pages until the transaction ends. In the end all goes.
			from, to := string(randomKey()), string(randomKey())
			for k := range model {
				if (round%4 == 3 && k >= from && k < to) || round == 11 {
					check(t, d.remove(tx, key(k)))
					delete(model, k)
				}
			}
			compare(tx)
			return nil
		}))
		check(t, s.View(func(tx *Tx) error { compare(tx); return nil }))
	}
}
