package owners

import (
	"slices"
	"strings"
)

// WithoutAddresses gives the rules of a CODEOWNERS file without comments and email addresses, which
// racedesk does not store. A rule that named only addresses stays, and names nobody.
func WithoutAddresses(text []byte) string {
	var kept strings.Builder
	for fields := range ruleLines(text) {
		handles := slices.DeleteFunc(fields[1:], func(owner string) bool { return owner[0] != '@' })
		kept.WriteString(strings.Join(fields[:1+len(handles)], " ") + "\n")
	}
	return kept.String()
}
