package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/parsers"
)

func (p *Proof) refuse(code, format string, args ...any) {
	if refusal := (Objection{code, fmt.Sprintf(format, args...)}); !slices.Contains(p.Refusals, refusal) {
		p.Refusals = append(p.Refusals, refusal)
	}
}

func (p *Proof) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// checkRecord holds a side's record and log against what the proof says of that side.
func (p *Proof) checkRecord(side ProofSide, verdict Verdict) {
	if verdict.Record == nil {
		return
	}
	// What the log shows of a finding replaces what the proof says of it.
	p.Findings = slices.Clone(p.Findings)
	for i, f := range p.Findings {
		if at := slices.IndexFunc(verdict.Findings, func(seen Finding) bool { return seen.Fingerprint == f.Fingerprint }); at >= 0 && side.Record == p.Before.Record {
			p.Findings[i] = p.describe(verdict.Findings[at], verdict.Checkout)
			p.Findings[i].Hunted, p.Findings[i].Experiments = f.Hunted, f.Experiments
		}
	}
	own := p.Note(verdict)
	listed := slices.ContainsFunc(side.Trials, func(trial ProofRun) bool {
		return trial.Result == own.Result && slices.Equal(trial.Fingerprints, own.Fingerprints)
	})
	switch {
	case verdict.Record.Commit != side.Commit:
		p.refuse("record-mismatch", "The record for %.12s is of commit %.12s.", side.Commit, verdict.Record.Commit)
	case hasCode(verdict.Reasons, CodeRecordMismatch, CodeArtifactMissing):
		p.refuse("record-mismatch", "The record of %.12s does not fit its log.", side.Commit)
	case !listed:
		p.refuse("record-mismatch", "The log of %.12s shows a run that is not among those of the proof.", side.Commit)
	}
}

// Objection gives the refusal that the change earns whatever its runs show, if any.
func (c ProofChange) Objection() (Objection, bool) {
	switch {
	case c.Code == 0 && len(c.Sleeps) > 0:
		return Objection{"only-sleeps", "The change only adds sleeps (" + FirstFew(c.Sleeps) + "). A sleep makes a bad schedule rarer " +
			"and does not rule it out: order the two sides with a lock, a channel or a join."}, true
	case c.Code+c.Tests == 0:
		return Objection{"unchanged", "The code is unchanged between the two commits, so nothing can have been fixed."}, true
	}
	return Objection{}, false
}

func (p *Proof) checkChange() {
	if p.Before.Commit == p.After.Commit {
		p.Change = ProofChange{}
	}
	if flaw, found := p.Change.Objection(); found {
		p.Refusals = append(p.Refusals, flaw)
		return
	}
	for _, f := range p.Findings {
		inFile := func(name string) bool { return strings.HasPrefix(f.Place, name+":") }
		switch {
		case !f.Targeted:
		case f.Kind == parsers.ModelAssertion && slices.ContainsFunc(p.Change.FewerAssertions, inFile):
			p.refuse("weaker-tests", "The assertion at %s failed, and the change takes one out of that file. A test that no longer looks is not a fix.", f.Place)
		case p.Change.Code == 0 && !f.InTests && !f.EarlyRead && (!p.Change.OnlyBuild() || !f.CanBePaused()):
			p.refuseOnlyTests(f)
		}
	}
}

func (p *Proof) refuseOnlyTests(f ProofFinding) {
	if p.Change.OnlyBuild() {
		p.refuse("only-tests", "The change touches only how the tests are built or run (%s), and two threads were not seen to still run the code of %q at once, under a new lock or atomic operation. "+
			"A test that no longer looks is not a fix.", FirstFew(p.Change.BuildFiles), f.Title)
		return
	}
	p.refuse("only-tests", "The change touches only tests, and the defect is in the code that they test (%s). "+
		"A test that no longer looks is not a fix.", f.Title)
}

