package triage

import (
	"cmp"
	"math"
	"slices"
)

const (
	// NamingConfidence is the least at which a bisection names a commit. It goes on to settledChance if it can.
	NamingConfidence = 0.95
	settledChance    = 0.005
	// slowShare is the chance that a commit has the race at any lower rate than the known one, as when
	// other code hides it from the plan. So no number of clean runs is taken for a proof.
	slowShare = 0.05
	// batchLuck is the chance that one visit to a commit with the race shows nothing.
	batchLuck = 0.1
	minBatch  = 3
)

// Bisection weighs which commit brought a race, by Bayes' rule. A commit has the race if it, or one of
// its ancestors, brought it. So a report is final, and a clean run is only as telling as the race is frequent.
type Bisection struct {
	commits []bisected
	// known are the runs from before the bisection.
	known Hits
}

type bisected struct {
	parents []int
	// runs are those under the plan in hand.
	runs Hits
	// doubt is the chance of what else was seen there, if it has the race.
	doubt          float64
	fired, skipped bool
}

// NewBisection takes each commit's parents, which come before it. Commit 0 is the good one and stands for all
// that is older. Any other with no parents is an ancestor of it, at which a merged branch began.
// The last is the bad one, and known is how often the race fired there.
func NewBisection(parents [][]int, known Hits) *Bisection {
	b := &Bisection{known: known}
	for _, each := range parents {
		b.commits = append(b.commits, bisected{parents: each, doubt: 1})
	}
	return b
}

// Observe counts one run.
func (b *Bisection) Observe(commit int, fired bool) {
	runs := &b.commits[commit].runs
	if runs.Runs++; fired {
		runs.Hits, b.commits[commit].fired = runs.Hits+1, true
	}
}

// Replan goes on under another plan, which fires at the known rate. The clean runs so far keep their weight
// if they still count, which they do not once the old plan has been seen to miss the race.
func (b *Bisection) Replan(known Hits, stillCount bool) {
	rate := b.rate()
	for i := range b.commits {
		commit := &b.commits[i]
		if stillCount {
			commit.doubt *= allClean(rate, commit.runs.Runs)
		}
		commit.runs = Hits{}
	}
	b.known = known
}

// Fired reports whether a commit has shown the race.
func (b *Bisection) Fired(commit int) bool { return b.commits[commit].fired }

// IsOutside is true for the good commit and its ancestors, which cannot be named.
func (b *Bisection) IsOutside(commit int) bool { return len(b.commits[commit].parents) == 0 }

// Inherited marks the branches that began where the race had been before, and lack what ended it by the good commit.
// That they show it says nothing of how it came back.
func (b *Bisection) Inherited() []bool {
	marked := make([]bool, len(b.commits))
	for i, commit := range b.commits {
		if b.IsOutside(i) {
			marked[i] = i > 0 && commit.fired
		} else {
			marked[i] = !slices.ContainsFunc(commit.parents, func(parent int) bool { return !marked[parent] })
		}
	}
	return marked
}

// Doubt takes other evidence than a run: something that has the given chance if the commit has the race.
func (b *Bisection) Doubt(commit int, chance float64) { b.commits[commit].doubt *= chance }

// Skip gives up on testing a commit. It may still be the one.
func (b *Bisection) Skip(commit int) { b.commits[commit].skipped = true }

// Runs returns what Observe counted under the plan in hand.
func (b *Bisection) Runs(commit int) Hits { return b.commits[commit].runs }

// rate errs on the low side while there are few runs.
func (b *Bisection) rate() float64 {
	all := b.known
	for _, commit := range b.commits {
		if commit.runs.Hits > 0 {
			all.Hits, all.Runs = all.Hits+commit.runs.Hits, all.Runs+commit.runs.Runs
		}
	}
	return max(float64(all.Hits), 0.5) / float64(all.Runs+1)
}

// allClean is the chance of so many clean runs on a commit that has the race.
func allClean(rate float64, runs int) float64 {
	n := float64(runs)
	slow := (1 - math.Pow(1-rate, n+1)) / ((n + 1) * rate)
	return (1-slowShare)*math.Pow(1-rate, n) + slowShare*slow
}

