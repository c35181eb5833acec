package triage

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// bisectedHistory has the good commit and so many more. Where merges is set, some branch off and some merge.
func bisectedHistory(commits int, merges *rand.Rand) [][]int {
	parents, tips := [][]int{nil}, []int{0}
	for i := 1; i <= commits; i++ {
		switch last := len(tips) - 1; {
		case i == commits:
			parents, tips = append(parents, tips), nil
		case merges != nil && merges.IntN(10) == 0:
			parents, tips = append(parents, []int{tips[0]}), append(tips, i)
		case merges != nil && last > 0 && merges.IntN(6) == 0:
			parents, tips = append(parents, []int{tips[0], tips[last]}), append([]int{i}, tips[1:last]...)
		default:
			parents, tips[last] = append(parents, []int{tips[last]}), i
		}
	}
	return parents
}

// simulate bisects as the runner does. rate gives a commit's, if it has the race, and is negative for one that does not build.
func simulate(parents [][]int, culprit int, known Hits, rate func(commit int) float64, random *rand.Rand) (suspects []int, confidence float64, runs int) {
	b := NewBisection(parents, known)
	b.Observe(len(parents)-1, true)
	for at, more := 0, true; more; at, more = b.Next() {
		if rate(at) < 0 {
			b.Skip(at)
			continue
		}
		for n, has := b.Batch(), b.ancestors(at)[culprit]; n > 0 && b.Runs(at).Hits == 0; n-- {
			b.Observe(at, has && random.Float64() < rate(at))
			runs++
		}
	}
	suspects, confidence = b.Suspects()
	return suspects, confidence, runs
}

func TestBisectionNamesTheCommit(t *testing.T) {
	for name, c := range map[string]struct {
		known           Hits
		rate            float64
		merges          bool
		maxRuns, misled int
	}{
		"under a plan":            {known: Hits{20, 20}, rate: 0.95, maxRuns: 60, misled: 2},
		"through merges":          {known: Hits{18, 20}, rate: 0.9, merges: true, maxRuns: 80, misled: 2},
		"a plan that was lucky":   {known: Hits{20, 20}, rate: 0.6, maxRuns: 100, misled: 5},
		"with no plan, one in 10": {known: Hits{2, 20}, rate: 0.1, maxRuns: 1500, misled: 4},
	} {
		random, misled, most := rand.New(rand.NewPCG(3, 4)), 0, 0
		for range 100 {
			var merges *rand.Rand
			if c.merges {
				merges = random
			}
			culprit := 1 + random.IntN(256)
			suspects, confidence, runs := simulate(bisectedHistory(256, merges), culprit, c.known, func(int) float64 { return c.rate }, random)
			if most = max(most, runs); len(suspects) != 1 || confidence < NamingConfidence {
				t.Errorf("%s: ended with %v at %v", name, suspects, confidence)
			} else if suspects[0] != culprit {
				misled++
			}
		}
		if t.Logf("%s: %d misled, at most %d runs", name, misled, most); misled > c.misled || most > c.maxRuns {
			t.Errorf("%s: %d of 100 were misled, and one took %d runs", name, misled, most)
		}
	}
}

func TestBisectionGivesTheRangeThatDoesNotBuild(t *testing.T) {
	rate := func(commit int) float64 {
		if commit >= 40 && commit < 44 {
			return -1
		}
		return 1
	}
	for culprit, want := range map[int][]int{42: {40, 41, 42, 43, 44}, 45: {45}, 39: {39}, 0: {0}} {
		suspects, confidence, _ := simulate(bisectedHistory(64, nil), culprit, Hits{20, 20}, rate, rand.New(rand.NewPCG(1, 1)))
		if !slices.Equal(suspects, want) || confidence < NamingConfidence {
			t.Errorf("for %d: %v at %v", culprit, suspects, confidence)
		}
	}
}

// The race was in commit 1, was fixed by the good commit, and lives on in the branch 2 to 9 until that is merged as 10.
func TestBisectionDoesNotBlameABranchFromBeforeAFix(t *testing.T) {
	parents := [][]int{nil, nil, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}, {0, 9}, {10}, {11}}
	for culprit, has := range map[int]func(int) bool{
		10: func(at int) bool { return at > 0 },
		11: func(at int) bool { return at > 0 && at != 10 },
		2:  func(at int) bool { return at > 1 },
	} {
		b := NewBisection(parents, Hits{20, 20})
		b.Observe(12, true)
		for at, more := 0, true; more; at, more = b.Next() {
			b.Observe(at, has(at))
		}
		if suspects, _ := b.Suspects(); !slices.Equal(suspects, []int{culprit}) {
			t.Errorf("suspects: %v, want %d", suspects, culprit)
		}
	}
}

// Commit 1 brought the race and was lucky, and both of the branches that begin there show it.
func TestBisectionGoesBackToTheCommitThatBranchesShare(t *testing.T) {
	for _, shows := range []bool{true, false} {
		b := NewBisection([][]int{nil, {0}, {1}, {1}, {2, 3}}, Hits{10, 20})
		for range 30 {
			b.Observe(0, false)
		}
		b.Observe(1, false)
		b.Observe(2, true)
		b.Observe(3, true)
		for at, more := b.Next(); more && b.Runs(at).Runs < 100; at, more = b.Next() {
			b.Observe(at, at == 1 && shows)
		}
		if b.Fired(1) != shows || b.Runs(1).Runs >= 100 {
			t.Errorf("where it shows the race is %v, the shared commit had %v", shows, b.Runs(1))
		}
	}
}

func TestAWeakerPlanWeighsOnlyItsOwnRuns(t *testing.T) {
	confidence := func(oldRuns, newRuns int, stillCount bool) float64 {
		b := NewBisection(bisectedHistory(1, nil), Hits{20, 20})
		b.Observe(1, true)
		for range oldRuns {
			b.Observe(0, false)
		}
		b.Replan(Hits{1, 10}, stillCount)
		for range newRuns {
			b.Observe(0, false)
		}
		return b.Chances()[1]
	}
	if kept, dropped, weak := confidence(3, 0, true), confidence(3, 0, false), confidence(0, 3, true); kept < 0.95 || dropped != 0.5 || weak > 0.6 {
		t.Errorf("three clean runs give %v if kept, %v if dropped, and %v under the weak plan", kept, dropped, weak)
	}
}

func TestOneCleanRunNamesNoCommit(t *testing.T) {
	b := NewBisection(bisectedHistory(2, nil), Hits{6, 20})
	b.Observe(2, true)
	b.Observe(1, false)
	if suspects, _ := b.Suspects(); len(suspects) != 3 {
		t.Errorf("suspects: %v", suspects)
	}
}