func (p *Proof) checkBefore(before Verdict) {
	own := p.Note(before)
	if slices.ContainsFunc(p.Findings, func(f ProofFinding) bool { return f.Targeted && slices.Contains(own.Fingerprints, f.Fingerprint) }) {
		return
	}
	var titles []string
	for _, finding := range p.Findings {
		if finding.Before > 0 || finding.Hunted {
			titles = append(titles, fmt.Sprintf("%s (%s)", finding.Title, finding.Fingerprint))
		}
	}
	switch {
	case p.Before.Failures > 0:
		p.refuse("record-mismatch", "The log of the earlier commit does not show the targeted failure.")
	case hasCode(before.Reasons, CodeBuildFailed):
		p.refuse("other-failure", "The earlier commit does not build, and a build error does not count: %s. "+
			"The test must use only what that commit has.", before.cause(CodeBuildFailed))
	case len(titles) > 0:
		p.refuse("other-failure", "Before the change no run reported %q, and another failure does not count. The runs reported: %s.",
			p.Target, FirstFew(titles))
	case hasCode(before.Reasons, CodeTestFailed, CodeTimeout) && !before.Record.IsStress():
		p.refuse("other-failure", "Before the change no run reported a conflict, and another failure does not count: %s. If the test "+
			"checks an invariant, declare a workload with stress: true in .racedesk.yaml and name it with --workload.", before.cause())
	case hasCode(before.Reasons, CodeNothingRan) && len(p.With) == 0:
		p.refuse("never-failed", "The test never failed before the change: %s. If the test is new, carry it back with --with PATH.", before.cause())
	case before.Result != Passed:
		p.refuse("other-failure", "Before the change no run reported a conflict, and another failure does not count: %s.", before.cause())
	default:
		p.refuse("never-failed", "The test never failed in %s before the change, so its passing afterwards shows nothing. "+
			"Force the schedule with barriers, carry a new test back with --with PATH, or raise --runs and --budget.", plural.Count(p.Before.Runs, "run"))
	}
}

// cause gives the first reason with one of the codes, or else the first of all.
func (v Verdict) cause(codes ...Code) string {
	if len(v.Reasons) == 0 {
		return "its log was not kept"
	}
	return v.Reasons[max(0, slices.IndexFunc(v.Reasons, func(r Reason) bool { return slices.Contains(codes, r.Code) }))].Message
}

func (p *Proof) checkAfter(after Verdict) {
	refusals := len(p.Refusals)
	for _, f := range p.Findings {
		switch times := fmt.Sprintf("%d of %s", f.After, plural.Count(p.After.Runs, "run")); {
		case f.After == 0:
		case f.Before > 0 || f.Hunted:
			p.refuse("still-fails", "After the change, %s still report: %s.", times, f.Title)
		case f.Kind == parsers.Deadlock || f.Kind == parsers.LockOrderInversion || f.Kind == parsers.Hang:
			p.refuse("new-finding", "The change brings a new deadlock or hang, in %s: %s.", times, f.Title)
		default:
			p.refuse("new-finding", "The change brings a new finding, in %s: %s.", times, f.Title)
		}
	}
	p.checkFlaky()
	switch {
	case hasCode(after.Reasons, CodeTimeout):
		p.refuse("hang", "After the change a run hung, as a new deadlock would make it: %s. If it is only slow, raise the time limit.",
			after.cause(CodeTimeout))
	case len(p.Refusals) > refusals:
	case p.After.Failures == 0 && after.Result == Failed:
		// Only a run that passed shows that the same tests ran under the same detector.
		p.refuse("record-mismatch", "The log of the later commit is of a run that the counts leave out.")
	case p.After.Failures == 0:
	case after.Result == Failed:
		p.refuse("still-fails", "After the change no run reported a conflict, but %d of %s failed: %s. A repair that is half done can fail a test with no race. "+
			"A flaky test is set aside only if it also fails with no race before the change. If it fails by timing alone, mend it first.",
			p.After.Failures, plural.Count(p.After.Runs, "run"), after.cause())
	default:
		p.refuse("incomplete", "After the change, %d of %s lacked evidence: %s.", p.After.Failures, plural.Count(p.After.Runs, "run"), after.cause())
	}
}

// checkSameTests makes sure that what failed before ran, and passed, after.
func (p *Proof) checkSameTests(before, after Verdict) {
	refusals := len(p.Refusals)
	var skipped []string
	for _, exclusion := range added(before.Record.Exclusions, after.Record.Exclusions) {
		if exclusion.Kind == ExcludedBySkip {
			skipped = append(skipped, exclusion.Name)
		}
	}
	if len(skipped) > 0 {
		p.refuse("test-missing", "After the change a test is skipped, which is not a fix: %s.", FirstFew(skipped))
	}
	for _, f := range p.Findings {
		if f.Targeted && !slices.Contains(skipped, f.Test) && f.isMissingFrom(after.Record) {
			advice := ""
			if len(after.Record.TestsPassed) == 0 && after.Result == Passed {
				advice = " The log names no test that passed: give JCStress -v."
			}
			p.refuse("test-missing", "%s failed before the change, and was not seen to pass after it. "+
				"A test that is skipped, renamed or deleted is not a fix.%s", f.Test, advice)
		}
	}
	if was, is := before.Tests.Run, after.Tests.Run; is < was && len(p.Refusals) == refusals {
		p.refuse("test-missing", "Fewer tests ran after the change (%d) than before it (%d). A test that is skipped or deleted is not a fix. "+
			"If it has no part in this one, leave it out of the command.", is, was)
	}
}

