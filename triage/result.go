package triage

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
)

// Reason is one cause of a result other than Passed.
type Reason struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Remedy says what to do next.
	Remedy string `json:"remedy,omitempty"`
}
