package triage

import (
	"slices"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestEachRaceIsJudgedByItsOwnExperiments(t *testing.T) {
	var (
		searched = Attempts{Search: Hits{0, 24}}
		clean    = Attempts{Hits: Hits{0, 20}}
		fires    = Attempts{Hits: Hits{20, 20}}
		unbuilt  = Attempts{Problem: "the build failed"}
		tests    = ProofChange{Code: 1, Tests: 1}
		sleeps   = ProofChange{Code: 1, Sleeps: []string{"a.go"}}
	)
	for name, test := range map[string]struct {
		change        ProofChange
		runs          Experiments
		inTests, rare bool
		// refusal is empty if the race counts as fixed.
		refusal string
	}{
		"a lock":                        {change: ProofChange{Code: 1}, runs: Experiments{After: searched}},
		"no search":                     {change: ProofChange{Code: 1}, refusal: "undecided"},
		"nothing can be paused":         {change: ProofChange{Code: 1}, runs: Experiments{After: Attempts{Problem: "no hooks"}}, refusal: "undecided"},
		"an accidental ordering":        {change: ProofChange{Code: 1}, runs: Experiments{After: Attempts{Search: Hits{1, 3}}}, refusal: "still-fails"},
		"a race in the repair":          {change: ProofChange{Code: 1}, runs: Experiments{After: Attempts{Search: Hits{0, 3}, Other: "data race: f"}}, refusal: "new-finding"},
		"a rare race under a plan":      {change: ProofChange{Code: 1}, rare: true, runs: Experiments{Before: Hits{19, 20}, After: Attempts{Hits: Hits{0, 20}, Search: Hits{0, 24}}}},
		"a plan that never ran after":   {change: ProofChange{Code: 1}, rare: true, runs: Experiments{Before: Hits{19, 20}, After: searched}, refusal: "luck"},
		"earlier tests that are clean":  {change: tests, runs: Experiments{After: searched, EarlierTests: clean, LaterTests: unbuilt}},
		"too few of them":               {change: tests, runs: Experiments{After: searched, EarlierTests: Attempts{Hits: Hits{0, 1}}}, refusal: "undecided"},
		"earlier tests that fire":       {change: tests, runs: Experiments{After: searched, EarlierTests: fires, LaterTests: fires, Exercised: true}, refusal: "weaker-tests"},
		"later tests that fire":         {change: tests, runs: Experiments{After: searched, EarlierTests: unbuilt, LaterTests: fires}},
		"later tests that seldom do":    {change: tests, runs: Experiments{After: searched, EarlierTests: unbuilt, LaterTests: Attempts{Hits: Hits{1, 20}}}, refusal: "undecided"},
		"no control builds":             {change: tests, runs: Experiments{After: searched, EarlierTests: unbuilt, LaterTests: unbuilt}, refusal: "undecided"},
		"but both sides still run":      {change: tests, runs: Experiments{After: searched, EarlierTests: unbuilt, LaterTests: unbuilt, Exercised: true}},
		"a repair in a test":            {change: ProofChange{Tests: 1}, inTests: true, runs: Experiments{After: searched, Exercised: true}},
		"a test that dropped its side":  {change: ProofChange{Tests: 1}, inTests: true, runs: Experiments{After: searched}, refusal: "undecided"},
		"a sleep that is not needed":    {change: sleeps, runs: Experiments{After: searched, WithoutSleeps: clean}},
		"a sleep that is":               {change: sleeps, runs: Experiments{After: searched, WithoutSleeps: fires}, refusal: "only-sleeps"},
		"a sleep that cannot be judged": {change: sleeps, runs: Experiments{After: searched, WithoutSleeps: unbuilt}, refusal: "undecided"},
	} {
		proof, before, after := provedSides()
		// The first is beyond doubt, and must not speak for the second.
		proof.Findings[0].Experiments = Experiments{EarlierTests: clean, WithoutSleeps: clean}
		if test.inTests || test.rare {
			proof.Target = "rarely"
		}
		conflict := &before.Findings[1].Conflict
		conflict.Detector, conflict.Kind = parsers.GoRace, parsers.DataRace
		if test.inTests {
			conflict.Accesses = []parsers.Access{{Stack: []parsers.Frame{{Function: "m.TestA", File: "/m/a_test.go", Line: 3}}}}
			before.Checkout = Checkout{Root: "/m"}
		}
		if !test.rare {
			proof.Before.Trials = slices.Repeat(proof.Before.Trials[19:], 20)
		}
		proof.Change, proof.Findings[1].Experiments = test.change, test.runs
		proof.Judge(before, after)
		var codes []string
		for _, refusal := range proof.Refusals {
			codes = append(codes, refusal.Code)
		}
		if fixed := slices.Contains(proof.Fixes(), "rarely"); fixed != (test.refusal == "") || !fixed && !slices.Equal(codes, []string{test.refusal}) {
			t.Errorf("%s: fixed is %t, with %+v", name, fixed, proof.Refusals)
		}
	}
}
