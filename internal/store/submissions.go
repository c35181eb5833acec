package store

import "time"

var submissions = newTable[Submission]("submissions") // digest

// Submission is a form that a browser has sent.
type Submission struct {
	// Location is where it led, and is empty until it has been answered.
	Location  string    `json:"location,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Submission returns the submission with that digest, if there is one.
func (tx *Tx) Submission(digest []byte) (Submission, bool, error) {
	return submissions.find(tx, digest)
}

// SaveSubmission stores or replaces a submission.
func (tx *Tx) SaveSubmission(digest []byte, submission Submission) error {
	return submissions.put(tx, digest, submission)
}

// DeleteSubmission forgets a submission.
func (tx *Tx) DeleteSubmission(digest []byte) error { return submissions.in(tx).Delete(digest) }

// DropSubmissions forgets the submissions that have expired.
func (tx *Tx) DropSubmissions(now time.Time) error {
	return submissions.drop(tx, func(s Submission) bool { return !now.Before(s.ExpiresAt) })
}
