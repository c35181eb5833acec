package triage

// ExclusionKind is a way of keeping code or reports from the detector.
type ExclusionKind string

// The kinds of exclusion.
const (
	ExcludedByBuildTag    ExclusionKind = "build-tag"
	ExcludedByNorace      ExclusionKind = "norace"
	ExcludedByNoSanitize  ExclusionKind = "no-sanitize"
	ExcludedByIgnoreList  ExclusionKind = "ignore-list"
	ExcludedBySkip        ExclusionKind = "skipped-test"
	ExcludedByOption      ExclusionKind = "option"
	ExcludedBySuppression ExclusionKind = "native-suppression"
	// ExcludedChild is an instrumented child of a Go test whose reports could not be collected.
	ExcludedChild ExclusionKind = "child-process"
)

// Exclusion is something that the detector was told not to see.
type Exclusion struct {
	Kind ExclusionKind `json:"kind"`
	// Name is the file, function, test, option or rule.
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Concern says why it needs a reason, such as "this change adds it". Empty when it needs none.
	Concern string `json:"concern,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// ReasonAdded is true when the change itself brings the reason.
	ReasonAdded bool `json:"reason_added,omitempty"`
}

// Unexplained reports whether the exclusion blocks the run.
func (e Exclusion) Unexplained() bool { return e.Concern != "" && e.Reason == "" }
