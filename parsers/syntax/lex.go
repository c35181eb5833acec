package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// operators are those of more than one byte that a caller tells apart. ">>" is left as two, for templates.
var operators = []string{
	"<<=", ">>=", "::", "->", "=>", "++", "--", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "==", "!=", "<=", ">=", "&&", "||", "<<",
}

func lex(language Language, text string) []Token {
	var tokens []Token
	line, lineStart, directive := 1, 0, 0
	for at := len(text) - len(strings.TrimPrefix(text, "\ufeff")); at < len(text); {
		rest := text[at:]
		size := skippable(language, rest)
		isToken := size == 0
		if isToken {
			size = tokenSize(language, rest)
		}
		breaks := strings.Count(rest[:size], "\n")
		if isToken {
			if language == C && rest[0] == '#' && directive == 0 {
				directive = line
			}
			tokens = append(tokens, Token{Text: rest[:size], Line: line, Column: at - lineStart + 1, EndLine: line + breaks, Directive: directive})
		} else if rest[0] == '\n' {
			directive = 0
		}
		if breaks > 0 {
			line, lineStart = line+breaks, at+strings.LastIndexByte(rest[:size], '\n')+1
		}
		at += size
	}
	return tokens
}

// skippable measures the blank, comment or line continuation that text starts with.
func skippable(language Language, text string) int {
	switch {
	case text[0] <= ' ':
		return 1
	case strings.HasPrefix(text, "//"):
		for i := 2; i < len(text); i++ {
			if text[i] == '\n' {
				return i
			}
			if size := continuation(text[i:]); size > 0 && language == C {
				i += size - 1
			}
		}
		return len(text)
	case strings.HasPrefix(text, "/*"):
		return blockComment(text, language == Rust)
	}
	return continuation(text)
}

func continuation(text string) int {
	switch {
	case strings.HasPrefix(text, "\\\n"):
		return 2
	case strings.HasPrefix(text, "\\\r\n"):
		return 3
	}
	return 0
}

func blockComment(text string, nests bool) int {
	depth := 1
	for i := 2; i+1 < len(text); i++ {
		if text[i:i+2] == "*/" {
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		} else if nests && text[i:i+2] == "/*" {
			depth++
			i++
		}
	}
	return len(text)
}

func tokenSize(language Language, text string) int {
	switch {
	case text[0] == '"':
		return quoted(text, language == Rust)
	case text[0] == '\'':
		if _, size := utf8.DecodeRuneInString(text[1:]); language == Rust && !strings.HasPrefix(text[1:], `\`) && !strings.HasPrefix(text[1+size:], "'") {
			return 1 // A lifetime or a label.
		}
		return quoted(text, false)
	case isWordByte(text[0]):
		size := 1
		// An apostrophe inside a number parts its digits.
		for size < len(text) && (isWordByte(text[size]) || language == C && isDigit(text[0]) && text[size] == '\'') {
			size++
		}
		return size + rawString(language, text[:size], text[size:])
	}
	for _, operator := range operators {
		if strings.HasPrefix(text, operator) {
			return len(operator)
		}
	}
	return 1
}

// quoted ends a literal that is never closed, such as an apostrophe in #error, with its line.
func quoted(text string, multiline bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i += max(continuation(text[i:])-1, 1)
		case text[i] == text[0]:
			return i + 1
		case text[i] == '\n' && !multiline:
			return i
		}
	}
	return len(text)
}

// rawString measures the raw string that follows a prefix such as R or br, if one does.
func rawString(language Language, prefix, text string) int {
	var opener, closer string
	switch {
	case language == C && strings.HasPrefix(text, `"`) && slices.Contains([]string{"R", "LR", "uR", "UR", "u8R"}, prefix):
		delimiter, _, _ := strings.Cut(text[1:], "(")
		opener, closer = `"`+delimiter+"(", ")"+delimiter+`"`
	case language == Rust && (prefix == "r" || prefix == "br" || prefix == "cr"):
		hashes := text[:len(text)-len(strings.TrimLeft(text, "#"))]
		opener, closer = hashes+`"`, `"`+hashes
	}
	body, opened := strings.CutPrefix(text, opener)
	end := strings.Index(body, closer)
	if !opened || end < 0 {
		return 0
	}
	return len(opener) + end + len(closer)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordByte(b byte) bool {
	return b == '_' || b >= utf8.RuneSelf || isDigit(b) || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// pairBrackets starts each branch of an #if from the same open brackets, because both branches
// may open a brace that is closed once. A directive's own brackets pair only with each other.
func (f *File) pairBrackets() {
	f.partners = make([]int, len(f.Tokens))
	var open, inDirective []int
	var atIf [][]int
	for i, token := range f.Tokens {
		f.partners[i] = i
		if token.Directive == 0 {
			open = f.pair(open, i)
			continue
		}
		if i > 0 && f.Tokens[i-1].Directive == token.Directive {
			inDirective = f.pair(inDirective, i)
			continue
		}
		inDirective = nil
		switch word := f.Text(i + 1); {
		case strings.HasPrefix(word, "if"):
			atIf = append(atIf, slices.Clone(open))
		case len(atIf) > 0 && strings.HasPrefix(word, "el"):
			open = slices.Clone(atIf[len(atIf)-1])
		case len(atIf) > 0 && word == "endif":
			atIf = atIf[:len(atIf)-1]
		}
	}
}

// pair returns the brackets that are open after the token at index.
func (f *File) pair(open []int, index int) []int {
	switch f.Text(index) {
	case "(", "[", "{":
		return append(open, index)
	case ")", "]", "}":
		if last := len(open) - 1; last >= 0 {
			f.partners[open[last]], f.partners[index] = index, open[last]
			return open[:last]
		}
	}
	return open
}
