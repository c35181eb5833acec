package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Variable is a member, a global, or a local that other threads can reach.
type Variable struct {
	// Name is "Class.member" or a bare name, and empty for memory that cannot be named.
	Name  string
	Scope parsers.VariableScope
	IsMap bool
	// File and Line are where it is declared, if that is known.
	File string
	Line int
}

// symbol is what a word means.
type symbol struct {
	Variable
	declaration
	// local is set for a name of the function's own.
	local *local
}

func (f *file) symbolOf(name string, scope parsers.VariableScope, d declaration) symbol {
	isMap := strings.HasSuffix(strings.ToLower(d.types[0]), "map") && len(d.types) > 1
	return symbol{Variable: Variable{Name: name, Scope: scope, IsMap: isMap, File: f.path, Line: f.Tokens[d.at].Line}, declaration: d}
}

func (c *class) member(name string) symbol {
	return c.symbolOf(c.name+"."+name, parsers.Field, c.members[name])
}

// resolve says what variable a word means. It returns false for a function, a type, a constant, or
// a member of a library's type.
func (b *body) resolve(i, depth int) (symbol, bool) {
	word := b.Text(i)
	if !isWord(b.File, i) || b.Text(i+1) == "::" || depth > 2*maxDepth {
		return symbol{}, false
	}
	if isSelector(b.Text(i - 1)) {
		return b.selected(i, depth)
	}
	owner := b.self(i)
	if b.Text(i-1) == "::" {
		owner = b.classOf([]string{b.Text(i - 2)}, 0)
	} else if l, found := b.localAt(i); found {
		s := b.symbolOf(word, "", l.declaration)
		if s.local = &l; l.static {
			s.Scope, s.local = parsers.Global, nil
		}
		return s, true
	}
	if owner = b.ownerOf(owner, word, 0); owner != nil {
		return owner.member(word), true
	}
	s := b.global(word)
	return s, s.Name != ""
}

func (f *file) global(name string) symbol {
	for _, each := range f.visible() {
		if d, found := each.globals[name]; found {
			return each.symbolOf(name, parsers.Global, d)
		}
	}
	return symbol{}
}

func (b *body) selected(i, depth int) (symbol, bool) {
	word, c := b.Text(i), b.classOf(b.typesEndingAt(i-2, depth+1), 0)
	if owner := b.ownerOf(c, word, 0); owner != nil {
		// A struct that a macro declares, such as a list's head, is a library's.
		return owner.member(word), owner.Tokens[owner.First].Column > 0 || owner.isNested()
	}
	if b.project.isExpanded && c == nil && b.Text(i+1) != "(" {
		// Macros give many structs the same members, and not all of those are in sight.
		return symbol{}, false
	}
	if b.Text(i+1) == "(" || b.Text(i+1) == "<" && b.Text(i+2) != "" && c == nil && b.classesWith(word) == nil {
		return symbol{}, false
	}
	unlisted := declaration{types: []string{""}, pointer: b.Text(i+1) == "->"}
	switch owners := b.classesWith(word); {
	case word == "first" || word == "second":
		return symbol{}, false
	case c != nil && c.bases == nil && b.hasMacroMembers(c):
		return symbol{Variable: Variable{Name: c.name + "." + word, Scope: parsers.Field}, declaration: unlisted}, true
	case c == nil && len(owners) == 1 && !b.isLibraryType(i-2, depth):
		return owners[0].member(word), true
	case c == nil && (owners == nil || b.isLibraryType(i-2, depth)):
		return symbol{}, false
	}
	return symbol{declaration: unlisted}, true
}

// isNested reports whether a class is a part of what a macro adds to another, and not all of it.
func (c *class) isNested() bool {
	return c.Last+1 < len(c.Tokens) && c.Tokens[c.Last+1].Column == 0 && isWord(c.File, c.Last+1)
}

