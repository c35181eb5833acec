package triage

import (
	"cmp"
	"slices"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/parsers"
)

// Experiments are the runs that were made for one finding, beyond the proof's trials.
type Experiments struct {
	// Before is how often it fired on the earlier commit under a plan. If that has no runs there is no plan,
	// and the controls are plain runs of the command.
	Before Hits `json:"before,omitzero"`
	// After is the later commit as it is.
	After Attempts `json:"after,omitzero"`
	// The controls: the later commit with its new sleeps cut to nothing, the earlier tests on the later code,
	// and the later tests on the earlier code.
	WithoutSleeps Attempts `json:"without_sleeps,omitzero"`
	EarlierTests  Attempts `json:"earlier_tests,omitzero"`
	LaterTests    Attempts `json:"later_tests,omitzero"`
	// Exercised is true if the later tests were seen to still run both sides of the race.
	Exercised bool `json:"exercised,omitempty"`
}

// Attempts are the tries to make one finding fire on one version of the code.
type Attempts struct {
	// Hits counts only the runs that had their chance to show it.
	Hits
	// Search counts the runs of a fresh search for a plan, which ends when the finding fires.
	Search Hits `json:"search,omitzero"`
	// Other is the title of a conflict in the changed code that the earlier commit did not report.
	Other string `json:"other,omitempty"`
	// Problem says why runs did not count, or why there was no search.
	Problem string `json:"problem,omitempty"`
}

// Fired reports whether any run showed the finding.
func (a Attempts) Fired() bool { return a.Hits.Hits+a.Search.Hits > 0 }

func (a Attempts) outcome() string {
	if a.Hits.Hits > 0 {
		return "in " + a.String()
	}
	return "after a search of " + plural.Count(a.Search.Runs, "run")
}

func (a Attempts) whyUndecided() string {
	return cmp.Or(a.Problem, "it showed in "+a.String())
}

// Remains reports whether the proof saw the finding in the later commit's code.
func (f ProofFinding) Remains() bool {
	e := f.Experiments
	return f.After > 0 || e.After.Fired() || e.WithoutSleeps.Fired() || e.EarlierTests.Fired() && !f.InTests
}

// CanBePaused reports whether the finding is of a detector in whose programs a plan can hold threads.
func (f ProofFinding) CanBePaused() bool {
	family := f.Detector.Info().Family
	return family == parsers.GoRace || family == parsers.TSan
}

// LuckOf is the chance that the finding's clean runs on the later commit were luck.
func (p *Proof) LuckOf(f ProofFinding) float64 {
	if f.Remains() {
		return 1
	}
	e := f.Experiments
	return min(luck(f.Before, p.Before.Runs, p.After.Runs), luck(e.Before.Hits, e.Before.Runs, e.After.Runs))
}

// LuckOfControl is the chance of a control's runs being clean if it has the finding as the earlier commit does.
func (p *Proof) LuckOfControl(f ProofFinding, control Attempts) float64 {
	before := cmp.Or(f.Experiments.Before, Hits{f.Before, p.Before.Runs})
	if control.Fired() {
		return 1
	}
	return luck(before.Hits, before.Runs, control.Runs)
}

// LuckOfLaterTests is the chance that the later tests showed the finding on the earlier code, and not on the later, by luck.
func (p *Proof) LuckOfLaterTests(f ProofFinding) float64 {
	e, clean := f.Experiments, p.After.Runs
	if e.Before.Runs > 0 {
		clean = e.After.Runs
	}
	return luck(e.LaterTests.Hits.Hits, e.LaterTests.Runs, clean)
}

// RestsOnLaterTests reports whether neither control shows that the finding went for another cause than weaker tests.
func (p *Proof) RestsOnLaterTests(f ProofFinding) bool {
	return p.Change.Tests > 0 && p.LuckOfControl(f, f.Experiments.EarlierTests) > MaxLuck && p.LuckOfLaterTests(f) > MaxLuck
}

// OnlyLacksRuns reports whether further runs could overturn each refusal.
func (p *Proof) OnlyLacksRuns() bool {
	return !slices.ContainsFunc(p.Refusals, func(o Objection) bool { return o.Code != "luck" && o.Code != "undecided" })
}

// checkExperiments judges each finding by its own runs.
func (p *Proof) checkExperiments() {
	for _, f := range p.Findings {
		refusals := len(p.Refusals)
		if !f.Targeted || f.After > 0 {
			continue
		}
		// One that is too rare to count as fixed needs no grounds.
		if p.checkFired(f); len(p.Refusals) == refusals && p.OnlyLacksRuns() && p.LuckOf(f) <= MaxLuck {
			p.checkGrounds(f)
		}
	}
}

