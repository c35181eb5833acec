package triage

import (
	"math"
	"slices"
	"testing"
)

func TestChanceOfRise(t *testing.T) {
	// Of the 70 ways to place four hits in eight runs, 17 have three or more in the later four.
	if got := chanceOfRise(Hits{1, 4}, Hits{3, 4}); math.Abs(got-17.0/70) > 1e-9 {
		t.Errorf("got %v", got)
	}
}

func TestAFlakyTestIsSetAsideOnlyIfTheChangeLeavesItAsItWas(t *testing.T) {
	failure := func(reasons ...Reason) Verdict { return Verdict{Result: Failed, Reasons: reasons} }
	var (
		timing  = Reason{Code: CodeTestFailed, Message: "TestIdle failed"}
		flaky   = failure(timing)
		other   = failure(Reason{Code: CodeTestFailed, Message: "TestStop failed"})
		crashed = failure(timing, Reason{Code: CodeCrashed})
		raced   = failure(timing, Reason{Code: CodeFinding})
	)
	raced.Findings = []Finding{{Fingerprint: "often"}}
	forced := raced
	forced.Record = &Record{Schedules: &Schedules{Forced: []string{"often"}}}
	for name, test := range map[string]struct {
		// The earlier commit has further runs, of which earlier fail so, and later of the 20 runs after it do.
		before, after           Verdict
		earlier, further, later int
		verified                bool
	}{
		"as often as before":       {flaky, flaky, 3, 20, 4, true},
		"beside a plan's race":     {forced, flaky, 3, 20, 4, true},
		"more often":               {flaky, flaky, 1, 100, 4, false},
		"in a quarter of the runs": {flaky, flaky, 1, 5, 5, false},
		"only after":               {flaky, flaky, 0, 20, 1, false},
		"another test":             {flaky, other, 4, 20, 1, false},
		"with a crash":             {flaky, crashed, 4, 20, 1, false},
		"only along with the race": {raced, flaky, 4, 20, 1, false},
	} {
		proof, before, after := provedSides()
		passed := proof.After.Trials[0]
		proof.Before.Trials = slices.Concat(proof.Before.Trials,
			slices.Repeat([]ProofRun{proof.Note(test.before)}, test.earlier), slices.Repeat([]ProofRun{passed}, test.further-test.earlier))
		copy(proof.After.Trials, slices.Repeat([]ProofRun{proof.Note(test.after)}, test.later))
		proof.Judge(before, after)
		if proof.Verified != test.verified || test.verified && proof.After.Runs != 20-test.later {
			t.Errorf("%s: %d runs after, %+v", name, proof.After.Runs, proof.Refusals)
		}
		// A failed run's record would skip the checks of what ran.
		after.Result = Failed
		if test.verified {
			if proof.Judge(before, after); proof.Verified {
				t.Errorf("%s: verified with the record of a failed run", name)
			}
		}
	}
}
