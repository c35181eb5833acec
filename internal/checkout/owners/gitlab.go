package owners

import (
	"iter"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// firstHeading marks a file as GitLab's, since only its text is passed on.
const firstHeading = "[codeowners]\n"

// heading matches "[Name]", "^[Name][2]" and the like, and not a pattern such as "[id].go".
var heading = lazyregexp.New(`^\^?\[([^\]]+)\](?:\[[^\]]*\])?(?:\s|$)`)

// gitLabLine is a heading with its default owners, or else a rule.
type gitLabLine struct {
	heading string
	rule
	// inherits is true for a rule that has nothing after its pattern.
	inherits bool
}

func hasHeading(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		return strings.Contains(line, "[") && heading.MatchString(strings.TrimSpace(line))
	})
}

// gitLabLines leaves out each word that is no owner, as GitLab does, which also finds owners in a comment after a rule.
func gitLabLines(lines []string) iter.Seq[gitLabLine] {
	return func(yield func(gitLabLine) bool) {
		notOwner := ownerCheck()
		for _, text := range lines {
			var line gitLabLine
			text = strings.TrimSpace(text)
			switch match := heading.FindStringSubmatch(text); {
			case match != nil:
				line.heading, line.owners = match[1], fieldsOf(text[len(match[0]):])
			case text == "" || text[0] == '#':
				continue
			default:
				fields := fieldsOf(text)
				line.pattern, line.owners, line.inherits = fields[0], fields[1:], len(fields) == 1 || fields[1][0] == '#'
			}
			line.owners = slices.DeleteFunc(line.owners, notOwner)
			line.inherits = line.inherits && len(line.owners) == 0
			if !yield(line) {
				return
			}
		}
	}
}

// parseSections joins the sections of one name, whatever its case.
func parseSections(lines []string) []section {
	sections, index := []section{{}}, map[string]int{}
	var current int
	var defaults []string
	for line := range gitLabLines(lines) {
		if line.heading != "" {
			name := strings.ToLower(line.heading)
			if index[name] == 0 {
				index[name], sections = len(sections), append(sections, section{})
			}
			current, defaults = index[name], line.owners
			continue
		}
		if line.inherits {
			line.owners = defaults
		}
		if pattern, excludes := strings.CutPrefix(line.pattern, "!"); excludes {
			sections[current].excluded = append(sections[current].excluded, pattern)
		} else {
			sections[current].rules = append(sections[current].rules, line.rule)
		}
	}
	return sections
}

// matchesOnGitLab reads a pattern as a shell's glob. Unlike on GitHub, it covers a folder's files only if it
// ends in a slash, and is tied to the root only if it starts with one.
func matchesOnGitLab(pattern, file string) bool {
	if !strings.Contains(pattern, "[") && !holdsLiterals(file, pattern) {
		return false
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**/*"
	}
	pattern, rooted := strings.CutPrefix(pattern, "/")
	if !rooted {
		pattern = "**/" + pattern
	}
	// Two stars at the end are as one, and braces are plain.
	if strings.HasSuffix(pattern, "**") {
		pattern = strings.TrimRight(pattern, "*") + "*"
	}
	matched, _ := doublestar.Match(strings.ReplaceAll(pattern, "{", `\{`), file)
	return matched
}
