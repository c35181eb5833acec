package accounts

import (
	"errors"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

const (
	maxTokenName = 100
	// lastUseStep keeps a busy token from costing a write to disk for each request.
	lastUseStep = time.Minute
)

// NewToken is a token at the one moment when its secret is known.
type NewToken struct {
	store.Token
	Secret string `json:"token"`
}

// AddToken makes a CI token, and its project if that is new.
func (s Service) AddToken(projectName, name string) (NewToken, error) {
	if name = strings.TrimSpace(name); name == "" || len(name) > maxTokenName {
		return NewToken{}, refusal.Invalid.Errorf("a token needs a name of 1 to %d bytes that says what it is for", maxTokenName)
	}
	return store.Write(s.Store, func(tx *store.Tx) (NewToken, error) {
		token := NewToken{Secret: NewSecret("rdp_")}
		project, err := tx.EnsureProject(projectName, s.Now())
		if err == nil {
			token.Token, err = tx.AddToken(project, name, token.Secret, s.Now())
		}
		return token, err
	})
}

// RevokeToken ends a CI token.
func (s Service) RevokeToken(project triage.Project, id triage.ID) error {
	return s.Store.Update(func(tx *store.Tx) error { return tx.RevokeToken(project, id) })
}

// UseToken returns the CI token with that secret, and notes its use.
func (s Service) UseToken(secret string) (store.Token, error) {
	token, err := store.Read(s.Store, func(tx *store.Tx) (store.Token, error) { return tx.Token(secret) })
	if errors.Is(err, store.ErrNotFound) {
		return token, refusal.Unauthenticated.Errorf("the token is not one of this server's, or it was revoked")
	}
	if now := s.Now(); err == nil && now.Sub(token.LastUsedAt) >= lastUseStep {
		// A full disk must not stop reads.
		if err := s.Store.Update(func(tx *store.Tx) error { return tx.TouchToken(secret, now) }); err != nil {
			s.Log.Warn("cannot note the use of a token", "token", token.ID, "error", err)
		}
	}
	return token, err
}
