// Package owners says who is responsible for a file or a line: by CODEOWNERS, and by git blame.
package owners

import (
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// MaxSize is the size from which GitHub ignores the file.
const MaxSize = 3 << 20

// Codeowners is a CODEOWNERS file, read as GitLab reads it if it has sections, and else as GitHub does.
// The zero value gives no file an owner.
type Codeowners struct {
	sections []section
	matches  func(pattern, path string) bool
}

type section struct {
	rules []rule
	// excluded are the patterns of files that have no owner in the section, whatever its rules say.
	excluded []string
}

type rule struct {
	pattern string
	owners  []string
}

// Find gives the text of a repository's CODEOWNERS file, and nil if it has none that GitHub or GitLab would use.
func Find(repository fs.FS) ([]byte, error) {
	const onGitLab = ".gitlab/CODEOWNERS"
	for _, path := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", onGitLab} {
		data, err := fs.ReadFile(repository, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if path == onGitLab && err == nil {
			data = append([]byte(firstHeading), text.Bytes(data)...)
		}
		if len(data) >= MaxSize {
			return nil, nil
		}
		return data, err
	}
	return nil, nil
}

var (
	field = lazyregexp.New(`(?:\\.|\S)+`)
	// GitLab also has dots in names, nested groups, and roles such as @@maintainer.
	ownerForm = lazyregexp.New(`^(?:@@?[\w.-]+(?:/[\w.-]+)*|[^@\s]+@[^@\s]+\.[^@\s]+)$`)
)

// Parse reads the text of a CODEOWNERS file. Like GitHub and GitLab, it skips what it cannot read.
func Parse(data []byte) Codeowners {
	lines := linesOf(data)
	if hasHeading(lines) {
		return Codeowners{parseSections(lines), matchesOnGitLab}
	}
	return Codeowners{[]section{{rules: slices.Collect(gitHubRules(lines))}}, matches}
}

func linesOf(data []byte) []string {
	return strings.FieldsFunc(string(text.Bytes(data)), func(r rune) bool { return r == '\r' || r == '\n' })
}

func fieldsOf(line string) []string {
	if strings.Contains(line, `\`) {
		return field.FindAllString(line, -1)
	}
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\f' })
}

// ownerCheck remembers its answers, since a few owners stand on thousands of lines.
func ownerCheck() (notOwner func(string) bool) {
	valid := map[string]bool{}
	return func(text string) bool {
		valid[text] = valid[text] || ownerForm.MatchString(text)
		return !valid[text]
	}
}

// gitHubRules does without the codeowners package, which would reject the whole file for one line
// that GitHub skips, and some owners that GitHub accepts.
func gitHubRules(lines []string) iter.Seq[rule] {
	return func(yield func(rule) bool) {
		notOwner := ownerCheck()
		for _, line := range lines {
			fields := fieldsOf(line)
			if comment := slices.IndexFunc(fields, func(f string) bool { return f[0] == '#' }); comment >= 0 {
				fields = fields[:comment]
			}
			if len(fields) > 0 && fields[0][0] != '!' && !slices.ContainsFunc(fields[1:], notOwner) && !yield(rule{fields[0], fields[1:]}) {
				return
			}
		}
	}
}

// Of gives the owners of a file, whose path is relative to the repository's root. In each section the
// last rule that matches wins, also when it names nobody.
func (c Codeowners) Of(path string) (owners []string) {
	covers, named := func(pattern string) bool { return c.matches(pattern, path) }, map[string]bool{}
	for _, section := range c.sections {
		if slices.ContainsFunc(section.excluded, covers) {
			continue
		}
		for _, rule := range slices.Backward(section.rules) {
			if !covers(rule.pattern) {
				continue
			}
			for _, owner := range rule.owners {
				if !named[owner] {
					owners, named[owner] = append(owners, owner), true
				}
			}
			break
		}
	}
	return owners
}

// Owner is Of as one text, which is empty for a file that nobody owns.
func (c Codeowners) Owner(path string) string { return strings.Join(c.Of(path), " ") }