// isLibraryType is true where the type is written out, and is none of the project's: "struct timespec".
func (b *body) isLibraryType(end, depth int) bool {
	s, found := b.resolve(end, depth+1)
	return found && len(s.types) == 1 && s.types[0] != "" && s.types[0] != "auto" && !s.pointer && !s.reference
}

// hasMacroMembers reports whether a class may have members that a macro declares.
func (b *body) hasMacroMembers(c *class) bool {
	return slices.ContainsFunc(c.In(c.Span), func(t syntax.Token) bool { return b.isMacro(t.Text) })
}

func (b *body) isMacro(word string) bool {
	return slices.ContainsFunc(b.visible(), func(f *file) bool { return f.macros[word] != nil })
}

// typesEndingAt gives the type of the expression that ends at a token, as far as that is written anywhere.
func (b *body) typesEndingAt(i, depth int) []string {
	if depth > 2*maxDepth || i < 0 {
		return nil
	}
	switch open := b.MatchingBracket(i); {
	case b.Text(i) == "this":
		if c := b.self(i); c != nil {
			return []string{c.name}
		}
	case b.Text(i) == "second":
		return b.typesEndingAt(i-2, depth+1)
	case b.Text(i) == "]":
		return b.typesEndingAt(open-1, depth+1)
	case b.Text(i) == ")" && b.Text(open-1) == ">":
		return typeNames(b.File, syntax.Span{First: b.templateStart(open - 1), Last: open - 1})
	case b.Text(i) == ")" && b.Text(open-2) == "new":
		return []string{b.Text(open - 1)}
	case b.Text(i) == ")" && isSelector(b.Text(open-2)) && yieldsElement.MatchString(b.Text(open-1)):
		return b.typesEndingAt(open-3, depth+1)
	case b.Text(i) == ")" && endsValue(b.File, open-1):
		if callee := b.definition(b.Text(open - 1)); callee != nil {
			return callee.result().types
		}
	case b.Text(i) == ")":
		return b.typesOf(syntax.Span{First: open + 1, Last: i - 1}, depth+1)
	}
	s, found := b.resolve(i, depth+1)
	if found && s.local != nil && s.types[0] == "auto" {
		return b.typesOf(s.value, depth+1)
	}
	return s.types
}

var yieldsElement = lazyregexp.New(`^(get|at|front|back|top|data|value|lock|find|c?r?begin|(lower|upper)_bound|c_str)$`)

func (b *body) typesOf(span syntax.Span, depth int) []string {
	if end := b.MatchingBracket(span.First); b.Text(span.First) == "(" && b.Text(end-1) == "*" && end < span.Last {
		return typeNames(b.File, syntax.Span{First: span.First, Last: end})
	}
	return b.typesEndingAt(span.Last, depth)
}

