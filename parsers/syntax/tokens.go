package syntax

import (
	"cmp"
	"path"
	"slices"
)

// Tokens reads any file, or a part of one, as tokens without comments. A language that is not
// known is read as C, which is near enough for Java and, with # for its comments, for Python.
func Tokens(name, text string) []Token {
	language := cmp.Or(LanguageOf(name), C)
	if language == Go {
		var file File
		file.scanGo([]byte(text))
		return file.Tokens
	}
	tokens := lex(language, text)
	if path.Ext(name) == ".py" {
		tokens = slices.DeleteFunc(tokens, func(t Token) bool { return t.Directive != 0 })
	}
	return tokens
}
