package changemap

import (
	"slices"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// declared is what a C, C++ or Rust file and its headers say about names, as far as tokens tell.
type declared struct {
	// typed are variables, aliases and macros that stand for a lock, an atomic or their like.
	typed map[string]string
	// locals are the same, for one function.
	locals map[local]string
	// weak are weak pointers, whose lock() is no lock.
	weak map[string]bool
	// globals can be written, and written are those that some function does write.
	globals, written map[string]bool
	mentioned        map[string]bool
}

type local struct {
	file     *syntax.File
	function syntax.Span
	name     string
}

func declare(files []*syntax.File) *declared {
	d := &declared{
		typed: map[string]string{}, locals: map[local]string{}, weak: map[string]bool{},
		globals: map[string]bool{}, written: map[string]bool{}, mentioned: map[string]bool{},
	}
	for _, file := range files {
		d.findTyped(file)
		d.findGlobals(file)
		for _, define := range file.Defines() {
			for i := define.First + 3; i <= define.Last; i++ {
				if what := d.touch(file, i); what != "" {
					d.typed[file.Text(define.First+2)] = what
				}
			}
		}
	}
	for _, file := range files {
		for _, function := range file.Functions {
			for i := function.Body; i < function.Last; i++ {
				if d.globals[file.Text(i)] && isWrite(file, i) && isGlobal(file, i) {
					d.written[file.Text(i)] = true
				}
			}
		}
	}
	return d
}

func (d *declared) findTyped(file *syntax.File) {
	aliases := map[string]string{}
	for i, token := range file.Tokens {
		if !token.IsWord() {
			continue
		}
		what := primitive(file, i)
		if what == "" {
			what = aliases[token.Text]
		}
		if what != "" {
			d.mentioned[what] = true
		}
		// Rust reaches a lock or an atomic through methods alone, so its names need no tracking.
		if file.Language != syntax.C || what == "" && token.Text != "weak_ptr" {
			continue
		}
		function, inFunction := file.FunctionAt(i)
		at := declaredAfter(file, i)
		switch name := file.Text(at); {
		case what == "":
			d.weak[name] = true
		case file.Text(i-3) == "=" && file.Text(i-5) == "using":
			aliases[file.Text(i-4)] = what
		case file.Text(i-1) == "typedef" || file.Text(i-3) == "typedef":
			aliases[name] = what
		case name == "":
		case inFunction && (at > function.Body || file.Text(at+1) != "("):
			d.locals[local{file, function.Span, name}] = what
		case file.Text(at+1) != ")" && (file.Text(at+1) != "," || file.Text(at-1) != "&"): // Not a prototype's parameter.
			d.typed[name] = what
		}
	}
}

// declaredAfter returns the index of the name that is declared with the type at index, or -1.
func declaredAfter(file *syntax.File, index int) int {
	if file.Text(index) == "_Atomic" {
		if index++; file.Text(index) == "(" {
			index = file.MatchingBracket(index)
		}
	}
	for i, depth := index+1, 0; i < len(file.Tokens) && file.Text(i) != ";"; i++ {
		switch text := file.Text(i); {
		case text == "<":
			depth++
		case text == ">":
			depth--
		case depth > 0 || text == "*" || text == "&" || text == "const":
		case !file.Tokens[i].IsWord() || text == "operator" || file.Text(i+1) == "::":
			return -1
		default:
			return i
		}
	}
	return -1
}

func (d *declared) findGlobals(file *syntax.File) {
	declarations := slices.Clone(file.Globals)
	for i, token := range file.Tokens {
		switch {
		case token.Text != "static":
		case file.Language == syntax.Rust:
			if file.Text(i+1) == "mut" && file.Text(i-1) != "'" {
				d.globals[file.Text(i+2)], d.written[file.Text(i+2)] = true, true
			}
		default:
			if length := slices.IndexFunc(file.Tokens[i:], func(t syntax.Token) bool { return t.Text == ";" || t.Text == "(" }); length > 0 {
				declarations = append(declarations, syntax.Span{First: i, Last: i + length})
			}
		}
	}
	if file.Language == syntax.C {
		for _, declaration := range declarations {
			d.findVariables(file, declaration)
		}
	}
}

func (d *declared) findVariables(file *syntax.File, declaration syntax.Span) {
	inValue := false
	for i := declaration.First; i < declaration.Last; i++ {
		switch text := file.Text(i); {
		case slices.Contains([]string{"typedef", "using", "constexpr", "thread_local", "_Thread_local", "__thread"}, text):
			return
		case text == "=" || text == ",":
			inValue = text == "="
		case !inValue && i > declaration.First && file.Tokens[i].IsWord() && slices.Contains([]string{"=", ";", ",", "[", "{"}, file.Text(i+1)):
			d.globals[text] = true
		}
		i = max(i, file.MatchingBracket(i))
	}
}

func isGlobal(file *syntax.File, index int) bool {
	return !isMember(file, index) && !isLocal(file, index)
}

// isLocal reports whether the word at index names a parameter or a variable of its function.
func isLocal(file *syntax.File, index int) bool {
	function, inFunction := file.FunctionAt(index)
	if !inFunction || isMember(file, index) || file.Text(index-1) == "::" {
		return false
	}
	for i := index; i > function.First; i-- {
		if file.Text(i) == "}" && file.MatchingBracket(i) < i {
			i = file.MatchingBracket(i)
		} else if file.Text(i) == file.Text(index) && declaresLocal(file, i, i < function.Body) {
			return true
		}
	}
	return false
}

func declaresLocal(file *syntax.File, i int, inSignature bool) bool {
	if file.Language != syntax.C || isMember(file, i) || !slices.Contains([]string{"=", ";", ",", ")", "{", "[", ":"}, file.Text(i+1)) {
		return false
	}
	typeEnd := i - 1
	for file.Text(typeEnd) == "*" || file.Text(typeEnd) == "&" {
		typeEnd--
	}
	start := typeEnd
	for start >= 0 && file.Tokens[start].Directive == 0 && (file.Tokens[start].IsWord() || file.Text(start) == "::") {
		start--
	}
	statement := syntax.Span{First: start + 1, Last: typeEnd}
	// Inside a call, "a * b" is a product.
	opens := inSignature || file.Text(start-1) == "for" || slices.Contains([]string{";", "{", "}"}, file.Text(start))
	return opens && start < typeEnd && file.Text(typeEnd) != "::" &&
		!file.Has(statement, "return", "else", "do", "delete", "throw", "case", "co_return", "static", "extern")
}

var (
	assignments = []string{"=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>=", "++", "--"}
	mutators    = []string{
		"push_back", "push_front", "push", "pop_back", "pop_front", "pop", "emplace", "emplace_back", "try_emplace", "insert",
		"insert_or_assign", "erase", "clear", "resize", "reset", "swap", "assign", "append",
	}
)

// isWrite reports whether the variable at index, or a part of it, is written or has its address taken.
func isWrite(file *syntax.File, index int) bool {
	before := file.Text(index - 1)
	if before == "++" || before == "--" || before == "&" && slices.Contains([]string{"(", ",", "=", "return"}, file.Text(index-2)) {
		return true
	}
	for i := index + 1; ; {
		switch file.Text(i) {
		case "[":
			i = max(i, file.MatchingBracket(i)) + 1
		case ".", "->":
			i += 2
		case "(":
			return slices.Contains(mutators, file.Text(i-1))
		default:
			return slices.Contains(assignments, file.Text(i)) && !inStaticDeclaration(file, index)
		}
	}
}

func inStaticDeclaration(file *syntax.File, index int) bool {
	for i := index; i >= 0 && !slices.Contains([]string{";", "{", "}"}, file.Text(i)); i-- {
		if file.Text(i) == "static" {
			return true
		}
	}
	return false
}