func (p *Proof) checkFired(f ProofFinding) {
	const order = "Order the two sides with a lock, a channel or a join."
	switch e := f.Experiments; {
	case e.After.Fired():
		p.refuse("still-fails", "Plain runs no longer show %q, but with pauses it fires %s. "+
			"The change makes the bad schedule rarer, and does not rule it out. %s", f.Title, e.After.outcome(), order)
	case e.WithoutSleeps.Fired():
		p.refuse("only-sleeps", "Without its new sleeps (%s) the change still has %q, so they are all that makes the runs clean. %s",
			FirstFew(p.Change.Sleeps), f.Title, order)
	case e.EarlierTests.Fired() && !f.InTests:
		p.refuse("weaker-tests", "The change alters the tests, and the earlier ones still show %q in the later code, %s. "+
			"A test that no longer looks is not a fix.", f.Title, e.EarlierTests.outcome())
	}
	for _, attempts := range []Attempts{f.Experiments.After, f.Experiments.WithoutSleeps, f.Experiments.EarlierTests} {
		if attempts.Other != "" {
			p.refuse("new-finding", "Further runs found a conflict in the changed code: %s.", attempts.Other)
		}
	}
}

// checkGrounds wants a reason to think that the change to the code, and no sleep or weaker test, made the runs clean.
func (p *Proof) checkGrounds(f ProofFinding) {
	e := f.Experiments
	switch {
	case !f.CanBePaused() || e.After.Search.Runs > 0:
	case e.After.Problem == "":
		p.refuse("undecided", "No search for %q was made on the later commit.", f.Title)
	default:
		p.refuse("undecided", "No search for %q could be made on the later commit: %s. Plain runs cannot tell a repair from an accidental ordering. "+
			"Have go test start the tests, or build C and C++ with -g on x86-64 Linux.", f.Title, e.After.Problem)
	}
	// Loom tries every schedule, whatever a thread sleeps. A search outlasts a sleep that is cut, and any yield.
	outlasted := f.Detector == parsers.Loom || e.WithoutSleeps.Search.Runs > 0
	if len(p.Change.Sleeps) > 0 && !outlasted && p.LuckOfControl(f, e.WithoutSleeps) > MaxLuck {
		p.refuse("undecided", "The change adds sleeps (%s), and runs without them could not tell whether %q is gone: %s. "+
			"Prove the repair in a commit that adds no sleep.", FirstFew(p.Change.Sleeps), f.Title, e.WithoutSleeps.whyUndecided())
	}
	switch {
	case !p.RestsOnLaterTests(f):
		if !e.LaterTests.Fired() && p.LuckOfControl(f, e.LaterTests) <= MaxLuck {
			p.warn("The later tests do not show %q even on the earlier code, so they would not notice its return.", f.Title)
		}
	case e.Exercised && p.Change.OnlyBuild():
		p.warn("The repair of %q lies in how the code is built or run (%s), so it holds only where that is done in the same way.", f.Title, FirstFew(p.Change.BuildFiles))
	case e.Exercised:
	case p.Change.Code == 0 && !f.InTests:
		// Before the search it is only undecided, so that the experiments are made.
		if e.After.Search.Runs > 0 || !f.CanBePaused() {
			p.refuseOnlyTests(f)
		}
	case f.InTests && (p.Change.Code == 0 || e.EarlierTests.Fired()):
		p.refuse("undecided", "The change alters a test that is a side of %q, and two threads were no longer seen to run both sides. "+
			"A test that no longer looks is not a fix: keep both accesses in their threads, and synchronise them. "+
			"If the test's side is a call, the repair belongs in what it calls, unless that is a getter of code that takes no lock.", f.Title)
	default:
		p.refuse("undecided", "The change alters the tests, and nothing shows that they still look for %q. The earlier tests on the later code: %s. "+
			"The later tests on the earlier code: %s. Prove the repair in a commit that leaves the tests alone, or with a test that builds on both (--with PATH).",
			f.Title, e.EarlierTests.whyUndecided(), e.LaterTests.whyUndecided())
	}
}

// summarise gives a control's outcome for all the targeted findings together.
func (p *Proof) summarise(control func(Experiments) Attempts, all bool) Control {
	targeted, fired, clean := 0, 0, 0
	for _, f := range p.Findings {
		if !f.Targeted {
			continue
		}
		if targeted++; control(f.Experiments).Fired() {
			fired++
		} else if p.LuckOfControl(f, control(f.Experiments)) <= MaxLuck {
			clean++
		}
	}
	switch {
	case fired > 0 && (!all || fired == targeted):
		return Reproduced
	case clean > 0 && (all || clean == targeted):
		return Clean
	}
	return Undecided
}

// ShowsAt reports whether the proof saw one of the fingerprints in a commit's own code.
func (p StoredProof) ShowsAt(commit string, fingerprints []string) bool {
	if slices.ContainsFunc(p.Refusals, func(o Objection) bool { return o.Code == "untrusted" || o.Code == "record-mismatch" }) {
		return false
	}
	return slices.ContainsFunc(p.Findings, func(f ProofFinding) bool {
		// A race in a test that was carried back is not the earlier commit's.
		before := (f.Before > 0 || f.Hunted) && (!f.InTests || len(p.With) == 0) && SameCommit(p.Before.Commit, commit)
		after := f.Remains() && (SameCommit(p.Commit, commit) || SameCommit(p.After.Commit, commit))
		return (before || after) && slices.Contains(fingerprints, f.Fingerprint)
	})
}
