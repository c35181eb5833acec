package suppressions

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// cToken matches, in this order: comments, a preprocessor line, the start of a raw string, a
// string, a character, a word, a blank line, and any other sign. A comment or string that is never
// closed is a token too, or its text would be searched again from each sign in it.
var cToken = lazyregexp.New(`//.*|/\*(?s:.*?)(?:\*/|$)|#.*|(?:u8)?R"[^\s()\\]{0,16}\(|"(?:[^"\\\n]|\\(?s:.))*"?|'(?:[^'\\\n]|\\.){1,10}'|\w+|\n[ \t]*\n|\S`)

var macroName = lazyregexp.New(`^[A-Z][A-Z0-9_]+$`)

// literalReader turns C or C++ source into the lines of a native file. It works one statement at a
// time, and keeps those whose literals hold a rule.
type literalReader struct {
	lines    []line
	warnings []string

	statement []line
	macros    []string
	// open is a line that literals have begun and not yet ended.
	open            []byte
	openedAt        int
	quoted, hasRule bool
}

func literalLines(source string) ([]line, []string) {
	var reader literalReader
	for number := 1; ; {
		at := cToken.FindStringIndex(source)
		if at == nil {
			break
		}
		number += strings.Count(source[:at[0]], "\n")
		token, rest := source[at[0]:at[1]], source[at[1]:]
		if _, delimiter, raw := strings.Cut(token, `R"`); raw && strings.HasSuffix(token, "(") && !strings.ContainsAny(token[:1], "/#") {
			token, rest, _ = strings.Cut(rest, ")"+strings.TrimSuffix(delimiter, "(")+`"`)
			reader.addText(token, number, 1)
		} else {
			reader.addToken(token, number)
		}
		number += strings.Count(token, "\n")
		source = rest
	}
	reader.endStatement()
	return reader.lines, reader.warnings
}

func (r *literalReader) addToken(token string, number int) {
	switch {
	case strings.HasPrefix(token, "//"), strings.HasPrefix(token, "/*"):
		for text := range strings.SplitSeq(strings.TrimSuffix(token[2:], "*/"), "\n") {
			r.statement = append(r.statement, line{number, "# " + strings.TrimLeft(text, " \t*/")})
		}
	case token[0] == '\n':
		r.statement = append(r.statement, line{number: number})
	case token[0] == '"' && len(token) > 1:
		r.addText(unquote(token), number, 0)
	case token == ";", token == "{", token == "}", token == "=":
		r.endStatement()
	case token == ",":
		r.endLine()
	case r.quoted && macroName.MatchString(token):
		r.macros = append(r.macros, fmt.Sprintf("line %d: the macro %s is not expanded: import any rules in it from where it is defined", number, token))
	}
}

// addText takes a literal's text. step is how many source lines each newline in it stands for.
func (r *literalReader) addText(text string, number, step int) {
	r.quoted = true
	for part := range strings.Lines(text) {
		if len(r.open) == 0 {
			r.openedAt = number
		}
		part, ended := strings.CutSuffix(part, "\n")
		r.open = append(r.open, part...)
		if ended {
			if len(r.open) == 0 {
				r.statement = append(r.statement, line{number: number})
			}
			r.endLine()
			number += step
		}
	}
}

func (r *literalReader) endLine() {
	if len(r.open) == 0 {
		return
	}
	if _, err := splitPattern(string(r.open)); err == nil {
		r.hasRule = true
	}
	r.statement, r.open = append(r.statement, line{r.openedAt, string(r.open)}), nil
}

func (r *literalReader) endStatement() {
	r.endLine()
	if r.hasRule {
		r.lines = append(append(r.lines, r.statement...), line{})
		r.warnings = append(r.warnings, r.macros...)
	}
	*r = literalReader{lines: r.lines, warnings: r.warnings}
}

var cOnlyEscapes = strings.NewReplacer(`\\`, `\\`, "\\\n", "", `\'`, "'", `\?`, "?", `\0"`, `"`)

func unquote(literal string) string {
	literal = cOnlyEscapes.Replace(literal)
	if text, err := strconv.Unquote(literal); err == nil {
		return text
	}
	return strings.ReplaceAll(strings.Trim(literal, `"`), `\n`, "\n")
}
