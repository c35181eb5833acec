package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/parsers"
)

// ProofFormat is the version of the proof that racedesk writes. One of format 1 has no experiments: it is read, and verifies nothing new.
const ProofFormat = 2

// Proof is proof.json: the runs of one command before and after a change, and what they show.
type Proof struct {
	Verified bool        `json:"verified"`
	Refusals []Objection `json:"refusals"`
	Warnings []string    `json:"warnings,omitempty"`
	// Luck is the chance of runs this clean if the change did nothing. It is 1 when they are not clean.
	Luck float64 `json:"luck"`
	// RunsNeeded is set when Luck is too high for want of runs.
	RunsNeeded int `json:"runs_needed,omitempty"`
	// Target picks findings by fingerprint, test, title or place. If it is empty, all are targeted.
	Target   string         `json:"target,omitempty"`
	Findings []ProofFinding `json:"findings"`
	Before   ProofSide      `json:"before"`
	After    ProofSide      `json:"after"`
	Change   ProofChange    `json:"change"`
	Command  []string       `json:"command,omitempty"`
	// NoDetector is true when the proof rests on a stress test that no race detector watched.
	NoDetector bool `json:"no_detector,omitempty"`
	// With lists the paths that were carried from the later commit to the earlier one.
	With        []string `json:"with,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`
	Format      int      `json:"format"`
}

// ProofSide is what the runs on one commit showed.
type ProofSide struct {
	Commit string `json:"commit"`
	// Runs leaves out, after, those that a flaky test failed.
	Runs int `json:"runs"`
	// Failures counts, before, the runs that reported a target, and after, those that did not pass.
	Failures int        `json:"failures"`
	Trials   []ProofRun `json:"trials,omitempty"`
	// Record is that of the run that tells most: before, the one with most targets, and after, the worst.
	Record *Record `json:"record,omitempty"`
}

// ProofRun is the verdict on one run of a proof, in short.
type ProofRun struct {
	Result       Result   `json:"result"`
	Fingerprints []string `json:"fingerprints,omitempty"`
	// Hunt is true for a run under many schedules, which is no part of any rate.
	Hunt bool `json:"hunt,omitempty"`
	// Extra is true for a run that only looked for a flaky failure. It is no part of a finding's rate.
	Extra bool `json:"extra,omitempty"`
	// Serial is true for such a run on one processor, with the detector's reports off.
	Serial bool `json:"serial,omitempty"`
	// Forced is true if only pauses showed its findings.
	Forced bool `json:"forced,omitempty"`
	// Failures word the tests that failed, if nothing else was amiss in the command's own run.
	Failures []string `json:"failures,omitempty"`
}

// Control is the outcome of runs with a part of the change alone.
type Control string

// A control is Undecided if it was not run, did not build, or failed in another way than the target.
const (
	Undecided  Control = ""
	Reproduced Control = "reproduced"
	Clean      Control = "clean"
)

// ProofFinding is a conflict or an invariant that some run of a proof reported.
type ProofFinding struct {
	Fingerprint string           `json:"fingerprint"`
	Title       string           `json:"title"`
	Detector    parsers.Detector `json:"detector"`
	Kind        parsers.Kind     `json:"kind"`
	Place       string           `json:"place,omitempty"`
	Test        string           `json:"test,omitempty"`
	// InTests is true when a test's own code is one side of the conflict.
	InTests bool `json:"in_tests,omitempty"`
	// EarlyRead is true when the test's thread reads, itself or through a function, what a thread that it started writes.
	EarlyRead bool `json:"early_read,omitempty"`

	// Before and After count the runs that reported it.
	Before int `json:"before"`
	After  int `json:"after"`
	// Hunted is true if a hunt of the changed code found it on the earlier commit.
	Hunted      bool        `json:"hunted,omitempty"`
	Experiments Experiments `json:"experiments,omitzero"`
	Targeted    bool        `json:"targeted"`
	// Fixed is true when the proof is verified, and this finding alone was too frequent to be gone by luck.
	Fixed bool `json:"fixed"`
}

// Objection is one cause for which a fix is not verified.
type Objection struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// StoredProof is a proof as a server keeps it.
type StoredProof struct {
	ID      ID     `json:"id"`
	Project string `json:"project"`
	Proof
	// Commit is the one whose arrival on the default branch fixes the clusters.
	Commit     string    `json:"commit"`
	PR         int       `json:"pr,omitempty"`
	ReceivedAt time.Time `json:"received_at"`
	// Logs are those of the two records, the earlier first.
	Logs []RunLog `json:"logs"`
}

