package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// declaration is one declared name.
type declaration struct {
	name string
	// at is the name's token, and value its initialiser, or what a range for walks over.
	at    int
	value syntax.Span
	// types has the type's last name and, for a template, that of its last argument.
	types                             []string
	pointer, reference, array, static bool
	constant, typedef                 bool
	// narrow is true where the type is sure to be a number of at most 4 bytes.
	narrow bool
	// called is true if a parenthesis follows the name, which outside a function declares one.
	called bool
}

var (
	qualifiers = strings.Fields(`const constexpr constinit volatile static extern inline mutable register thread_local _Thread_local __thread
		struct class union enum typename typedef restrict __restrict virtual explicit friend`)
	statements = strings.Fields(`return delete new throw else do case default goto break continue if while for switch sizeof using namespace
		co_return co_await co_yield operator template public private protected`)
	attributes = strings.Fields(`alignas _Alignas __attribute__ __declspec`)
	macroName  = lazyregexp.New(`^_*[A-Z][A-Z0-9_]+$`)
	narrowType = lazyregexp.New(`^(bool|_Bool|char|short|int|unsigned|float|u?int(8|16|32)_t)$`)
	nothing    = syntax.Span{Last: -1}
)

// declarationsAt reads the declaration that starts at a token, if one does. A parameter has one name.
func declarationsAt(f *syntax.File, start int, parameter bool) []declaration {
	first, next := declarationHead(f, start)
	if first.types == nil {
		return nil
	}
	if first.name == "" {
		return bindings(f, first, next)
	}
	var all []declaration
	for each := first; ; {
		if end := f.Text(next); !slices.Contains([]string{"=", ",", ";", "(", "{", "[", ":"}, end) && (!parameter || end != ")") {
			return all
		}
		each.array, each.called = f.Text(next) == "[", f.Text(next) == "("
		each.value, next = valueAt(f, next)
		if all = append(all, each); parameter || f.Text(next) != "," {
			return all
		}
		each.pointer, each.reference = false, false
		for next++; f.Text(next) == "*" || f.Text(next) == "&"; next++ {
			each.pointer, each.reference = f.Text(next) == "*", f.Text(next) == "&"
		}
		if !isWord(f, next) {
			return all
		}
		each.name, each.at, next = f.Text(next), next, next+1
	}
}

// declarationHead reads a type and the first name, and returns the token after them.
func declarationHead(f *syntax.File, i int) (d declaration, next int) {
	var words []int
	element, tagged := "", false
scan:
	for ; i < len(f.Tokens); i++ {
		switch text := f.Text(i); {
		case f.Tokens[i].Directive != 0:
		case text == "<" && words != nil:
			if i, element = templateArguments(f, i); i < 0 {
				return declaration{}, 0
			}
		case text == "::":
			words = words[:max(len(words)-1, 0)]
		case text == "*":
			d.pointer = true
		case text == "&" || text == "&&":
			d.reference = true
		case text == "[" && f.Text(i+1) == "[":
			i = f.MatchingBracket(i)
		case text == "{" && tagged && len(words) < 2:
			// A struct with no name goes by what is declared with it.
			if i = f.MatchingBracket(i); words == nil {
				words = []int{i + 1}
			}
		case text == "(" && f.Text(i+1) == "*" && isWord(f, i+2) && f.Text(i+3) == ")" && f.Text(i+4) == "(" && words != nil:
			return declaration{name: f.Text(i + 2), at: i + 2, types: []string{"void"}}, f.MatchingBracket(i+4) + 1
		case !isWord(f, i):
			break scan
		case slices.Contains(statements, text):
			return declaration{}, 0
		case f.Text(i+1) == "(" && (slices.Contains(attributes, text) || len(words) >= 2 && macroName.MatchString(text)):
			i = f.MatchingBracket(i + 1)
		case slices.Contains(qualifiers, text):
			tagged = tagged || text == "struct" || text == "union" || text == "class"
			d.static, d.typedef = d.static || text == "static", d.typedef || text == "typedef"
			d.constant = d.constant || text == "const" || text == "constexpr"
		default:
			words = append(words, i)
		}
	}
	switch {
	case len(words) == 1 && f.Text(words[0]) == "auto" && f.Text(i) == "[":
		d.types = []string{"auto"}
	case len(words) >= 2:
		d.at = words[len(words)-1]
		d.name, d.types = f.Text(d.at), []string{f.Text(words[len(words)-2])}
		d.narrow = narrowType.MatchString(d.types[0]) && !slices.ContainsFunc(words, func(word int) bool { return f.Text(word) == "long" })
		if element != "" {
			d.types = append(d.types, element)
		}
	}
	return d, i
}

