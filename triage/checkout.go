// Package triage holds racedesk's decisions: fingerprints, clusters and the verdict.
// It does no I/O, and the clock is passed in.
package triage

// Checkout says where a project's own code was when a log was made.
type Checkout struct {
	// Root is the repository root as the log spells it, and so after redaction.
	Root string `json:"root,omitempty"`
	// Workdir is the folder below Root that relative paths in the log start from.
	Workdir string `json:"workdir,omitempty"`
	// Modules maps a Go module path to its folder below Root, for builds with -trimpath.
	Modules map[string]string `json:"modules,omitempty"`
	// Name is the repository's name, from which Root is guessed for a log with no record.
	Name string `json:"-"`
}
