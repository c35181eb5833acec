package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/racedesk/racedesk/triage"
)

var (
	tokens          = newTable[Token]("tokens")      // hash of the secret
	tokensByProject = newBucket("tokens-by-project") // project, token -> hash of the secret
)

// Token describes a project token. Its secret is not stored.
type Token struct {
	ID         triage.ID `json:"id"`
	Project    string    `json:"project"`
	Name       string    `json:"name"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
}

// secretKey needs no salt or stretching, because secrets are long and random.
func secretKey(secret string) key {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func tokenCounter(project triage.Project) key { return idKey(project.ID).text("tokens") }

// AddToken makes secret a token of the project.
func (tx *Tx) AddToken(project triage.Project, name, secret string, now time.Time) (Token, error) {
	id, err := tokens.nextID(tx)
	token := Token{ID: id, Project: project.Name, Name: name, CreatedAt: now}
	return token, errors.Join(err,
		tokens.put(tx, secretKey(secret), token),
		tokensByProject.in(tx).Put(idKey(project.ID).id(id), secretKey(secret)),
		tx.addCount(tokenCounter(project), 1))
}

// Token returns the token with that secret.
func (tx *Tx) Token(secret string) (Token, error) {
	return tokens.get(tx, secretKey(secret), "the token")
}

// TouchToken notes a use of the token with that secret.
func (tx *Tx) TouchToken(secret string, now time.Time) error {
	token, err := tx.Token(secret)
	if err != nil {
		return err
	}
	token.LastUsedAt = now
	return tokens.put(tx, secretKey(secret), token)
}

// Tokens lists a project's tokens, newest first.
func (tx *Tx) Tokens(project triage.Project, page Page) (List[Token], error) {
	return listing[Token]{
		index: tokensByProject, prefix: idKey(project.ID), total: tx.count(tokenCounter(project)),
		load: func(_, hash []byte) (Token, error) { return tokens.get(tx, hash, "a token") },
	}.page(tx, page)
}

// RevokeToken deletes a token of the project.
func (tx *Tx) RevokeToken(project triage.Project, id triage.ID) error {
	listed := idKey(project.ID).id(id)
	hash := tokensByProject.in(tx).Get(listed)
	if hash == nil {
		return fmt.Errorf("token %s of %s was %w", id, project.Name, ErrNotFound)
	}
	return errors.Join(
		tokens.in(tx).Delete(hash),
		tokensByProject.in(tx).Delete(listed),
		tx.addCount(tokenCounter(project), -1))
}
