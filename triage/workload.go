package triage

// Workload says what a job exercises, and so what a clean run is worth.
type Workload struct {
	Name           string   `json:"name"`
	SharedResource string   `json:"shared_resource,omitempty"`
	Operations     []string `json:"operations,omitempty"`
	Concurrency    int      `json:"concurrency,omitempty"`
	Cancellation   string   `json:"cancellation,omitempty"`
	Iterations     int      `json:"iterations,omitempty"`
	Bounds         Bounds   `json:"bounds,omitzero"`
	// Stress makes each test an invariant, and lets the job pass with no detector.
	Stress bool `json:"stress,omitempty"`
}

// Bounds are limits on Loom's exploration. A nil limit is not set.
type Bounds struct {
	Preemptions  *int `json:"preemptions,omitempty"`
	Branches     *int `json:"branches,omitempty"`
	Permutations *int `json:"permutations,omitempty"`
	Seconds      *int `json:"seconds,omitempty"`
}
