package triage

import "slices"

// Trust says how far a run's evidence may be believed. Only a run of the project's Own sets a
// baseline or a policy.
type Trust string

// The kinds of trust, from most to least.
const (
	// Own is a run of code that someone who can push to the repository put there.
	Own Trust = ""
	// Queued is a run in a merge queue, of a commit that may never land.
	Queued Trust = "queued"
	// Relayed is a run of an event that carries the default branch's name, whatever code it ran.
	Relayed Trust = "relayed"
	// Fork is a run of code that anybody may have written.
	Fork Trust = "fork"
)

var trustOrder = []Trust{Own, Queued, Relayed, Fork}

// TrustOf gives the trust of a run that a GitHub Actions event started.
func TrustOf(event string, fork bool) Trust {
	switch {
	case fork:
		return Fork
	case event == "merge_group":
		return Queued
	case slices.Contains([]string{"push", "schedule", "workflow_dispatch", "pull_request"}, event):
		return Own
	default:
		return Relayed
	}
}

// Known reports whether the trust is one of the kinds above.
func (t Trust) Known() bool { return slices.Contains(trustOrder, t) }

// Untrusted reports whether an outsider may have written the evidence. It then speaks for its own
// commit alone, and changes no cluster's state, no policy and no suppression.
func (t Trust) Untrusted() bool { return t != Own && t != Queued }

// Min returns the lower of two trusts. One that is not known counts as Fork.
func (t Trust) Min(other Trust) Trust {
	if !t.Known() || !other.Known() {
		return Fork
	}
	return trustOrder[max(slices.Index(trustOrder, t), slices.Index(trustOrder, other))]
}
