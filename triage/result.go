package triage

import (
	"fmt"
	"slices"
)

// Result is the outcome of a run.
type Result string

// The results. Whatever is unknown is Incomplete.
const (
	Passed     Result = "passed"
	Failed     Result = "failed"
	Incomplete Result = "incomplete"
)

// Code names why a run did not pass.
type Code string

// The reason codes. The first two make a run Failed, the others Incomplete.
const (
	CodeFinding              Code = "finding"
	CodeTestFailed           Code = "test-failed"
	CodeNoRecord             Code = "no-record"
	CodeNotInstrumented      Code = "not-instrumented"
	CodeBuildFailed          Code = "build-failed"
	CodeTimeout              Code = "timeout"
	CodeCrashed              Code = "crashed"
	CodeNothingRan           Code = "nothing-ran"
	CodeMarkerMissing        Code = "marker-missing"
	CodeModelBound           Code = "model-bound"
	CodeUnexplainedExclusion Code = "unexplained-exclusion"
	CodeArtifactMissing      Code = "artifact-missing"
	CodeRecordMismatch       Code = "record-mismatch"
	CodeNotRedacted          Code = "not-redacted"
	CodeChangeNotReached     Code = "change-not-reached"
	CodeJobMissing           Code = "job-missing"
	CodePlanNotApplied       Code = "plan-not-applied"
)

// Reason is one cause of a result other than Passed.
type Reason struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Remedy says what to do next.
	Remedy string `json:"remedy,omitempty"`
}

// ResultOf gives the result that a list of reasons amounts to.
func ResultOf(reasons []Reason) Result {
	switch {
	case hasCode(reasons, CodeFinding, CodeTestFailed):
		return Failed
	case len(reasons) > 0:
		return Incomplete
	default:
		return Passed
	}
}

// codeOrder puts a cause before what follows from it.
var codeOrder = []Code{
	CodeFinding, CodeTestFailed, CodeNoRecord, CodeArtifactMissing, CodeBuildFailed, CodeTimeout, CodeCrashed,
	CodeNotInstrumented, CodeNothingRan, CodeMarkerMissing, CodeModelBound, CodeUnexplainedExclusion,
	CodeRecordMismatch, CodeNotRedacted, CodeChangeNotReached, CodePlanNotApplied, CodeJobMissing,
}

// maxReasonsOfCode keeps a run with thousands of failures small enough to store and to read.
const maxReasonsOfCode = 50

// arrange orders reasons by code, drops repeats, and counts those past the limit in one last reason.
func arrange(reasons []Reason) []Reason {
	arranged := []Reason{}
	for _, code := range codeOrder {
		seen := map[Reason]bool{}
		for _, reason := range reasons {
			if reason.Code != code || seen[reason] {
				continue
			}
			if seen[reason] = true; len(seen) <= maxReasonsOfCode {
				arranged = append(arranged, reason)
			}
		}
		if more := len(seen) - maxReasonsOfCode; more > 0 {
			arranged = append(arranged, Reason{code, fmt.Sprintf("%d more of this kind", more), "Deal with those above, and run again."})
		}
	}
	return slices.Clip(arranged)
}
