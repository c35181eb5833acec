package owners

import (
	"slices"
	"strings"
)

// WithoutAddresses gives the rules of a CODEOWNERS file without comments and email addresses, which
// racedesk does not store. A rule that named only addresses stays, and names nobody.
func WithoutAddresses(text []byte) string {
	var kept strings.Builder
	keep := func(start string, owners []string, orElse string) {
		if owners = slices.DeleteFunc(owners, func(owner string) bool { return owner[0] != '@' }); len(owners) > 0 {
			orElse = " " + strings.Join(owners, " ")
		}
		kept.WriteString(start + orElse + "\n")
	}
	lines := linesOf(text)
	if !hasHeading(lines) {
		for rule := range gitHubRules(lines) {
			keep(rule.pattern, rule.owners, "")
		}
		return kept.String()
	}
	for line := range gitLabLines(lines) {
		switch {
		case line.heading != "":
			keep("["+line.heading+"]", line.owners, "")
		case line.inherits:
			keep(line.pattern, nil, "")
		default:
			// With nothing after it, the rule would get its section's default owners.
			keep(line.pattern, line.owners, " -")
		}
	}
	return kept.String()
}