func (b *body) templateStart(end int) int {
	for depth := 0; end > b.function.First; end-- {
		if b.Text(end) == ">" {
			depth++
		} else if b.Text(end) == "<" {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return end
}

// result describes what the function returns.
func (b *body) result() declaration {
	d, _ := declarationHead(b.File, b.function.First)
	return d
}

// frames is a call stack, innermost first. It settles what a parameter stands for.
type frames []Spot

// meaning finds the variable that an expression is, points into or walks over.
func (b *body) meaning(span syntax.Span, callers frames, depth int) (symbol, bool) {
	if depth > maxDepth || span.First > span.Last {
		return symbol{}, false
	}
	for i := span.First + 1; i <= span.Last; i = max(i, b.MatchingBracket(i)) + 1 {
		if b.Text(i) == "?" {
			return symbol{}, false
		} else if (b.Text(i) == "+" || b.Text(i) == "-") && !b.Has(syntax.Span{First: i, Last: span.Last}, "?") {
			span.Last = i - 1
		}
	}
	switch end, open := span.Last, b.MatchingBracket(span.Last); {
	case b.Text(end) == "]":
		span.Last = open - 1
	case b.Text(end) == "second":
		span.Last = end - 2
	case b.Text(end) != ")":
		s, found := b.resolve(end, 0)
		if found && s.local != nil && b.isAlias(s) && b.Text(end-1) != "&" || found && s.local != nil && s.reference {
			return b.aliased(*s.local, callers, depth+1)
		}
		return s, found && s.Name != ""
	case !endsValue(b.File, open-1) && b.Text(open-1) != ">" || b.isCast(open):
		span = syntax.Span{First: open + 1, Last: end - 1}
	case isSelector(b.Text(open-2)) && yieldsElement.MatchString(b.Text(open-1)) && b.definition(b.Text(open-1)) == nil:
		span.Last = open - 3
	default:
		return b.definition(b.Text(open - 1)).returned(depth + 1)
	}
	return b.meaning(span, callers, depth+1)
}

func (b *body) isCast(open int) bool {
	name := b.Text(open - 1)
	if name == ">" {
		name = b.Text(b.templateStart(open-1) - 1)
	}
	return strings.HasSuffix(name, "_cast") || b.Text(open-2) == "::" && (name == "ref" || name == "cref" || name == "addressof")
}

// isAlias reports whether a local may lead to memory that is not its own.
func (b *body) isAlias(s symbol) bool {
	return s.pointer || s.reference || s.types[0] == "auto" || slices.ContainsFunc(s.types, isView.MatchString)
}

var isView = lazyregexp.New(`^(.*iterator|span|string_view|shared_ptr)$`)

// aliased follows a local to the one value that it is ever given, or a parameter to its argument.
func (b *body) aliased(l local, callers frames, depth int) (symbol, bool) {
	in, value, outer, known := b.valueOf(l, callers)
	if !known {
		return symbol{}, false
	}
	return in.meaning(value, outer, depth)
}

// valueOf gives that value, with the function that it is in and that one's callers.
func (b *body) valueOf(l local, callers frames) (in *body, value syntax.Span, outer frames, known bool) {
	values := []syntax.Span{l.value}
	if l.position == 0 && (l.value.First > l.value.Last || slices.Contains([]string{"NULL", "nullptr", "0"}, spelled(b.File, l.value))) {
		values = nil
	}
	for _, i := range b.occurrences(l) {
		before, after := i-1, i+1
		for b.Text(before) == "(" && b.Text(after) == ")" {
			before, after = before-1, after+1
		}
		if b.Text(after) == "=" && b.Text(before) != "*" && !l.reference {
			values = append(values, syntax.Span{First: after + 1, Last: expressionEnd(b.File, after+1) - 1})
		}
	}
	if len(values) != 1 || l.position > 0 && len(callers) == 0 {
		return nil, nothing, nil, false
	}
	if l.position == 0 {
		return b, values[0], callers, true
	}
	caller := callers[0]
	calls := caller.callsOf(b.function.BareName())
	if len(calls) != 1 || len(arguments(caller.File, calls[0])) < l.position {
		return nil, nothing, nil, false
	}
	return caller.body, arguments(caller.File, calls[0])[l.position-1], callers[1:], true
}

// returned gives the variable that a getter hands out a pointer, a reference or a view to.
func (b *body) returned(depth int) (found symbol, ok bool) {
	if b == nil || !b.handsOut() {
		return symbol{}, false
	}
	for i := b.function.Body; i < b.function.Last; i++ {
		if b.Text(i) != "return" || slices.Contains([]string{"NULL", "nullptr"}, b.Text(i+1)) {
			continue
		}
		s, known := b.meaning(syntax.Span{First: i + 1, Last: expressionEnd(b.File, i+1) - 1}, nil, depth)
		if !known || ok && s.Variable != found.Variable {
			return symbol{}, false
		}
		found, ok = s, true
	}
	return found, ok
}

func (b *body) handsOut() bool {
	result := b.result()
	return result.pointer || result.reference || slices.ContainsFunc(result.types, isView.MatchString)
}
