package views

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// sourceLine is one line of an excerpt. marked is the line of the access.
type sourceLine struct {
	number int
	marked bool
	tokens []chroma.Token
}

// Chroma's own lexers come only all together: 2.5 MB that every start of racedesk would parse, the
// one around each test binary too. A few lines of a curly-brace language need no more than these.
var (
	goLexer = newLexer("`[^`]*`",
		"break case chan const continue default defer else fallthrough for func go goto if import interface map package "+
			"range return select struct switch type var nil true false")
	rustLexer = newLexer(`r(#*)"[\s\S]*?"\1`,
		"as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub "+
			"ref return self Self static struct super trait type unsafe use where while true false")
	cLexer = newLexer(`R"(\w*)\([\s\S]*?\)\1"`,
		"auto bool break case catch char class const constexpr continue default delete do double else enum explicit extern "+
			"float for goto if inline int long mutable namespace new noexcept nullptr operator override private protected public "+
			"return short sizeof static struct switch template this thread_local throw try typedef typename union unsigned "+
			"using virtual void volatile while true false")
)

func newLexer(rawString, keywords string) chroma.Lexer {
	return chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules {
		return chroma.Rules{"root": {
			{Pattern: `\s+`, Type: chroma.Text},
			// An excerpt can start or end inside a comment.
			{Pattern: `//[^\n]*|/\*[\s\S]*?(?:\*/|\z)`, Type: chroma.Comment},
			{Pattern: rawString + `|"(?:\\.|[^"\\\n])*"|'(?:\\[^'\n]+|\\'|[^'\\\n])'`, Type: chroma.String},
			{Pattern: `\d[\w.]*`, Type: chroma.Number},
			{Pattern: `#[a-z]+\b|(?:` + strings.Join(strings.Fields(keywords), "|") + `)\b`, Type: chroma.Keyword},
			{Pattern: `\w+(?=!?\()`, Type: chroma.NameFunction},
			{Pattern: `\w+|.`, Type: chroma.Text},
		}}
	})
}

func lexerFor(file string) chroma.Lexer {
	switch path.Ext(file) {
	case ".go":
		return goLexer
	case ".rs":
		return rustLexer
	}
	return cLexer
}

func highlight(excerpt triage.Excerpt) []sourceLine {
	text := dedented(visible(redact.Stored(excerpt.Text))) + "\n"
	tokens, err := chroma.Tokenise(chroma.Coalesce(lexerFor(excerpt.File)), nil, text)
	if err != nil {
		tokens = []chroma.Token{{Type: chroma.Text, Value: text}}
	}
	var lines []sourceLine
	for i, tokens := range chroma.SplitTokensIntoLines(tokens) {
		lines = append(lines, sourceLine{number: excerpt.Start + i, marked: excerpt.Start+i == excerpt.Line, tokens: tokens})
	}
	return lines
}

// dedented drops the indentation that all lines share, since two excerpts must fit side by side.
func dedented(text string) string {
	lines, shared := strings.Split(text, "\n"), len(text)
	for _, line := range lines {
		if code := strings.TrimLeft(line, " \t"); code != "" {
			shared = min(shared, len(line)-len(code))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(shared, len(line)):]
	}
	return strings.Join(lines, "\n")
}

// sourceText is not a template, because a template would put white space between the tokens.
func sourceText(tokens []chroma.Token) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		var html strings.Builder
		for _, token := range tokens {
			text := templ.EscapeString(strings.TrimSuffix(token.Value, "\n"))
			if class := chroma.StandardTypes[token.Type]; class != "" {
				text = `<span class="` + class + `">` + text + "</span>"
			}
			html.WriteString(text)
		}
		_, err := io.WriteString(w, html.String())
		return err
	})
}
