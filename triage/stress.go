package triage

import (
	"slices"

	"github.com/racedesk/racedesk/parsers"
)

// IsStress reports whether the record is of a workload that is declared a stress test.
func (r *Record) IsStress() bool { return r != nil && r.Workload != nil && r.Workload.Stress }

// WithoutDetector reports whether the record is of a stress test that no race detector watched.
func (r *Record) WithoutDetector() bool {
	return r.IsStress() && r.Detector == string(parsers.Stress)
}

// checkDetectorless stands in for the check of instrumentation, which a stress test can do without.
func (c *judge) checkDetectorless() {
	if c.Record.DetectorRequired && !c.Record.Instrumentation.Proven() {
		c.add(CodeNotInstrumented, "the base branch requires this job as a detector job, so a change cannot make it a stress test with no detector",
			"Keep the detector in this job, and give the stress test a job of its own. "+
				"A required job is a stress test once the base branch declares one of the same name.")
	}
}

// brokeInvariant reports whether a finding accounts for the failure of a top-level Go test.
func (c *judge) brokeInvariant(pkg, test string) bool {
	return slices.ContainsFunc(c.verdict.Findings, func(f Finding) bool {
		return f.Conflict.Detector.Info().TestFailure && f.Conflict.Package == pkg && topLevelTest(f.Conflict.Test) == test
	})
}

// blockedOnlyByInvariants reports whether every finding that fails the run is a stress test's.
func (v Verdict) blockedOnlyByInvariants() bool {
	return len(v.Findings) > 0 && !slices.ContainsFunc(v.Findings, func(f Finding) bool {
		return !f.Excused() && !f.Conflict.Detector.Info().TestFailure
	})
}
