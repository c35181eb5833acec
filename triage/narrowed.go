package triage

import "slices"

// Narrowed is the job's command, cut down to the tests that show one finding.
type Narrowed struct {
	Fingerprint string   `json:"fingerprint"`
	Command     []string `json:"command"`
	// Env selects the tests where the command is a script, which has no flag for that.
	Env map[string]string `json:"env,omitempty"`
}

// NarrowedFor returns the narrowest command that is known for a finding. The record may be nil.
func (r *Record) NarrowedFor(fingerprint string) (Narrowed, bool) {
	if r == nil {
		return Narrowed{}, false
	}
	at := slices.IndexFunc(r.Narrowed, func(n Narrowed) bool { return n.Fingerprint == fingerprint && len(n.Command) > 0 })
	if at < 0 {
		return Narrowed{}, false
	}
	return r.Narrowed[at], true
}