// isMissingFrom is false where a run cannot name its tests as the finding does.
func (f ProofFinding) isMissingFrom(record *Record) bool {
	switch {
	case f.Test == "", strings.HasPrefix(f.Test, "Benchmark"):
		return false
	case f.Kind == parsers.Hang && record.IsStress() && f.Test == record.Workload.Name:
		return false
	case !f.Detector.Info().TestFailure && len(record.TestsPassed) == 0:
		return false
	case f.Detector == parsers.TSan && !strings.Contains(f.Test, "."):
		// ctest's name for a program, and not GoogleTest's for a case.
		return false
	}
	return !slices.ContainsFunc(record.TestsPassed, func(name string) bool { return name == f.Test || strings.HasSuffix(f.Test, " "+name) })
}

// checkSameDetector makes sure that the detector was shown no less after than before.
func (p *Proof) checkSameDetector(before, after Verdict) {
	was, is := before.Record, after.Record
	const noFix = "Hiding a defect from the detector is not a fix."
	for _, exclusion := range added(was.Exclusions, is.Exclusions) {
		if exclusion.Kind != ExcludedBySkip {
			p.refuse("excluded", "The change adds an exclusion (%s %s). %s", exclusion.Kind, exclusion.Name, noFix)
		}
	}
	for _, hit := range after.NativeHits {
		if !slices.ContainsFunc(before.NativeHits, func(old NativeHit) bool { return old.Pattern == hit.Pattern }) {
			p.refuse("excluded", "After the change the detector suppressed %s under %s. %s", plural.Count(hit.Count, "report"), hit.Pattern, noFix)
		}
	}
	if after.Result != Passed {
		return
	}
	if was.Instrumentation.Proven() && (!is.Instrumentation.Proven() || is.Detector != was.Detector) {
		p.refuse("excluded", "The runs before the change were watched by %s, and those after it were not. %s", was.Detector, noFix)
	}
	if was.Models != nil && is.Models != nil && was.Models.Bounds.String() != is.Models.Bounds.String() {
		p.refuse("excluded", "The change alters Loom's bounds (%s). %s", is.Models.Bounds, noFix)
	}
	if !slices.Equal(withoutRoot(was), withoutRoot(is)) {
		p.refuse("record-mismatch", "The two records are of different commands.")
	}
}

func withoutRoot(record *Record) []string {
	words := slices.Clone(record.Command)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], record.Checkout.Root, "")
	}
	return words
}

// added leaves paths out, so that moving a file adds nothing.
func added(before, after []Exclusion) []Exclusion {
	left := slices.Clone(before)
	return slices.DeleteFunc(slices.Clone(after), func(e Exclusion) bool {
		i := slices.IndexFunc(left, func(old Exclusion) bool { return old.Kind == e.Kind && old.Name == e.Name })
		if i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
		return i >= 0
	})
}

func (p *Proof) checkLuck() {
	// The findings are in order of their rates.
	first := slices.IndexFunc(p.Findings, func(f ProofFinding) bool { return f.Targeted })
	if first < 0 || p.After.Failures > 0 || p.Luck <= MaxLuck || slices.ContainsFunc(p.Findings, ProofFinding.Remains) {
		return
	}
	if f := p.Findings[first]; f.Before == 0 {
		p.refuse("luck", "Only a hunt showed %q, and no plan made it fire often enough for clean runs to mean anything. Raise --budget and --runs.", f.Title)
		return
	}
	p.RunsNeeded = RunsNeeded(p.Findings[first].Before, p.Before.Runs) * len(p.After.Trials) / max(p.After.Runs, 1)
	p.refuse("luck", "The clean runs may have been luck: the chance is %s, and must be %s or less. At the rate seen before the change, "+
		"it would take %d runs a side (--runs %d).", Percent(p.Luck), Percent(MaxLuck), p.RunsNeeded, p.RunsNeeded)
}

// FirstFew lists names, and counts those that would make the list long.
func FirstFew(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
