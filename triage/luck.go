package triage

import "math"

// MaxLuck is the highest chance of luck at which a fix counts as verified.
const MaxLuck = 0.01

// FewestRuns is how many runs a side it takes to verify the fix of a finding that every run reports.
const FewestRuns = 5

// luck is Fisher's exact test, one-sided, for no failure in the runs after a change. If the change
// did nothing, each failure was as likely to fall on any run as on another, and luck is the chance
// that all of them fell before it. That holds whatever the true rate is, so none is assumed.
func luck(failures, before, after int) float64 {
	chance := 1.0
	for i := range failures {
		chance *= float64(before-i) / float64(before+after-i)
	}
	return chance
}

// chanceOfRise is the same test for any counts: the chance that at least so many of the hits fell after the change, if it did nothing.
func chanceOfRise(before, after Hits) (chance float64) {
	logChoose := func(n, k int) float64 {
		whole, _ := math.Lgamma(float64(n + 1))
		part, _ := math.Lgamma(float64(k + 1))
		rest, _ := math.Lgamma(float64(n - k + 1))
		return whole - part - rest
	}
	hits := before.Hits + after.Hits
	for late := after.Hits; late <= min(hits, after.Runs); late++ {
		chance += math.Exp(logChoose(after.Runs, late) + logChoose(before.Runs, hits-late) - logChoose(before.Runs+after.Runs, hits))
	}
	return chance
}

// RunsNeeded gives the fewest runs a side that would verify a fix, if the rate stays as it was seen.
func RunsNeeded(failures, runs int) int {
	for expected := 1; ; expected++ {
		n := int(math.Ceil(float64(expected*runs) / float64(failures)))
		if luck(expected, n, n) <= MaxLuck {
			return n
		}
	}
}
