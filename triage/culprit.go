package triage

import (
	"errors"
	"time"
)

// NamedCommit is a commit, as people know it.
type NamedCommit struct {
	Commit  string `json:"commit"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Culprit is the outcome of a search for the commit that brought a race.
type Culprit struct {
	// NamedCommit is empty unless one commit has NamingConfidence, and Problem then says why.
	NamedCommit
	Problem string `json:"problem,omitempty"`
	// ExposedBy is the commit whose tests first showed the race, in code that was there before. All else is then of the search with those tests.
	ExposedBy *NamedCommit `json:"exposed_by,omitempty"`
	// Suspects is the range that could not be narrowed, oldest first. Confidence is its chance, or the commit's.
	Suspects   []Suspect `json:"suspects,omitempty"`
	Confidence float64   `json:"confidence"`
	// Runs counts the test processes once there was a plan, and SearchRuns those that it took to find it.
	Runs       int `json:"runs"`
	SearchRuns int `json:"search_runs"`

	Title       string `json:"title"`
	Fingerprint string `json:"fingerprint"`
	// Project is that of the remote origin.
	Project string `json:"-"`
	// Untested is true if the commit before has the racing code, and no test there reaches it.
	Untested bool `json:"untested_before,omitempty"`
}

// Suspect is a commit that may have brought a race.
type Suspect struct {
	NamedCommit
	// Skipped says why it could not be tested.
	Skipped string `json:"skipped,omitempty"`
}

// Introduction says which commit brought a cluster's race, as a bisection found.
type Introduction struct {
	NamedCommit
	Confidence float64   `json:"confidence"`
	By         string    `json:"by,omitempty"`
	At         time.Time `json:"at,omitzero"`
}

// Check says what is wrong with one that was sent.
func (i Introduction) Check() error {
	switch {
	case !IsCommitHash(i.Commit):
		return errors.New("commit must be a commit's hash")
	case i.Confidence < NamingConfidence || i.Confidence > 1:
		return errors.New("confidence must be from 0.95 to 1")
	}
	return nil
}
