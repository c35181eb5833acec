package accounts

import "github.com/racedesk/racedesk/internal/store"

// submissionLifetime is as long as the session that sent a form can last. Each sign-in clears the older ones away.
const submissionLifetime = AdminSessionLifetime

// BeginSubmission notes that a form is about to act. For one that is known, it returns where that led, if it got so far.
func (s Service) BeginSubmission(digest []byte) (location string, known bool, err error) {
	err = s.Store.Update(func(tx *store.Tx) error {
		earlier, found, err := tx.Submission(digest)
		if location, known = earlier.Location, found; found || err != nil {
			return err
		}
		return tx.SaveSubmission(digest, store.Submission{ExpiresAt: s.Now().Add(submissionLifetime)})
	})
	return location, known, err
}

// EndSubmission notes where a form led. With no location it did nothing, and is forgotten. The form has been
// answered by now, so a failure is only logged.
func (s Service) EndSubmission(digest []byte, location string) {
	err := s.Store.Update(func(tx *store.Tx) error {
		if location == "" {
			return tx.DeleteSubmission(digest)
		}
		return tx.SaveSubmission(digest, store.Submission{Location: location, ExpiresAt: s.Now().Add(submissionLifetime)})
	})
	if err != nil {
		s.Log.Error("cannot store how a form was answered", "error", err)
	}
}