// Path is the path of the proof's page.
func (p StoredProof) Path() string { return "/proofs/" + p.ID.String() }

// Outdated is true for a proof from before racedesk tried to break each fix. It closes no further cluster.
func (p StoredProof) Outdated() bool { return p.Format < ProofFormat }

// Fixes returns the fingerprints whose fix the proof verifies.
func (p *Proof) Fixes() (fingerprints []string) {
	for _, finding := range p.Findings {
		if finding.Fixed {
			fingerprints = append(fingerprints, finding.Fingerprint)
		}
	}
	return fingerprints
}

// Note takes in the findings of a run, and returns the run as a trial.
func (p *Proof) Note(verdict Verdict) ProofRun {
	trial := ProofRun{Result: verdict.Result}
	for _, finding := range verdict.Findings {
		if finding.Fingerprint == "" {
			continue
		}
		trial.Fingerprints = append(trial.Fingerprints, finding.Fingerprint)
		if !slices.ContainsFunc(p.Findings, func(f ProofFinding) bool { return f.Fingerprint == finding.Fingerprint }) {
			p.Findings = append(p.Findings, p.describe(finding, verdict.Checkout))
		}
	}
	trial.noteFailures(verdict)
	return trial
}

func (p *Proof) describe(finding Finding, checkout Checkout) ProofFinding {
	conflict := finding.Conflict
	_, _, early := p.Change.EarlyRead(conflict, checkout)
	return ProofFinding{
		Fingerprint: finding.Fingerprint, Title: Title(conflict), Detector: conflict.Detector, Kind: conflict.Kind,
		Place: finding.Place, Test: conflict.Test, InTests: p.Change.InTests(conflict, checkout), EarlyRead: early,
	}
}

// Hits counts the findings of a trial that the proof targets.
func (p *Proof) Hits(trial ProofRun) (hits int) {
	for _, finding := range p.Findings {
		if slices.Contains(trial.Fingerprints, finding.Fingerprint) && finding.matches(p.Target) {
			hits++
		}
	}
	return hits
}

func (f ProofFinding) matches(target string) bool {
	return f.Fingerprint == target || f.Place == target || strings.HasSuffix(f.Place, "/"+target) ||
		strings.Contains("/"+f.Test+"/", "/"+target+"/") || strings.Contains(f.Title, target)
}

// Statement says in one clause what the proof shows.
func (p *Proof) Statement() string {
	text := fmt.Sprintf("%s failed before, and %s after", p.Before.Rate(), p.After.Rate())
	var before, after Hits
	for _, f := range p.Findings {
		if e := f.Experiments; e.Before.Runs > 0 {
			before, after = Hits{before.Hits + e.Before.Hits, before.Runs + e.Before.Runs}, Hits{after.Hits + e.After.Hits.Hits, after.Runs + e.After.Runs}
		}
	}
	if before.Runs > 0 {
		text += fmt.Sprintf("; under a plan, %s failed before, and %s after", before, after)
	}
	if p.Luck < 1 {
		text += "; the chance that the clean runs were luck is " + Percent(p.Luck)
	}
	return text
}

// Rate gives a side's failures as "3 of 20 runs (15%)".
func (s ProofSide) Rate() string {
	if s.Runs == 0 {
		return "0 of 0 runs"
	}
	return fmt.Sprintf("%d of %s (%s)", s.Failures, plural.Count(s.Runs, "run"), Percent(float64(s.Failures)/float64(s.Runs)))
}

// Percent gives a share to three digits.
func Percent(share float64) string {
	if share > 0 && share < 1e-6 {
		return "below 0.0001%"
	}
	return fmt.Sprintf("%.3g%%", 100*share)
}

