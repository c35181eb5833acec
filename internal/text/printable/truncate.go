package printable

import "strings"

// Truncate keeps at most size bytes of a text, cut between two characters, and adds "…" if it cut any.
func Truncate(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
