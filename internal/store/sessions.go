package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var sessions = newTable[Session]("sessions") // hash of the secret

// Session is a browser that is signed in, or a link that signs one in.
type Session struct {
	Link      bool      `json:"link,omitempty"`
	Reusable  bool      `json:"reusable,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
	// Person is 0 for the server's admin.
	Person triage.ID `json:"person,omitempty"`
}

// AddSession stores a session, and forgets those that have expired.
func (tx *Tx) AddSession(secret string, session Session, now time.Time) error {
	if err := sessions.drop(tx, func(s Session) bool { return !now.Before(s.ExpiresAt) }); err != nil {
		return err
	}
	return sessions.put(tx, secretKey(secret), session)
}

// Session returns the session with that secret, unless it has expired.
func (tx *Tx) Session(secret string, now time.Time) (Session, error) {
	session, err := sessions.get(tx, secretKey(secret), "the session")
	if err == nil && !now.Before(session.ExpiresAt) {
		return Session{}, fmt.Errorf("the session was %w", ErrNotFound)
	}
	return session, err
}

// EndSession forgets the session with that secret.
func (tx *Tx) EndSession(secret string) error { return sessions.in(tx).Delete(secretKey(secret)) }

// AdminTokenPath returns the file of a data folder that holds the admin token.
func AdminTokenPath(dir string) string { return filepath.Join(dir, "admin-token") }

// AdminToken returns the folder's admin token. If there is none, fresh becomes it and every
// session ends, so deleting the file locks out whoever held the old one.
func (s *Store) AdminToken(fresh string) (string, error) {
	path := AdminTokenPath(s.dir)
	data, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(data)); err == nil && token != "" {
		return token, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := s.Update(func(tx *Tx) error { return sessions.drop(tx, func(Session) bool { return true }) }); err != nil {
		return "", err
	}
	file, err := s.ScratchFile()
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(fresh + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return fresh, errors.Join(os.Rename(file.Name(), path), s.syncPath(s.dir))
}