// Judge decides the proof from its trials, its change, and the verdicts on its two records. It
// works out again all that an earlier call wrote. A side that never ran has the zero Verdict.
func (p *Proof) Judge(before, after Verdict) {
	p.Verified, p.Refusals, p.Warnings, p.RunsNeeded = false, []Objection{}, nil, 0
	p.Before.Record, p.After.Record = before.Record, after.Record
	p.checkRecord(p.Before, before)
	p.checkRecord(p.After, after)
	p.count()
	if p.Interrupted || before.Record == nil || after.Record == nil {
		p.refuse("interrupted", "The runs were stopped before their end.")
		return
	}
	p.Command, p.NoDetector = after.Record.Command, after.Record.WithoutDetector()
	p.checkChange()
	p.checkBefore(before)
	p.checkAfter(after)
	if after.Result != Failed && !hasCode(after.Reasons, CodeBuildFailed, CodeTimeout, CodeCrashed) {
		p.checkSameTests(before, after)
		p.checkSameDetector(before, after)
	}
	p.checkLuck()
	p.checkExperiments()
	p.Change.WithoutSleeps = p.summarise(func(e Experiments) Attempts { return e.WithoutSleeps }, false)
	p.Change.LaterTests = p.summarise(func(e Experiments) Attempts { return e.LaterTests }, true)
	if p.Format < ProofFormat {
		p.Refusals = slices.DeleteFunc(p.Refusals, func(o Objection) bool { return o.Code == "undecided" })
		p.refuse("undecided", "An earlier racedesk made it, which did not try to break the fix. Run racedesk prove again with this release.")
	}
	p.Verified = len(p.Refusals) == 0
	p.markFixed()
}

// JudgeUpload is Judge for a proof that came from a CI job. Code that anybody may have written verifies no fix.
func (p *Proof) JudgeUpload(before, after Verdict, trust Trust) {
	if p.Judge(before, after); trust.Untrusted() {
		p.refuse("untrusted", "It comes from a fork, whose runs cannot verify a fix. A maintainer can run it again on the same commits.")
		p.Verified = false
		p.count()
	}
}

func (p *Proof) count() {
	// A test that failed may have stopped short of the race, so such a run is no clean one.
	flaky, _ := p.flakyRuns()
	p.Before.Runs, p.After.Runs, p.Before.Failures, p.After.Failures = 0, len(p.After.Trials)-len(flaky), 0, 0
	before, after := map[string]int{}, map[string]int{}
	targeted := map[string]bool{}
	for _, finding := range p.Findings {
		targeted[finding.Fingerprint] = finding.matches(p.Target)
	}
	for _, trial := range p.Before.Trials {
		if trial.Hunt || trial.Extra {
			continue
		}
		p.Before.Runs++
		if slices.ContainsFunc(trial.Fingerprints, func(fingerprint string) bool { return targeted[fingerprint] }) {
			p.Before.Failures++
		}
		trial.addTo(before)
	}
	for i, trial := range p.After.Trials {
		if !flaky[i] && (trial.Result != Passed || len(trial.Fingerprints) > 0) {
			p.After.Failures++
		}
		trial.addTo(after)
	}
	p.Findings = append([]ProofFinding{}, p.Findings...)
	for i := range p.Findings {
		f := &p.Findings[i]
		f.Before, f.After, f.Fixed = before[f.Fingerprint], after[f.Fingerprint], false
		f.Targeted = (f.Before > 0 || f.Hunted) && targeted[f.Fingerprint]
	}
	slices.SortStableFunc(p.Findings, func(a, b ProofFinding) int { return cmp.Or(b.Before-a.Before, b.After-a.After) })
	p.Luck = p.overallLuck()
}

// overallLuck is the highest luck of the findings that count as gone or, with none, that of the one that comes nearest.
func (p *Proof) overallLuck() float64 {
	least, gone := 1.0, -1.0
	for _, f := range p.Findings {
		if p.After.Failures > 0 || f.Remains() {
			return 1
		}
		if own := p.LuckOf(f); f.Targeted && own <= MaxLuck {
			gone = max(gone, own)
		} else if f.Targeted {
			least = min(least, own)
		}
	}
	if gone < 0 {
		return least
	}
	return gone
}

func (t ProofRun) addTo(counts map[string]int) {
	for _, fingerprint := range slices.Compact(slices.Sorted(slices.Values(t.Fingerprints))) {
		counts[fingerprint]++
	}
}

func (p *Proof) markFixed() {
	for i, f := range p.Findings {
		if !p.Verified || !f.Targeted {
			continue
		}
		if p.Findings[i].Fixed = p.LuckOf(f) <= MaxLuck; !p.Findings[i].Fixed {
			p.warn("By itself, %q was too rare (%d of %d runs) to count as fixed. That would take about %d runs.",
				f.Title, f.Before, p.Before.Runs, RunsNeeded(max(f.Before, 1), p.Before.Runs))
		}
	}
}

// Brief returns the proof without its trials and records.
func (p *Proof) Brief() Proof {
	brief := *p
	brief.Before.Trials, brief.Before.Record, brief.After.Trials, brief.After.Record = nil, nil, nil, nil
	return brief
}
