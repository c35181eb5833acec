package triage

import "iter"

// DefaultWorkload is that of a job that has none of its own.
const DefaultWorkload = "default"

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

// All yields the limits that are set, by their keys in .racedesk.yaml.
func (b Bounds) All() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		keys := []string{"preemptions", "branches", "permutations", "seconds"}
		for i, limit := range []*int{b.Preemptions, b.Branches, b.Permutations, b.Seconds} {
			if limit != nil && !yield(keys[i], *limit) {
				return
			}
		}
	}
}

// Admitting lowers the limits, or sets them, as far as it takes to admit a run that needs those.
func (b Bounds) Admitting(needed Bounds) Bounds {
	lower := func(declared, needed *int) *int {
		if declared == nil || needed != nil && *needed < *declared {
			return needed
		}
		return declared
	}
	return Bounds{
		lower(b.Preemptions, needed.Preemptions), lower(b.Branches, needed.Branches),
		lower(b.Permutations, needed.Permutations), lower(b.Seconds, needed.Seconds),
	}
}

// ReliedOn reports whether a further bound could loosen what someone has chosen, or what other jobs inherit.
func (w Workload) ReliedOn() bool { return w.Name == DefaultWorkload || w.Bounds != Bounds{} }