// Batch is how many clean runs to give a commit before the next is chosen, since a build costs more than a run.
func (b *Bisection) Batch() int {
	return max(minBatch, int(math.Ceil(math.Log(batchLuck)/math.Log(1-b.rate()))))
}

// ancestors marks a commit and all before it.
func (b *Bisection) ancestors(commit int) []bool {
	marked := make([]bool, len(b.commits))
	marked[commit] = true
	for i := commit; i >= 0; i-- {
		if marked[i] {
			for _, parent := range b.commits[i].parents {
				marked[parent] = true
			}
		}
	}
	return marked
}

// Chances gives each commit's chance to be the one. That of one outside the range is for the race being older still.
func (b *Bisection) Chances() []float64 {
	logs, rate := make([]float64, len(b.commits)), b.rate()
	inherited := b.Inherited()
	for at, commit := range b.commits {
		// Where a commit that was called good cannot be tested, the user's word stands.
		if inherited[at] || b.IsOutside(at) && commit.skipped && !commit.fired {
			logs[at] = math.Inf(-1)
		}
		if inherited[at] || !commit.fired && commit.runs.Runs == 0 && commit.doubt == 1 {
			continue
		}
		clean := math.Log(commit.doubt * allClean(rate, commit.runs.Runs))
		for i, has := range b.ancestors(at) {
			if commit.fired && !has {
				logs[i] = math.Inf(-1)
			} else if !commit.fired && has {
				logs[i] += clean
			}
		}
	}
	most, sum := slices.Max(logs), 0.0
	if math.IsInf(most, -1) {
		// Two lines of history have the race, and nothing that they share.
		return make([]float64, len(logs))
	}
	for i := range logs {
		logs[i] = math.Exp(logs[i] - most)
		sum += logs[i]
	}
	for i := range logs {
		logs[i] /= sum
	}
	return logs
}

// Next gives the commit whose runs would tell most, and false when none is left that could tell much.
func (b *Bisection) Next() (best int, found bool) {
	chances, rate, batch := b.Chances(), b.rate(), b.Batch()
	var skipped []int
	for i, commit := range b.commits {
		if commit.skipped {
			skipped = append(skipped, i)
		}
	}
	has, most := make([]float64, len(b.commits)), 0.0
	for i, commit := range b.commits {
		if has[i] = chances[i]; len(commit.parents) == 1 {
			has[i] += has[commit.parents[0]]
		} else {
			has[i] = sumOf(chances, b.ancestors(i))
		}
		if commit.skipped || has[i] < settledChance || has[i] > 1-settledChance {
			continue
		}
		shows := 1 - allClean(rate, commit.runs.Runs+batch)/allClean(rate, commit.runs.Runs)
		gain := entropy(has[i]*shows) - has[i]*entropy(shows)
		// The neighbours of a commit that does not build seldom do.
		for _, other := range skipped {
			gain *= 1 - 1/float64(2+max(i-other, other-i))
		}
		if gain > most {
			best, most = i, gain
		}
	}
	if most == 0 {
		return b.unshown()
	}
	return best, true
}

// unshown gives the only suspect while it may yet show the race. The branches that begin there can point to it without that.
func (b *Bisection) unshown() (int, bool) {
	suspects, _ := b.Suspects()
	if len(suspects) != 1 {
		return 0, false
	}
	commit := b.commits[suspects[0]]
	return suspects[0], !commit.fired && !commit.skipped && commit.doubt*allClean(b.rate(), commit.runs.Runs) > settledChance
}

func sumOf(values []float64, marked []bool) (sum float64) {
	for i, value := range values {
		if marked[i] {
			sum += value
		}
	}
	return sum
}

func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log2(p) - (1-p)*math.Log2(1-p)
}

// Suspects gives the fewest commits that have NamingConfidence between them, oldest first, and their chance.
// A commit is never listed without those that are as likely.
func (b *Bisection) Suspects() (commits []int, confidence float64) {
	chances := b.Chances()
	order := make([]int, len(chances))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(chances[y], chances[x]) })
	for n, i := range order {
		if chances[i] == 0 || confidence >= NamingConfidence && chances[i] < chances[order[n-1]] {
			break
		}
		commits, confidence = append(commits, i), confidence+chances[i]
	}
	slices.Sort(commits)
	return commits, min(confidence, 1)
}
