package triage

import (
	"cmp"
	"iter"
	"slices"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

// Novelty says whether the base of a change has a finding too. Every kind fails the run.
type Novelty string

// The marks of a finding.
const (
	NewInChange    Novelty = "new"
	PreExisting    Novelty = "pre-existing"
	UnknownNovelty Novelty = "unknown"
)

// Finding stands for all of a run's conflicts with one fingerprint.
type Finding struct {
	// Conflict is the first of them or, if a rule excuses only some, the first that it does not.
	Conflict parsers.Conflict `json:"conflict"`
	// Others has a conflict for each further variable that raced.
	Others []parsers.Conflict `json:"-"`
	// Fingerprint is empty for a sign of a race that has no report.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Place is where it happened, as "file:line".
	Place string `json:"place,omitempty"`
	Count int    `json:"count"`
	// First is true when one of them was the first conflict of its process.
	First bool `json:"first,omitempty"`
	// Log is the index of the log that holds Conflict.
	Log      int     `json:"log,omitempty"`
	Baseline Novelty `json:"baseline"`
	// Grounds say why it has that mark, and name the commit that it was compared with.
	Grounds string `json:"grounds,omitempty"`
	// Suppression is the rule that bears on the finding, whether or not it excuses it.
	Suppression *suppressions.Judgement `json:"suppression,omitempty"`
	// EarlierRun names the run of the same commit and job that reported it, if this one did not.
	EarlierRun string `json:"earlier_run,omitempty"`
}

// Excused reports whether a rule keeps the finding from failing the run.
func (f Finding) Excused() bool { return f.Suppression != nil && f.Suppression.Excused }

// findings groups the run's conflicts in order of appearance, and then adds those of earlier runs.
func (c *judge) findings() []Finding {
	var findings []Finding
	index := map[string]int{}
	for logIndex, log := range c.Logs {
		for _, report := range log.Reports {
			next := c.assess(report, logIndex)
			i, seen := index[report.Fingerprint]
			if !seen || report.Fingerprint == "" {
				index[report.Fingerprint] = len(findings)
				findings = append(findings, next)
				continue
			}
			count, first := findings[i].Count+next.Count, findings[i].First || next.First
			others := findings[i].conflicts()
			if findings[i].Excused() && !next.Excused() {
				findings[i] = next
			} else {
				others[0] = next.Conflict
			}
			findings[i].Count, findings[i].First, findings[i].Others = count, first, otherVariables(findings[i].Conflict, others)
		}
	}
	for _, earlier := range c.Earlier {
		for _, conflict := range earlier.conflicts() {
			i, seen := index[earlier.Fingerprint]
			if seen && !findings[i].Excused() {
				break
			}
			finding := c.assess(Report{Conflict: conflict, Fingerprint: earlier.Fingerprint}, 0)
			// A rule that excuses this run's report may not be for the variable that raced then.
			if seen && (finding.Excused() || suppressions.EntryFor(conflict) == suppressions.EntryFor(findings[i].Conflict)) {
				continue
			}
			index[earlier.Fingerprint] = len(findings)
			finding.Count, finding.First = 0, false
			finding.EarlierRun = cmp.Or(earlier.EarlierRun, "an earlier run")
			findings = append(findings, finding)
		}
	}
	return findings
}

func (f Finding) conflicts() []parsers.Conflict {
	return append([]parsers.Conflict{f.Conflict}, f.Others...)
}

// maxVariables bounds those of one finding, such as a helper's that is called for every global.
const maxVariables = 64

func otherVariables(first parsers.Conflict, conflicts []parsers.Conflict) (others []parsers.Conflict) {
	seen := map[string]bool{suppressions.EntryFor(first): true}
	for _, conflict := range conflicts {
		if name := suppressions.EntryFor(conflict); !seen[name] && len(others) < maxVariables {
			others, seen[name] = append(others, conflict), true
		}
	}
	return others
}

func (c *judge) assess(report Report, log int) Finding {
	finding := Finding{
		Conflict:    report.Conflict,
		Fingerprint: report.Fingerprint,
		Place:       c.Checkout.Locate(report.Conflict),
		Count:       1 + report.Repeats,
		First:       report.Conflict.First,
		Log:         log,
	}
	finding.Baseline, finding.Grounds = NoveltyOf(report, c.Record, c.Baseline)
	finding.Suppression = suppressions.Judge(c.Rules, report.Subject(c.Job), c.terms)
	if finding.Excused() && report.Repeats > 0 {
		finding.Suppression.Excused = false
		finding.Suppression.Problem = "the run has too many conflicts for each to be checked against it"
		finding.Suppression.Remedy = overflowRemedy
	}
	return finding
}

// accessFrames yields the frames of each access, and of where its thread or memory was created.
func accessFrames(c parsers.Conflict) iter.Seq[parsers.Frame] {
	var frames []parsers.Frame
	for _, access := range c.Accesses {
		frames = append(append(frames, access.Stack...), access.Creation...)
	}
	if c.Location != nil {
		frames = append(frames, c.Location.Stack...)
	}
	return slices.Values(frames)
}

const overflowRemedy = "Split the job into smaller ones, or " + nativeRuleRemedy + "."

func (c *judge) checkFindings() {
	for _, finding := range c.verdict.Findings {
		if !finding.Excused() {
			message, remedy := finding.explain()
			c.add(CodeFinding, message, remedy)
		}
	}
	overflow := 0
	for _, log := range c.Logs {
		overflow += log.Overflow
	}
	if overflow > 0 {
		c.add(CodeFinding, plural.Count(overflow, "more conflict")+" past the limit of those that are kept, which no rule can excuse", overflowRemedy)
	}
}

func (f Finding) explain() (message, remedy string) {
	if f.Conflict.Unreported {
		return "a race was detected" + in(cmp.Or(f.Conflict.Test, f.Conflict.Package)) + ", but its report is not in the log",
			"Keep the detector's standard error and its log_path files, and run again. A race without a report cannot be suppressed."
	}
	message = KindName(f.Conflict.Kind)
	switch {
	case f.Conflict.Detector.Info().TestFailure:
		message = joinKnown(" ", message, f.Conflict.Test, prefixed("at ", f.Place)) + prefixed(": ", f.Conflict.Message)
	case f.Place != "":
		message += " at " + f.Place
	default:
		message += in(f.Conflict.Test)
	}
	message += prefixed(": ", string(AccountOf(f.Conflict).Headline))
	remedy = "Fix it, or suppress it with an owner, a reason, a removal condition and an expiry."
	if !suppressions.CanExcuse(f.Conflict) {
		remedy = "Keep the detector's whole output in the log, and run again. A report that does not say where it happened cannot be suppressed."
	}
	if f.EarlierRun != "" {
		message += ", reported for this commit by " + f.EarlierRun
		remedy = "A clean rerun does not undo a report. " + remedy
	}
	if s := f.Suppression; s != nil {
		message += "; the rule " + s.Rule.Name() + " does not excuse it: " + s.Problem
		remedy = s.Remedy
	}
	return message, remedy
}

func in(name string) string {
	if name == "" {
		return ""
	}
	return " in " + name
}
