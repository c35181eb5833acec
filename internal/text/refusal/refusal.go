// Package refusal is the error for a request that is turned down. Its message is meant for whoever
// asked, unlike that of any other error. The server maps each Kind to an HTTP status.
package refusal

import (
	"errors"
	"fmt"
	"strings"
)

// Kind says why a request is turned down.
type Kind int

// The kinds. Invalid input was understood and breaks a rule, and Malformed input could not be read.
const (
	Invalid Kind = iota
	Malformed
	Unauthenticated
	Forbidden
	NotFound
	Gone
	WrongMethod
	Conflict
	TooLarge
	Timeout
	Unavailable
	DiskFull
	UpstreamFailed
	Internal
)

// Error is a refusal.
type Error struct {
	Kind    Kind   `json:"-"`
	Message string `json:"message"`
	// Missing names the fields that are needed.
	Missing []string `json:"missing,omitempty"`
	// Narrowest are patterns to use in place of one that is too broad.
	Narrowest []string `json:"narrowest,omitempty"`
	TooBroad  bool     `json:"too_broad,omitempty"`
}

func (e *Error) Error() string {
	if len(e.Narrowest) == 0 {
		return e.Message
	}
	return e.Message + ". The narrowest that would do: " + strings.Join(e.Narrowest, "  ")
}

// Errorf makes a refusal of that kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// From returns the refusal that err is or wraps, and nil for any other error.
func From(err error) *Error {
	refused, _ := errors.AsType[*Error](err)
	return refused
}

// Is reports whether err is or wraps a refusal of that kind.
func Is(err error, kind Kind) bool {
	refused := From(err)
	return refused != nil && refused.Kind == kind
}
