package triage

import (
	"math"
	"slices"
	"testing"

	"github.com/racedesk/racedesk/parsers"
)

func TestLuckIsTheExactPValue(t *testing.T) {
	const before, after = 6, 5
	all, early := map[int]float64{}, map[int]float64{}
	for runs := range 1 << (before + after) {
		failures := 0
		for bits := runs; bits > 0; bits >>= 1 {
			failures += bits & 1
		}
		if all[failures]++; runs < 1<<before {
			early[failures]++
		}
	}
	for failures := range before + 1 {
		if got, want := luck(failures, before, after), early[failures]/all[failures]; math.Abs(got-want) > 1e-12 {
			t.Errorf("luck(%d) = %v, want %v", failures, got, want)
		}
	}
}

func TestRunsNeeded(t *testing.T) {
	for _, test := range []struct{ failures, runs, want int }{{1, 1, 5}, {4, 4, 5}, {2, 4, 12}, {2, 20, 70}, {1, 100, 700}, {6, 100, 117}} {
		if got := RunsNeeded(test.failures, test.runs); got != test.want {
			t.Errorf("RunsNeeded(%d, %d) = %d, want %d", test.failures, test.runs, got, test.want)
		}
	}
}

// provedSides gives a proof of 20 runs a side, in which one invariant always failed before and another once.
func provedSides() (proof *Proof, before, after Verdict) {
	broken := func(name string) Finding {
		return Finding{Fingerprint: name, Conflict: parsers.Conflict{Detector: parsers.Stress, Kind: parsers.Invariant, Test: name}}
	}
	side := func(commit string, result Result, findings ...Finding) Verdict {
		return Verdict{Result: result, Findings: findings, Tests: TestCounts{Run: 2}, Record: &Record{
			Commit: commit, Detector: "go-race", TestsPassed: []string{"often", "rarely"},
			Instrumentation: &Instrumentation{Binaries: []Binary{{Instrumented: true}}},
		}}
	}
	before, after = side("a", Failed, broken("often"), broken("rarely")), side("b", Passed)
	proof = &Proof{Format: ProofFormat, Before: ProofSide{Commit: "a"}, After: ProofSide{Commit: "b"}, Change: ProofChange{Code: 1}}
	proof.Before.Trials = append(slices.Repeat([]ProofRun{proof.Note(side("a", Failed, broken("often")))}, 19), proof.Note(before))
	proof.After.Trials = slices.Repeat([]ProofRun{proof.Note(after)}, 20)
	return proof, before, after
}

func TestOnlyATrustedUploadVerifiesAFix(t *testing.T) {
	for trust, verified := range map[Trust]bool{Own: true, Queued: true, Relayed: false, Fork: false} {
		proof, before, after := provedSides()
		if proof.JudgeUpload(before, after, trust); proof.Verified != verified || (len(proof.Fixes()) > 0) != verified {
			t.Errorf("trust %q: %+v", trust, proof)
		}
	}
}

func TestEachFindingNeedsItsOwnSignificance(t *testing.T) {
	proof, before, after := provedSides()
	if proof.Judge(before, after); !proof.Verified || !slices.Equal(proof.Fixes(), []string{"often"}) || len(proof.Warnings) != 1 {
		t.Errorf("%+v", proof)
	}
}

func TestJudgeRefuses(t *testing.T) {
	for code, spoil := range map[string][]func(*Proof, *Verdict){
		"luck":        {func(p *Proof, _ *Verdict) { p.Target = "rarely" }},
		"incomplete":  {func(p *Proof, _ *Verdict) { p.After.Trials[7].Result = Incomplete }},
		"still-fails": {func(p *Proof, _ *Verdict) { p.After.Trials[7].Fingerprints = []string{"rarely"} }},
		"undecided":   {func(p *Proof, _ *Verdict) { p.Format = 1 }},
		"interrupted": {func(p *Proof, _ *Verdict) { p.Interrupted = true }},
		"new-finding": {func(p *Proof, _ *Verdict) {
			p.After.Trials[7] = p.Note(Verdict{Result: Failed, Findings: []Finding{{Fingerprint: "new", Conflict: parsers.Conflict{Kind: parsers.Deadlock}}}})
		}},
		"test-missing": {
			func(_ *Proof, after *Verdict) { after.Record.TestsPassed = []string{"rarely"} },
			func(_ *Proof, after *Verdict) { after.Tests.Run-- },
		},
		"excluded": {
			func(_ *Proof, after *Verdict) { after.Record.Instrumentation = nil },
			func(_ *Proof, after *Verdict) { after.NativeHits = []NativeHit{{Pattern: "race:Push", Count: 1}} },
			func(_ *Proof, after *Verdict) {
				after.Record.Exclusions = []Exclusion{{Kind: ExcludedBySuppression, Name: "race:Push", Reason: "It has one."}}
			},
		},
		"record-mismatch": {
			func(_ *Proof, after *Verdict) { after.Record.Commit = "c" },
			func(_ *Proof, after *Verdict) { after.Record.Command = []string{"true"} },
		},
	} {
		for i, spoil := range spoil {
			proof, before, after := provedSides()
			proof.Judge(before, after)
			spoil(proof, &after)
			if proof.Judge(before, after); proof.Verified || len(proof.Fixes()) > 0 || len(proof.Refusals) != 1 || proof.Refusals[0].Code != code {
				t.Errorf("%s %d: %+v", code, i, proof.Refusals)
			}
		}
	}
}

func TestDroppingTheAssertionOfAModelIsNoFix(t *testing.T) {
	for file, verified := range map[string]bool{"tests/model.rs": false, "tests/other.rs": true} {
		proof, before, after := provedSides()
		before.Findings[0].Conflict.Kind, before.Findings[0].Place = parsers.ModelAssertion, "tests/model.rs:15"
		proof.Change.FewerAssertions = []string{file}
		if proof.Judge(before, after); proof.Verified != verified {
			t.Errorf("%s: %+v", file, proof.Refusals)
		}
	}
}
