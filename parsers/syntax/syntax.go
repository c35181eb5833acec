// Package syntax gives Go, C, C++ and Rust source one shape: tokens without comments, and functions.
package syntax

import (
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/racedesk/racedesk/parsers"
)

// Language is a programming language. The zero value is none that racedesk reads.
type Language int

// The languages. C stands for C++ too.
const (
	Go Language = iota + 1
	C
	Rust
)

// LanguageOf tells a file's language by its name.
func LanguageOf(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return Go
	case ".rs":
		return Rust
	case ".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tcc", ".tpp":
		return C
	}
	return 0
}

// SeenBy reports whether one of the detectors watches code in the language.
func (l Language) SeenBy(detectors []parsers.Detector) bool {
	name := [...]string{Go: "go", C: "c", Rust: "rust"}[l]
	return slices.ContainsFunc(detectors, func(d parsers.Detector) bool { return slices.Contains(d.Info().Languages, name) })
}

// Token is a word, a literal or an operator. A string keeps its quotes, and so never passes for a word.
type Token struct {
	Text string
	// Line and Column are where it starts, and EndLine is where it ends.
	Line, Column, EndLine int
	// Directive is the line on which its preprocessor directive starts, or 0 outside one.
	Directive int
}

// IsWord reports whether the token is an identifier or a keyword.
func (t Token) IsWord() bool {
	return t.Text != "" && isWordByte(t.Text[0]) && !isDigit(t.Text[0]) && !strings.ContainsAny(t.Text, `"'`)
}

// Span is the tokens from First to Last, both included.
type Span struct{ First, Last int }

// Holds reports whether the span includes the token at index.
func (s Span) Holds(index int) bool { return s.First <= index && index <= s.Last }

// Function is a function with a body. Its span starts with its attributes.
type Function struct {
	Span
	// Body is the index of the opening brace.
	Body int
	// Name is qualified within the file: "(*Store).Put", "shop::Ring::push", or "Suite.Case" for a
	// test that a macro defines. A Go function literal bears the name of the declaration around it.
	Name string
	// Test is true for a test, and for a function in a Rust test module.
	Test bool
}

// BareName is the name by which the function is called.
func (f Function) BareName() string { return f.Name[strings.LastIndexAny(f.Name, ".:")+1:] }

// File is source text, read as far as it makes sense.
type File struct {
	Language Language
	Tokens   []Token
	// Functions are in order of their start, so that an outer one comes before those inside it.
	Functions []Function
	// Globals are the declarations of C, C++ and Rust that stand outside any function and type.
	Globals []Span

	partners []int
}

// Parse reads source text. It never fails: the compiler is the judge of what is valid.
func Parse(language Language, text []byte) *File {
	if language == Go {
		file := &File{Language: language}
		file.readGo(text)
		return file
	}
	return FromTokens(language, lex(language, string(text)))
}

// FromTokens is Parse for C or Rust that is already split.
func FromTokens(language Language, tokens []Token) *File {
	file := &File{Language: language, Tokens: tokens}
	file.pairBrackets()
	file.outline(0, len(file.Tokens), scope{})
	return file
}

// Text returns the text of the token at index, or "" outside the file.
func (f *File) Text(index int) string {
	if index < 0 || index >= len(f.Tokens) {
		return ""
	}
	return f.Tokens[index].Text
}

// MatchingBracket returns the index of the bracket that pairs with the one at index, or else index.
func (f *File) MatchingBracket(index int) int { return f.partners[index] }

// On returns the tokens that lie wholly or partly on the lines from first to last.
func (f *File) On(first, last int) Span {
	start := sort.Search(len(f.Tokens), func(i int) bool { return f.Tokens[i].EndLine >= first })
	if last < first {
		return Span{start, start - 1}
	}
	return Span{start, sort.Search(len(f.Tokens), func(i int) bool { return f.Tokens[i].Line > last }) - 1}
}

// In returns the tokens of a span.
func (f *File) In(span Span) []Token { return f.Tokens[span.First : span.Last+1] }

// Has reports whether one of the texts is a token of the span.
func (f *File) Has(span Span, texts ...string) bool {
	return slices.ContainsFunc(f.In(span), func(t Token) bool { return slices.Contains(texts, t.Text) })
}

// FunctionAt returns the outermost function that holds the token at index.
func (f *File) FunctionAt(index int) (Function, bool) {
	for _, function := range f.Functions {
		if function.Holds(index) {
			return function, true
		}
	}
	return Function{}, false
}

// Directive returns the tokens of the preprocessor directive that holds the token at index.
func (f *File) Directive(index int) Span {
	span, line := Span{index, index}, f.Tokens[index].Directive
	for span.First > 0 && f.Tokens[span.First-1].Directive == line {
		span.First--
	}
	for span.Last+1 < len(f.Tokens) && f.Tokens[span.Last+1].Directive == line {
		span.Last++
	}
	return span
}

// Defines returns the #define directives. The macro's name is the third token of each.
func (f *File) Defines() []Span {
	var defines []Span
	for i, token := range f.Tokens {
		if token.Directive != 0 && token.Text == "#" && f.Text(i+1) == "define" {
			defines = append(defines, f.Directive(i))
		}
	}
	return defines
}

// IsTestPath reports whether a file holds tests, going by the customs of its language.
func IsTestPath(name string) bool {
	if LanguageOf(name) == Go {
		return strings.HasSuffix(name, "_test.go")
	}
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	words := strings.FieldsFunc(stem, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	return strings.HasSuffix(stem, "Test") || strings.HasSuffix(stem, "Tests") ||
		slices.ContainsFunc(append(words, strings.Split(path.Dir(name), "/")...), func(word string) bool {
			return word == "test" || word == "tests" || word == "unittest" || word == "unittests" || word == "benches"
		})
}

// IsOwnGoPath reports whether "go test ./..." would look at a Go file at all.
func IsOwnGoPath(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "vendor" || part == "testdata" || strings.HasPrefix(part, "_") || strings.HasPrefix(part, ".")
	})
}
