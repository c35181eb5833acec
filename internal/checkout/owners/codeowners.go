// Package owners says who is responsible for a file or a line: by CODEOWNERS, and by git blame.
package owners

import (
	"errors"
	"io/fs"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
)

// MaxSize is the size from which GitHub ignores the file.
const MaxSize = 3 << 20

// Codeowners is a CODEOWNERS file, read as GitHub reads it. The zero value gives no file an owner.
type Codeowners struct{ rules []rule }

type rule struct {
	pattern string
	owners  []string
}

// Find gives the text of a repository's CODEOWNERS file, and nil if it has none that GitHub would use.
func Find(repository fs.FS) ([]byte, error) {
	for _, path := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		text, err := fs.ReadFile(repository, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if len(text) >= MaxSize {
			return nil, nil
		}
		return text, err
	}
	return nil, nil
}

var (
	field     = regexp.MustCompile(`(?:\\.|\S)+`)
	ownerForm = regexp.MustCompile(`^(?:@[\w-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+\.[^@\s]+)$`)
)

// Parse reads the text of a CODEOWNERS file. Like GitHub, it skips a line that it cannot read.
func Parse(text []byte) Codeowners {
	var file Codeowners
	for fields := range ruleLines(text) {
		file.rules = append(file.rules, rule{pattern: fields[0], owners: fields[1:]})
	}
	return file
}

// ruleLines yields the pattern and the owners of each rule. The codeowners package would reject
// the whole file for one line that GitHub skips, and some owners that GitHub accepts.
func ruleLines(data []byte) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		// A few owners stand on thousands of lines.
		valid := map[string]bool{}
		notOwner := func(text string) bool {
			valid[text] = valid[text] || ownerForm.MatchString(text)
			return !valid[text]
		}
		for line := range strings.Lines(strings.ReplaceAll(string(text.Bytes(data)), "\r", "\n")) {
			fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\f' })
			if strings.Contains(line, `\`) {
				fields = field.FindAllString(line, -1)
			}
			if comment := slices.IndexFunc(fields, func(f string) bool { return f[0] == '#' }); comment >= 0 {
				fields = fields[:comment]
			}
			if len(fields) > 0 && fields[0][0] != '!' && !slices.ContainsFunc(fields[1:], notOwner) && !yield(fields) {
				return
			}
		}
	}
}

// Of gives the owners of a file, whose path is relative to the repository's root. The last rule
// that matches wins, also when it names nobody.
func (c Codeowners) Of(path string) []string {
	for _, rule := range slices.Backward(c.rules) {
		if matches(rule.pattern, path) {
			return rule.owners
		}
	}
	return nil
}

// Owner is Of as one text, which is empty for a file that nobody owns.
func (c Codeowners) Owner(path string) string { return strings.Join(c.Of(path), " ") }
