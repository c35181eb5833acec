package triage

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

// Evidence is all that a verdict rests on.
type Evidence struct {
	// Record is nil for bare logs.
	Record *Record
	// Logs is empty when the log is missing, and LogProblem may then say why.
	Logs       []Log
	LogProblem string
	Rules      []suppressions.Rule
	// MaxDays is how far ahead a rule may expire, or 0 for the default.
	MaxDays int
	// Job is what rules are limited by. It defaults to the record's.
	Job string
	// Repository is the last part of the project's name. It defaults to the record's.
	Repository string
	// Baseline comes from a server's runs of the base branch. The record may have one of its own.
	Baseline *Baseline
	// Earlier holds the findings of other runs of the same commit and job. Of each, only Conflict,
	// Fingerprint and EarlierRun are read.
	Earlier []Finding
	// AllowAttested takes another script's word that the build was instrumented.
	AllowAttested bool
	Now           time.Time
}

// Verdict is the decision on a run, with all that a reviewer needs to follow it.
type Verdict struct {
	Result  Result   `json:"result"`
	Reasons []Reason `json:"reasons"`
	// Scope says what was run. It is empty for bare logs.
	Scope string `json:"scope,omitempty"`
	// RaceCount counts the conflicts in the logs, and SuppressedCount those of them that are excused.
	RaceCount       int       `json:"race_count"`
	SuppressedCount int       `json:"suppressed_count,omitempty"`
	FirstConflict   string    `json:"first_conflict"`
	Findings        []Finding `json:"findings,omitempty"`
	// Baseline is what the findings were compared with, if anything.
	Baseline *Baseline `json:"baseline,omitempty"`
	// NativeHits count the reports that the detector itself hid.
	NativeHits []NativeHit `json:"native_hits,omitempty"`
	// Attested is true when the instrumentation rests on another script's word.
	Attested bool     `json:"attested,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Proofs are those whose later commit is the run's. They never change its result.
	Proofs []StoredProof `json:"-"`
	// Tests counts what ran. It is set where there is a record.
	Tests TestCounts `json:"-"`

	Record   *Record  `json:"-"`
	Checkout Checkout `json:"-"`
}

// NativeHit counts the reports that the detector hid under one pattern.
type NativeHit struct {
	Pattern string `json:"pattern"`
	Count   int    `json:"count"`
	// Rule is the rule with that pattern, if racedesk was given one.
	Rule *suppressions.Rule `json:"rule,omitempty"`
}

// Statement says in one clause what the result means.
func (v Verdict) Statement() string {
	switch {
	case v.Result == Passed && v.Record.WithoutDetector() && len(v.Findings) > 0:
		return "no invariant failed in this recorded workload, other than those suppressed"
	case v.Result == Passed && v.Record.WithoutDetector():
		return "no invariant failed in this recorded workload"
	case v.Result == Passed && len(v.Findings)+len(v.NativeHits)+v.SuppressedCount > 0:
		return "no race observed in this recorded workload, other than those suppressed"
	case v.Result == Passed:
		return "no race observed in this recorded workload"
	case v.Result == Incomplete:
		return "evidence is missing, so this run cannot show that there is no race"
	case hasCode(v.Reasons, CodeFinding) && v.blockedOnlyByInvariants():
		return "the stress test broke an invariant or hung"
	case hasCode(v.Reasons, CodeFinding):
		return "the detector reported a conflict that no rule excuses"
	default:
		return "a test failed for a reason of its own"
	}
}

// Decide gives the verdict on a run. It takes from the record only what a log cannot show, and
// checks the record's result and counts against its own.
func Decide(evidence Evidence) Verdict {
	c := weigh(evidence)
	if c.Record != nil {
		c.checkRecord()
	}
	return c.conclude()
}

// Conclude is Decide for a record that is still being written: it fills in the result, the reasons
// and the counts, so that Decide on the finished record agrees.
func Conclude(evidence Evidence) Verdict {
	verdict := weigh(evidence).conclude()
	record := evidence.Record
	record.Result, record.Reasons = verdict.Result, verdict.Reasons
	record.RaceCount, record.SuppressedCount = verdict.RaceCount, verdict.SuppressedCount
	record.FirstConflict = verdict.FirstConflict
	return verdict
}

// judge works out one verdict.
type judge struct {
	Evidence
	Checkout Checkout
	terms    suppressions.Terms
	// tests sums what the logs say.
	tests   parsers.Tests
	verdict Verdict
}

func weigh(evidence Evidence) *judge {
	c := newJudge(evidence)
	c.count()
	c.checkFindings()
	c.checkProblems()
	if c.Record == nil {
		c.checkBareLogs()
		return c
	}
	c.checkTests()
	c.checkEnding()
	c.checkMissing()
	c.checkSchedules()
	c.checkInstrumentation()
	c.checkSomethingRan()
	c.checkModels()
	c.checkExclusions()
	c.checkChange()
	c.checkLogs()
	c.checkSuppressedRun()
	c.checkExitStatus()
	c.verdict.Scope, c.verdict.Tests = c.scope(), c.testsRun()
	return c
}

func newJudge(evidence Evidence) *judge {
	c := &judge{Evidence: evidence}
	c.Logs = c.Record.Explain(withoutAnswered(c.Logs))
	if record := c.Record; record != nil {
		c.Checkout = record.Checkout
		c.Job = cmp.Or(c.Job, record.Job)
		c.Repository = cmp.Or(c.Repository, Project{Name: record.Project}.Repository())
		c.verdict.Warnings = slices.Clone(record.Warnings)
	}
	c.Checkout.Name = c.Repository
	c.terms = c.Checkout.Terms(c.Now)
	c.terms.MaxDays = c.MaxDays
	c.verdict.Record, c.verdict.Checkout, c.verdict.Baseline = c.Record, c.Checkout, cmp.Or(baselines(c.Record, c.Baseline)...)
	return c
}

// Terms gives what a suppression rule is held to in this checkout.
func (c Checkout) Terms(now time.Time) suppressions.Terms {
	roots := append(slices.Sorted(maps.Keys(c.Modules)), c.Name)
	if c.Root != "" {
		roots = append(roots, path.Clean(c.Root))
	}
	return suppressions.Terms{Now: now, Roots: slices.DeleteFunc(roots, func(root string) bool { return root == "" })}
}

func (c *judge) count() {
	v := &c.verdict
	v.Findings = c.findings()
	for _, finding := range v.Findings {
		if finding.Excused() {
			v.SuppressedCount += finding.Count
		}
	}
	located := false
	for _, log := range c.Logs {
		v.RaceCount += log.conflictCount()
		if i := slices.IndexFunc(log.Reports, isReported); i >= 0 && !located {
			v.FirstConflict, located = c.Checkout.Locate(log.Reports[i].Conflict), true
		}
		tests := log.Summary.Tests
		c.tests.Passed += tests.Passed
		c.tests.Skipped += tests.Skipped
		c.tests.Cached += tests.Cached
		c.tests.Empty += tests.Empty
		c.tests.Failed = append(c.tests.Failed, tests.Failed...)
		for _, hit := range log.Summary.SuppressionHits {
			c.addNativeHit(hit)
		}
	}
}

func isReported(report Report) bool { return !report.Conflict.Unreported }

func (c *judge) addNativeHit(hit parsers.SuppressionHit) {
	hits := c.verdict.NativeHits
	if i := slices.IndexFunc(hits, func(h NativeHit) bool { return h.Pattern == hit.Rule }); i >= 0 {
		hits[i].Count += hit.Count
		return
	}
	native := NativeHit{Pattern: hit.Rule, Count: hit.Count}
	for i, rule := range c.Rules {
		if rule.Pattern == hit.Rule && (native.Rule == nil || rule.ProblemIn(c.Job, c.terms) == "") {
			native.Rule = &c.Rules[i]
		}
	}
	c.verdict.NativeHits = append(c.verdict.NativeHits, native)
}

func (c *judge) add(code Code, message, remedy string) {
	c.verdict.Reasons = append(c.verdict.Reasons, Reason{Code: code, Message: message, Remedy: remedy})
}

func (c *judge) has(codes ...Code) bool { return hasCode(c.verdict.Reasons, codes...) }

func hasCode(reasons []Reason, codes ...Code) bool {
	return slices.ContainsFunc(reasons, func(reason Reason) bool { return slices.Contains(codes, reason.Code) })
}

func (c *judge) warn(format string, args ...any) {
	c.verdict.Warnings = append(c.verdict.Warnings, fmt.Sprintf(format, args...))
}

func (c *judge) conclude() Verdict {
	c.verdict.Reasons = arrange(c.verdict.Reasons)
	c.verdict.Result = ResultOf(c.verdict.Reasons)
	return c.verdict
}
