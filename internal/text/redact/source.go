package redact

import "strings"

// Source redacts a file whole, since a cut can part a secret from what shows it to be one.
// It gives nothing if the lines would no longer have their numbers.
func (r *Redactor) Source(code string) string {
	if redacted := r.String(code); strings.Count(redacted, "\n") == strings.Count(code, "\n") {
		return redacted
	}
	return ""
}
