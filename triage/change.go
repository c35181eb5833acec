package triage

// ChangeMap says which changed lines ran under the detector.
type ChangeMap struct {
	// Missing says why no map could be made, and what to do. It makes the run incomplete.
	Missing string        `json:"missing,omitempty"`
	Files   []ChangedFile `json:"files,omitempty"`
	// Gaps are changed lines and functions that touch concurrency and never ran.
	Gaps []Gap `json:"gaps,omitempty"`
}

// ChangedFile holds the changed lines of one file that carry code.
type ChangedFile struct {
	Path   string `json:"path"`
	Ran    []int  `json:"ran,omitempty"`
	NotRan []int  `json:"not_ran,omitempty"`
}

// GapRemedy is the way past a gap that has no waiver.
const GapRemedy = "Add a test that reaches it, or waive it: " + InitCommand + " asks for a reason, and puts it under waivers in .racedesk.yaml."

// Gap is changed concurrent code that the workload did not reach.
type Gap struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Function string `json:"function,omitempty"`
	// Touches says what makes the code concurrent, such as "a channel send".
	Touches string `json:"touches"`
	// Waiver is the reason given in .racedesk.yaml. A gap without one blocks.
	Waiver string `json:"waiver,omitempty"`
	// WaiverAdded is true when the change itself brings the waiver.
	WaiverAdded bool `json:"waiver_added,omitempty"`
}
