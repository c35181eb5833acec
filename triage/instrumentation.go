package triage

// Instrumentation is what the binaries that ran show about the detector in them.
type Instrumentation struct {
	Binaries []Binary `json:"binaries"`
	// UninstrumentedLibraries are shared libraries that the detector cannot see into. They do not block.
	UninstrumentedLibraries []string `json:"uninstrumented_libraries,omitempty"`
}

// Proven reports whether some binary was seen, and every one seen is instrumented.
func (i *Instrumentation) Proven() bool {
	if i == nil || len(i.Binaries) == 0 {
		return false
	}
	for _, binary := range i.Binaries {
		if !binary.Instrumented {
			return false
		}
	}
	return true
}

// Binary is one test executable that ran.
type Binary struct {
	Name         string `json:"name"`
	Detector     string `json:"detector"`
	Instrumented bool   `json:"instrumented"`
	// Evidence says what shows that it is instrumented, or what is wrong and how to mend it.
	Evidence string `json:"evidence"`
}

// Exploration says how far Loom got.
type Exploration string

// The outcomes of an exploration.
const (
	ExplorationCompleted Exploration = "completed"
	ExplorationStopped   Exploration = "stopped-at-bound"
	ExplorationUnknown   Exploration = "unknown"
)

// Models describes the Loom models of a run.
type Models struct {
	// Count is the number of models known to have run.
	Count      int `json:"count"`
	Iterations int `json:"iterations,omitempty"`
	// Bounds are those in force.
	Bounds      Bounds      `json:"bounds,omitzero"`
	Exploration Exploration `json:"exploration"`
	// Undeclared says, one entry each, which bounds cut exploration short or
	// hide its end without the workload declaring them. Any entry makes the run model-bound.
	Undeclared []string `json:"undeclared,omitempty"`
	// Needed are those of them that the workload can declare, at their lowest.
	Needed Bounds `json:"undeclared_bounds,omitzero"`
	// Invisible lists std::sync and std::thread types in modelled code, as "file:line: type".
	Invisible []string `json:"invisible,omitempty"`
	Replays   []Replay `json:"replays,omitempty"`
}

// Replay is a failing model that was run again alone.
type Replay struct {
	Test    string `json:"test"`
	Command string `json:"command"`
	// Log and Checkpoint are files in the run's folder.
	Log        string `json:"log,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
}
