// Package accounts keeps who may use a server: sessions, CI tokens, and the members of each project.
package accounts

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

const (
	linkLifetime = 24 * time.Hour
	// AdminSessionLifetime is how long a sign-in link keeps a browser signed in.
	AdminSessionLifetime = 30 * 24 * time.Hour
	// PersonSessionLifetime bounds how long someone whom the provider has shut out stays signed in.
	PersonSessionLifetime = 7 * 24 * time.Hour
)

// Service changes the accounts of one store.
type Service struct {
	Store *store.Store
	Now   func() time.Time
	Log   *slog.Logger
}

// NewSecret has a prefix, so that people and secret scanners can tell what it is.
func NewSecret(prefix string) string { return prefix + strings.ToLower(rand.Text() + rand.Text())[:40] }

// NewLink returns a code that signs a browser in as the admin: once, unless it is reusable.
func (s Service) NewLink(reusable bool) (string, error) {
	code, now := NewSecret("rdl_"), s.Now()
	link := store.Session{Link: true, Reusable: reusable, ExpiresAt: now.Add(linkLifetime)}
	return code, s.Store.Update(func(tx *store.Tx) error { return tx.AddSession(code, link, now) })
}

// Session is what a browser gets for signing in.
type Session struct {
	Secret   string
	Lifetime time.Duration
}

// SignInWithLink starts an admin's session in place of previous, which may be empty.
// A code that was used or has expired gives store.ErrNotFound.
func (s Service) SignInWithLink(code, previous string) (Session, error) {
	return store.Write(s.Store, func(tx *store.Tx) (Session, error) {
		link, err := tx.Session(code, s.Now())
		switch {
		case err != nil:
		case !link.Link:
			err = store.ErrNotFound
		case !link.Reusable:
			err = tx.EndSession(code)
		}
		if err != nil {
			return Session{}, err
		}
		return s.start(tx, 0, AdminSessionLifetime, previous)
	})
}

// SignIn starts a session for someone whom a provider vouched for, and gives them the roles they were invited to.
func (s Service) SignIn(person store.Person, previous string) (Session, error) {
	return store.Write(s.Store, func(tx *store.Tx) (Session, error) {
		saved, err := tx.SavePerson(person)
		if err == nil {
			err = s.acceptInvitations(tx, saved)
		}
		if err != nil {
			return Session{}, err
		}
		return s.start(tx, saved.ID, PersonSessionLifetime, previous)
	})
}

func (s Service) start(tx *store.Tx, person triage.ID, lifetime time.Duration, previous string) (Session, error) {
	secret, now := NewSecret("rds_"), s.Now()
	return Session{secret, lifetime}, errors.Join(tx.EndSession(previous), tx.DropSubmissions(now),
		tx.AddSession(secret, store.Session{Person: person, ExpiresAt: now.Add(lifetime)}, now))
}

// SignOut ends a session.
func (s Service) SignOut(secret string) error {
	return s.Store.Update(func(tx *store.Tx) error { return tx.EndSession(secret) })
}