// bindings reads the names of "auto& [key, value]".
func bindings(f *syntax.File, d declaration, open int) (all []declaration) {
	d.value, _ = valueAt(f, open)
	for d.at = open + 1; d.at < f.MatchingBracket(open); d.at += 2 {
		d.name = f.Text(d.at)
		all = append(all, d)
	}
	return all
}

// templateArguments returns the bracket that closes them, or -1 if this is a comparison, and their last name.
func templateArguments(f *syntax.File, open int) (end int, last string) {
	const longest = 200
	depth := 0
	for i := open; i < min(len(f.Tokens), open+longest); i++ {
		switch text := f.Text(i); {
		case text == "<":
			depth++
		case text == ">":
			if depth--; depth == 0 {
				return i, last
			}
		case text == "(":
			i = f.MatchingBracket(i)
		case slices.Contains([]string{";", "{", "}", ")", "||", "="}, text):
			return -1, ""
		case isWord(f, i) && !slices.Contains(qualifiers, text):
			last = text
		}
	}
	return -1, ""
}

// valueAt reads what follows a declared name, up to the comma or semicolon.
func valueAt(f *syntax.File, i int) (value syntax.Span, next int) {
	for f.Text(i) == "[" && f.MatchingBracket(i) > i {
		i = f.MatchingBracket(i) + 1
	}
	switch f.Text(i) {
	case "(", "{":
		return syntax.Span{First: i + 1, Last: f.MatchingBracket(i) - 1}, f.MatchingBracket(i) + 1
	case "=", ":":
		next = expressionEnd(f, i+1)
		return syntax.Span{First: i + 1, Last: next - 1}, next
	}
	return nothing, i
}

// expressionEnd returns the first token past the expression that starts at one.
func expressionEnd(f *syntax.File, i int) int {
	for ; i < len(f.Tokens) && !slices.Contains([]string{",", ";", ")", "}", "]"}, f.Text(i)); i++ {
		i = max(i, f.MatchingBracket(i))
	}
	return i
}

// arguments splits what stands between a pair of brackets.
func arguments(f *syntax.File, open int) (all []syntax.Span) {
	for i := open + 1; i < f.MatchingBracket(open); i++ {
		first := i
		for i = expressionEnd(f, i); f.Text(i) == "," && insideAngles(f, first, i); {
			i = expressionEnd(f, i+1)
		}
		all = append(all, syntax.Span{First: first, Last: i - 1})
	}
	return all
}

func insideAngles(f *syntax.File, first, comma int) bool {
	for i := first; i < comma; i++ {
		if f.Text(i) == "<" {
			if end, _ := templateArguments(f, i); end > comma {
				return true
			}
		}
	}
	return false
}

func isWord(f *syntax.File, i int) bool { return i >= 0 && i < len(f.Tokens) && f.Tokens[i].IsWord() }

// endsValue tells a binary operator, which follows such a token, from a unary one.
func endsValue(f *syntax.File, i int) bool {
	text := f.Text(i)
	switch {
	case text == ")":
		// A cast, or the condition of a statement.
		before := f.Text(f.MatchingBracket(i) - 1)
		return f.Text(i-1) != "*" && before != "if" && before != "while" && before != "for"
	case isWord(f, i):
		return !slices.Contains(statements, text)
	}
	return text == "]" || text != "" && (text[0] >= '0' && text[0] <= '9' || text[0] == '"' || text[0] == '\'')
}

func spelled(f *syntax.File, span syntax.Span) string {
	var text strings.Builder
	for _, token := range f.In(span) {
		text.WriteString(token.Text)
	}
	return text.String()
}
