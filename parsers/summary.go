package parsers

// Summary is what a log says besides its conflicts.
type Summary struct {
	// Problems are the reasons why the log cannot count as a finished, instrumented run.
	Problems []Problem `json:"problems"`
	Tests    Tests     `json:"tests"`
	// SuppressionHits are the counts that print_suppressions=1 prints, summed for each rule.
	SuppressionHits []SuppressionHit `json:"suppression_hits,omitempty"`
}

// ProblemKind is the class of a Problem.
type ProblemKind string

// The kinds of problem.
const (
	BuildFailed           ProblemKind = "build-failed"
	InstrumentationFailed ProblemKind = "instrumentation-failed"
	Timeout               ProblemKind = "timeout"
	Crashed               ProblemKind = "crashed"
	ModelBound            ProblemKind = "model-bound"
)

// Problem is a sign that a run did not build, start or finish.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Message is the log line that shows it.
	Message string `json:"message"`
	Line    int    `json:"line"`
	// After names the test whose Loom conflict led to the crash, by a second panic as the first unwound.
	After string `json:"after,omitempty"`
}

// Tests is what go test, cargo test, nextest, GoogleTest, ctest or a JUnit file said of its tests.
// The counts are lower bounds: go test without -v names no passing test, and a package that is
// "ok" then counts as one.
type Tests struct {
	Passed  int `json:"passed"`
	Skipped int `json:"skipped"`
	// Failed lists each failed test once, also when a retry passed.
	Failed []FailedTest `json:"failed,omitempty"`
	// Cached counts Go packages whose result came from the test cache. They add nothing to Passed.
	Cached int `json:"cached,omitempty"`
	// Empty counts test binaries that said they had no test to run.
	Empty int `json:"empty,omitempty"`
	// Held names the tests that the log of a stress test shows to have passed.
	Held []string `json:"held,omitempty"`
}

// FailedTest is a named test that failed.
type FailedTest struct {
	Package string `json:"package,omitempty"`
	Name    string `json:"name"`
	// Explained is true when a report, a timeout, a model's bound or a failed subtest accounts
	// for the failure. Go prints t.Log and t.Error alike, so such a test may have failed by itself too.
	Explained bool `json:"explained,omitempty"`
}

// SuppressionHit counts the reports that the detector itself hid under one rule.
type SuppressionHit struct {
	// Rule is TYPE:PATTERN.
	Rule  string `json:"rule"`
	Count int    `json:"count"`
}
