package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
)

// worseChance is the chance below which a test counts as failing more often after a change than before.
// It is more than MaxLuck, since the doubt goes against the change.
const worseChance = 0.05

// tooFlaky bounds what may be set aside. A few earlier runs cannot show that a failure has become more frequent.
func (p *Proof) tooFlaky(failed int) bool { return 5*failed > len(p.After.Trials) }

// raceFree reports whether the command's own run had no finding.
func (t ProofRun) raceFree() bool { return !t.Hunt && (len(t.Fingerprints) == 0 || t.Forced) }

// noteFailures fills in how a run failed apart from its findings.
func (t *ProofRun) noteFailures(verdict Verdict) {
	if verdict.Record != nil && verdict.Record.Schedules != nil {
		schedules := verdict.Record.Schedules
		t.Forced = len(t.Fingerprints) > 0 && !slices.ContainsFunc(t.Fingerprints, func(f string) bool { return !slices.Contains(schedules.Forced, f) })
		if len(schedules.Crashed) > 0 {
			return
		}
	}
	if !t.raceFree() || slices.ContainsFunc(verdict.Reasons, func(r Reason) bool { return r.Code != CodeTestFailed && (r.Code != CodeFinding || !t.Forced) }) {
		return
	}
	for _, reason := range verdict.Reasons {
		if reason.Code == CodeTestFailed {
			t.Failures = append(t.Failures, reason.Message)
		}
	}
}

// FailedTests names the top-level tests of Failures.
func (t ProofRun) FailedTests() (names []string) {
	for _, failure := range t.Failures {
		test, _, _ := strings.Cut(failure, " ")
		top, _, _ := strings.Cut(test, "/")
		names = append(names, top)
	}
	return names
}

// ownFailures counts each failure among the runs with no finding. One that comes only with a race may be
// its effect, as a lost update is, and outlives a repair that is half done.
type ownFailures struct {
	hits map[string]int
	runs int
}

func (s ProofSide) ownFailures() ownFailures {
	own := ownFailures{hits: map[string]int{}}
	for _, trial := range s.Trials {
		if trial.raceFree() {
			own.runs++
			for _, failure := range slices.Compact(slices.Sorted(slices.Values(trial.Failures))) {
				own.hits[failure]++
			}
		}
	}
	return own
}

func (o ownFailures) explain(trial ProofRun) bool {
	return o.runs >= FewestRuns && trial.Result == Failed && len(trial.Fingerprints) == 0 && len(trial.Failures) > 0 &&
		!slices.ContainsFunc(trial.Failures, func(failure string) bool { return o.hits[failure] == 0 })
}

// FailsAsBefore reports whether a later run failed only in ways that the earlier commit did with no race.
func (p *Proof) FailsAsBefore(trial ProofRun) bool { return p.Before.ownFailures().explain(trial) }

// EverRaceFree reports whether a run of the earlier commit had no race.
func (p *Proof) EverRaceFree() bool { return p.Before.ownFailures().runs > 0 }

// SeldomRaceFree reports whether the earlier commit races in so many runs that further ones would not show what fails without it.
func (p *Proof) SeldomRaceFree() bool { return 4*p.Before.ownFailures().runs < len(p.Before.Trials) }

// SerialRun gives the trial of a run on one processor. Its reports were off, so only its failed tests count.
func SerialRun(verdict Verdict) ProofRun {
	trial := ProofRun{Result: Passed, Extra: true, Serial: true}
	for _, reason := range verdict.Reasons {
		if reason.Code == CodeTestFailed {
			trial.Result, trial.Failures = Failed, append(trial.Failures, reason.Message)
		}
	}
	return trial
}

// MayBeFlaky reports whether more runs of the earlier commit could set aside all that failed on the later one.
func (p *Proof) MayBeFlaky() bool {
	earlier, later := p.Before.ownFailures(), p.After.ownFailures()
	failed, unexplained := 0, false
	for _, trial := range p.After.Trials {
		if len(trial.Fingerprints) > 0 || trial.Result != Passed && len(trial.Failures) == 0 {
			return false
		}
		if trial.Result != Passed {
			failed, unexplained = failed+1, unexplained || !earlier.explain(trial)
		}
	}
	for failure, hits := range later.hits {
		// Even if the next run showed it, it would have become more frequent.
		if earlier.hits[failure] == 0 && chanceOfRise(Hits{1, earlier.runs + 1}, Hits{hits, later.runs}) < worseChance {
			return false
		}
	}
	return unexplained && !p.tooFlaky(failed) && slices.ContainsFunc(p.Findings, func(f ProofFinding) bool { return f.Targeted })
}

// flakyRuns gives the later runs that count neither for the change nor against it. There are none
// unless four in five pass, and no failure has become more frequent.
func (p *Proof) flakyRuns() (flaky map[int]bool, rates []string) {
	flaky = map[int]bool{}
	var failures []string
	earlier, later := p.Before.ownFailures(), p.After.ownFailures()
	for i, trial := range p.After.Trials {
		if earlier.explain(trial) {
			flaky[i], failures = true, append(failures, trial.Failures...)
		}
	}
	worse, how := p.tooFlaky(len(flaky)), "with no race"
	if slices.ContainsFunc(p.Before.Trials, func(trial ProofRun) bool { return trial.Serial }) {
		how = "on one processor"
	}
	for _, failure := range slices.Compact(slices.Sorted(slices.Values(failures))) {
		before, after := Hits{earlier.hits[failure], earlier.runs}, Hits{later.hits[failure], later.runs}
		worse = worse || chanceOfRise(before, after) < worseChance
		rates = append(rates, fmt.Sprintf("%s %s in %s before the change, and in %s after it", failure, how, before, after))
	}
	if worse {
		return nil, rates
	}
	return flaky, rates
}

// checkFlaky accounts for the later runs that failed as earlier ones did.
func (p *Proof) checkFlaky() {
	switch flaky, rates := p.flakyRuns(); {
	case len(flaky) > 0:
		p.warn("The counts leave out %s after the change, as a test is flaky: %s.", plural.Count(len(flaky), "run"), FirstFew(rates))
	case len(rates) > 0:
		p.refuse("still-fails", "A flaky test is set aside only if it fails no more often than before, and four in five runs pass: %s. "+
			"If it fails by timing alone, mend it first, or prove on a quieter machine.", FirstFew(rates))
	}
}
