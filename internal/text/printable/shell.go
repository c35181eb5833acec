package printable

import (
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// plainWord may not start with "=", which zsh expands.
var plainWord = lazyregexp.New(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellWord quotes a word where a POSIX shell would not take it as it is.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
