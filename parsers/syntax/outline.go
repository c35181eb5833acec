package syntax

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// scope is the namespace, type or module that the outline is in.
type scope struct {
	prefix       string
	inType, test bool
}

func (s scope) enter(name string, isType bool) scope {
	if name != "" {
		s.prefix += name + "::"
	}
	s.inType = isType
	return s
}

// outline finds the functions and globals of C, C++ or Rust among the tokens from first up to end.
func (f *File) outline(first, end int, in scope) {
	// head holds the tokens of the declaration so far. A bracketed group is there as its opener alone.
	var head []int
	for i := first; i < end; i++ {
		switch text := f.Text(i); {
		case f.Tokens[i].Directive != 0:
		case text == ";":
			if len(head) > 0 && !in.inType {
				f.Globals = append(f.Globals, Span{head[0], i})
			}
			head = nil
		case text == "}" || text == "{" && f.MatchingBracket(i) == i:
			head = nil
		case text == ":" && slices.Contains([]string{"public", "private", "protected"}, f.Text(i-1)):
			head = nil
		case text == "{" && len(head) > 0 && f.block(head, i, in):
			head, i = nil, f.MatchingBracket(i)
		default:
			head = append(head, i)
			i = max(i, f.MatchingBracket(i))
		}
	}
}

// block takes in the braces at open, and returns false if they only hold a value.
func (f *File) block(head []int, open int, in scope) bool {
	if f.Language == Rust {
		return f.rustBlock(head, open, in)
	}
	if name, ok := f.cFunction(head, open); ok {
		function := Function{Span: Span{head[0], f.MatchingBracket(open)}, Body: open, Name: in.prefix + f.cName(name)}
		if arguments := f.In(Span{name + 1, f.MatchingBracket(name + 1)}); testMacro.MatchString(f.Text(name)) && len(arguments) > 2 {
			function.Test, function.Name = true, strings.Trim(arguments[1].Text, `"`)
			if len(arguments) == 5 && arguments[3].IsWord() {
				function.Name += "." + arguments[3].Text
			}
		}
		f.Functions = append(f.Functions, function)
		return true
	}
	head = f.withoutAngles(head)
	keyword := f.find(head, "namespace", "class", "struct", "union", "enum")
	switch {
	case f.find(head, "=") >= 0:
		return false
	case keyword >= 0:
		name := ""
		for _, i := range head[keyword+1:] {
			if f.Text(i) == ":" {
				break
			} else if f.Tokens[i].IsWord() && f.Text(i) != "final" && f.Text(i+1) != "(" {
				name = f.cName(i)
			}
		}
		f.outline(open+1, f.MatchingBracket(open), in.enter(name, f.Text(head[keyword]) != "namespace"))
		// A struct with no name is the type of the variable that follows it.
		return name != "" || f.Text(head[keyword]) == "namespace"
	case f.Text(open-2) == "extern":
		f.outline(open+1, f.MatchingBracket(open), in)
		return true
	}
	return false
}

var (
	testMacro = lazyregexp.New(`^([A-Z]+_)*(TEST|SCENARIO)(_[A-Z]+)*$`)
	macroName = lazyregexp.New(`^_*[A-Z][A-Z0-9_]+$`)
	notNames  = []string{"__attribute__", "__declspec", "alignas", "decltype", "noexcept", "throw", "requires"}
)

