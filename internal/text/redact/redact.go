// Package redact removes credentials and personal names from logs and records.
//
// It changes no line count, keeps JSON and XML well formed, and leaves its own output as it is.
package redact

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	placeholder = "[REDACTED]"
	// AnyUser replaces the name in a home path, which must still read as a path.
	AnyUser = "user"
)

// Kind is a class of text that is redacted.
type Kind string

// The kinds of redacted text, worded to follow "the log holds".
const (
	Token        Kind = "a token"
	Password     Kind = "a password"
	PrivateKey   Kind = "a private key"
	Email        Kind = "an email address"
	HomeName     Kind = "a user name in a home path"
	KnownSecret  Kind = "the value of a secret variable"
	ProjectMatch Kind = "text that a project pattern matches"
	Literal      Kind = "a value beside a name such as password or token"
)

// IsCredential reports whether a log that holds this kind of text cannot count as redacted. A user
// name opens no door, a runner cannot know the patterns that only a server has, and a value that
// merely stands near a telling name is as often a test's dummy.
func (k Kind) IsCredential() bool { return k != HomeName && k != ProjectMatch && k != Literal }

// span is a range of bytes to replace.
type span struct {
	start, end int
	kind       Kind
}

// Redactor is safe for concurrent use. A nil Redactor applies the built-in rules alone.
type Redactor struct {
	patterns []pattern
	secrets  []secret
}

// New adds a project's regular expressions and known secret values to the built-in rules.
func New(patterns, secrets []string) (*Redactor, error) {
	r := &Redactor{secrets: spellings(secrets)}
	for _, source := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		compiled, err := patternFor(source)
		if err != nil {
			return nil, fmt.Errorf("redaction pattern %q: %w", source, err)
		}
		r.patterns = append(r.patterns, compiled)
	}
	return r, nil
}

// Writer redacts UTF-8 text on its way to w. Close writes what is held back, and leaves w open.
func (r *Redactor) Writer(w io.Writer) *Writer {
	if r == nil {
		r = &Redactor{}
	}
	return &Writer{out: w, finder: finder{Redactor: r}}
}

// String redacts a text.
func (r *Redactor) String(text string) string {
	var out strings.Builder
	w := r.Writer(&out)
	_, _ = w.Write([]byte(text)) // A strings.Builder does not fail.
	_ = w.Close()
	return out.String()
}

// Stored applies the built-in rules to text that may have been kept when they were narrower.
func Stored(text string) string { return (*Redactor)(nil).String(text) }