// cFunction returns the index of the name of the function whose body opens at open.
func (f *File) cFunction(head []int, open int) (int, bool) {
	if operator := f.find(head, "operator"); operator >= 0 {
		return head[operator], true
	}
	head = f.withoutAngles(head)
	name, macro := -1, -1
	for n, i := range head {
		switch text := f.Text(i); {
		case text == "=":
			return i - 1, n > 0 && f.Text(i+1) == "[" // A lambda kept in a variable.
		case text == ":" && max(name, macro) >= 0 && (f.Text(i-1) == ")" || f.Text(i-1) == "noexcept"):
			// Among a constructor's initialisers, a brace after a name holds that member's value.
			return max(name, macro), slices.Contains([]string{")", "}", "."}, f.Text(head[len(head)-1])) || f.MatchingBracket(head[len(head)-1]) > head[len(head)-1]
		case text == "namespace" || text == "class" || text == "struct":
			name, macro = -1, -1 // What came before was a macro that needs no semicolon.
		case text != "(" || n == 0 || !f.Tokens[head[n-1]].IsWord() || slices.Contains(notNames, f.Text(head[n-1])):
		case macroName.MatchString(f.Text(head[n-1])):
			macro = head[n-1]
		case name < 0:
			name = head[n-1]
		}
	}
	if name < 0 && (f.Text(open-1) == ")" || f.Text(open-1) == "const") && f.find(head, "class", "struct", "namespace") < 0 {
		name = macro
	}
	return name, name >= 0
}

// cName spells out the name that ends at index, with its qualifiers.
func (f *File) cName(index int) string {
	name := f.Text(index)
	if name == "operator" {
		name += f.Text(index + 1)
		for i := index + 2; f.Text(i) != "(" && i < index+4; i++ {
			name += f.Text(i)
		}
	}
	if f.Text(index-1) == "~" {
		name, index = "~"+name, index-1
	}
	for f.Text(index-1) == "::" && index >= 2 {
		index -= 2
		for depth := 0; index > 0 && (depth > 0 || f.Text(index) == ">"); index-- {
			depth += angle(f.Text(index))
		}
		name = f.Text(index) + "::" + name
	}
	return name
}

func angle(text string) int {
	switch text {
	case "<":
		return -1
	case ">":
		return 1
	}
	return 0
}

// withoutAngles drops template parameters and arguments from a head.
func (f *File) withoutAngles(head []int) []int {
	var kept, opened []int
	for _, i := range head {
		switch {
		case f.Text(i) == ">" && len(opened) > 0:
			kept, opened = kept[:opened[len(opened)-1]], opened[:len(opened)-1]
			continue
		case f.Text(i) == "<":
			opened = append(opened, len(kept))
		}
		kept = append(kept, i)
	}
	return kept
}

// find returns the place in head of the first of the texts, or -1.
func (f *File) find(head []int, texts ...string) int {
	return slices.IndexFunc(head, func(i int) bool { return slices.Contains(texts, f.Text(i)) })
}

func (f *File) rustBlock(head []int, open int, in scope) bool {
	start := head[0]
	for _, i := range head {
		if attribute := (Span{i, f.MatchingBracket(i)}); f.Text(i) == "[" && f.Text(i-1) == "#" && f.Has(attribute, "test") && !f.Has(attribute, "not", "any", "cfg_attr") {
			in.test = true
		}
	}
	head = f.withoutAngles(head)
	keyword := f.find(head, "fn", "mod", "impl", "trait", "struct", "enum", "union", "use", "=")
	if keyword < 0 {
		// The braces of a macro, which often hold items.
		f.outline(open+1, f.MatchingBracket(open), in)
		return true
	}
	switch name := f.Text(head[keyword] + 1); f.Text(head[keyword]) {
	case "fn":
		if name == "(" {
			return false
		}
		f.Functions = append(f.Functions, Function{Span: Span{start, f.MatchingBracket(open)}, Body: open, Name: in.prefix + name, Test: in.test})
	case "mod", "trait":
		f.outline(open+1, f.MatchingBracket(open), in.enter(name, false))
	case "impl":
		for _, i := range head[keyword+1:] {
			if f.Text(i) == "where" {
				break
			} else if f.Tokens[i].IsWord() {
				name = f.Text(i)
			}
		}
		f.outline(open+1, f.MatchingBracket(open), in.enter(name, true))
	case "use", "=":
		return false
	}
	return true
}
