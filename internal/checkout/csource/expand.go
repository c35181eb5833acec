package csource

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxExpanded bounds the tokens that the macros of one file may make, as each level can double them.
const maxExpanded = 500_000

// maxNested bounds the macros that are expanded within one another.
const maxNested = 200

// Expanded gives the project as it reads with its own macros expanded. What one stands for keeps the lines of its use.
// A macro stays as it is where the build decides what it means.
func (p *Project) Expanded() *Project {
	if p.expanded == nil {
		p.expanded = New(p.tree, func(name string) *syntax.File {
			e := expander{file: p.file(name), known: map[string][]macro{}, left: maxExpanded}
			return syntax.FromTokens(syntax.C, e.expandFile())
		})
		p.expanded.isExpanded = true
	}
	return p.expanded
}

// macro is one #define or #undef.
type macro struct {
	name string
	// at is the directive's first token.
	at         int
	parameters []string
	body       []string
	// conditional is true inside an #if, other than one that only keeps a definition from being made twice.
	takesArguments, variadic, undefines, conditional bool
	// isDefault is true for one that is made only if its name has no definition yet.
	isDefault bool
}

// readMacros indexes a file's #define and #undef directives by name.
func (f *file) readMacros() map[string][]macro {
	if f.definitions != nil {
		return f.definitions
	}
	f.definitions = map[string][]macro{}
	var conditions []bool
	guarded := -1
	for i := 0; i < len(f.Tokens); i++ {
		if f.Tokens[i].Directive == 0 {
			continue
		}
		span := f.Directive(i)
		switch word, last := f.Text(i+1), len(conditions)-1; {
		case strings.HasPrefix(word, "if"):
			guards := (word == "ifndef" || f.Text(i+2) == "!") && f.Text(span.Last+2) == "define" && f.Has(span, f.Text(span.Last+3))
			if conditions = append(conditions, !guards); guards {
				guarded = span.Last + 1
			}
		case strings.HasPrefix(word, "el") && last >= 0:
			conditions[last] = true
		case word == "endif" && last >= 0:
			conditions = conditions[:last]
		case (word == "define" || word == "undef") && span.Last > i+1:
			m := f.macroAt(span)
			m.undefines, m.conditional, m.isDefault = word == "undef", slices.Contains(conditions, true), i == guarded
			f.definitions[m.name] = append(f.definitions[m.name], m)
		}
		i = span.Last
	}
	return f.definitions
}

func (f *file) macroAt(span syntax.Span) macro {
	m, next := macro{name: f.Text(span.First + 2), at: span.First}, span.First+3
	if next <= span.Last && f.Text(next) == "(" && f.touch(next-1, next) {
		m.takesArguments = true
		for _, parameter := range arguments(f.File, next) {
			name := f.Text(parameter.First)
			if m.variadic = f.Text(parameter.Last) == "."; name == "." {
				name = "__VA_ARGS__"
			}
			m.parameters = append(m.parameters, name)
		}
		next = f.MatchingBracket(next) + 1
	}
	for i := next; i <= span.Last; i++ {
		if slices.Contains(attributes, f.Text(i)) && f.Text(i+1) == "(" {
			// Definitions for several compilers often differ in nothing else.
			i = f.MatchingBracket(i + 1)
		} else if m.body = append(m.body, f.Text(i)); f.Text(i) == "#" && f.Text(i+1) == "#" && f.touch(i, i+1) {
			m.body[len(m.body)-1], i = "##", i+1
		}
	}
	return m
}

// touch reports whether nothing stands between two tokens.
func (f *file) touch(a, b int) bool {
	return f.Tokens[a].Line == f.Tokens[b].Line && f.Tokens[a].Column+len(f.Text(a)) == f.Tokens[b].Column
}

// isStatement is true for a body that has no value, such as that of an assertion or of one that is switched off.
func (m macro) isStatement() bool {
	text := strings.Join(m.body, " ")
	return text == "" || strings.HasPrefix(text, "do ") || strings.HasPrefix(strings.TrimLeft(text, "( "), "void )")
}

// expander expands one file.
type expander struct {
	*file
	// at is the token of the file that is being expanded.
	at int
	// known has the definitions in the file's headers, as they are asked for.
	known map[string][]macro
	left  int
}

// expandFile gives no column to the tokens that it makes.
func (e *expander) expandFile() (all []syntax.Token) {
	texts := make([]string, len(e.Tokens))
	for i, token := range e.Tokens {
		texts[i] = token.Text
	}
	for e.at = 0; e.at < len(texts); e.at++ {
		token := e.Tokens[e.at]
		if token.Directive != 0 || !token.IsWord() {
			all = append(all, token)
			continue
		}
		made, used := e.expandFirst(texts[e.at:], nil)
		use := e.Tokens[e.at : e.at+used]
		if used == 0 || e.left < 0 || slices.ContainsFunc(use, func(t syntax.Token) bool { return t.Directive != 0 }) {
			all = append(all, token)
			continue
		}
		for _, text := range made {
			all = append(all, syntax.Token{Text: text, Line: token.Line, EndLine: use[used-1].EndLine})
		}
		e.at += used - 1
	}
	return all
}

// meanings gives the definitions of which one is sure to hold. Several are given only if all can stand in a row.
func (e *expander) meanings(name string) []macro {
	all, read := e.known[name]
	if !read {
		for _, header := range e.visible()[1:] {
			all = append(all, header.readMacros()[name]...)
		}
		all = slices.Clip(append(all, e.replacements(name, all)...))
		e.known[name] = all
	}
	e.left -= len(all) + len(e.readMacros()[name])
	for _, m := range e.readMacros()[name] {
		switch {
		case m.at > e.at:
		case m.undefines && !m.conditional:
			all = nil
		default:
			all = append(all, m)
		}
	}
	alike, statements := true, true
	for _, m := range all {
		// A name with no arguments may be a variable's or a member's where the condition does not hold.
		if m.undefines || m.takesArguments != all[0].takesArguments || m.conditional && !m.takesArguments && !macroName.MatchString(name) {
			return nil
		}
		alike = alike && slices.Equal(m.body, all[0].body) && slices.Equal(m.parameters, all[0].parameters)
		statements = statements && m.isStatement()
	}
	if alike {
		return all[:min(len(all), 1)]
	} else if statements {
		return all
	}
	return nil
}

// replacements gives the definitions that a header cannot see, and that its includers may put in place of a default.
func (e *expander) replacements(name string, included []macro) (all []macro) {
	isDefault := func(m macro) bool { return m.isDefault }
	if strings.HasPrefix(path.Ext(e.path), ".c") || !slices.ContainsFunc(included, isDefault) && !slices.ContainsFunc(e.readMacros()[name], isDefault) {
		return nil
	}
	files, few := e.project.mentioning(name)
	if !few {
		return []macro{{undefines: true}}
	}
	for _, each := range files {
		if other := e.project.file(each); !slices.Contains(e.visible(), other) {
			all = append(all, other.readMacros()[name]...)
		}
	}
	return slices.DeleteFunc(all, func(m macro) bool { return m.undefines })
}

// expandFirst expands the macro that some tokens start with, and says how many of them that takes. It takes none if there is no macro.
func (e *expander) expandFirst(texts, active []string) (made []string, used int) {
	if e.left < 0 || len(active) == maxNested || slices.Contains(active, texts[0]) {
		return nil, 0
	}
	meanings := e.meanings(texts[0])
	if len(meanings) == 0 {
		return nil, 0
	}
	var given [][]string
	if used = 1; meanings[0].takesArguments {
		if given, used = splitCall(texts); used == 0 {
			e.left -= 1 + len(given)
			return nil, 0
		}
	}
	e.left -= used
	for i, m := range meanings {
		body, fits := e.substitute(m, given, active)
		if !fits {
			return nil, 0
		}
		if i > 0 {
			made = append(made, ";")
		}
		made = append(made, e.expand(body, append(slices.Clip(active), m.name))...)
	}
	return made, used
}

func (e *expander) expand(texts, active []string) (made []string) {
	for e.left -= len(texts); len(texts) > 0 && e.left >= 0; {
		more, used := e.expandFirst(texts, active)
		if used == 0 {
			more, used = texts[:1], 1
		}
		made, texts = append(made, more...), texts[used:]
	}
	return made
}

// splitCall reads the arguments that follow a macro's name. Only parentheses hide a comma from the preprocessor.
func splitCall(texts []string) (given [][]string, used int) {
	if len(texts) < 2 || texts[1] != "(" {
		return nil, 0
	}
	for i, first, depth := 2, 2, 0; i < len(texts); i++ {
		switch text := texts[i]; {
		case text == "(":
			depth++
		case text == ")" && depth > 0:
			depth--
		case text == ")":
			return append(given, texts[first:i]), i + 1
		case text == "," && depth == 0:
			given, first = append(given, texts[first:i]), i+1
		}
	}
	return given, 0
}

func (e *expander) substitute(m macro, given [][]string, active []string) (made []string, fits bool) {
	if last := len(m.parameters) - 1; m.variadic && len(given) >= last {
		var rest []string
		for _, each := range given[last:] {
			rest = append(append(rest, ","), each...)
		}
		given = append(slices.Clone(given[:last]), rest[min(len(rest), 1):])
	}
	if m.takesArguments && len(given) != max(len(m.parameters), 1) {
		return nil, false
	}
	// joins is true while the last token waits for what ## adds to it.
	joins := false
	for i := 0; i < len(m.body) && e.left >= 0; i++ {
		next := m.body[i : i+1]
		pasted := i+1 < len(m.body) && m.body[i+1] == "##"
		if at := slices.Index(m.parameters, next[0]); at >= 0 && (pasted || i > 0 && m.body[i-1] == "##") {
			next = given[at]
			e.left -= len(next)
		} else if at >= 0 {
			next = e.expand(given[at], active)
		} else if next[0] == "#" {
			next, i = []string{`""`}, i+1
		}
		if joins && len(next) > 0 && made[len(made)-1] != "," {
			made[len(made)-1] += next[0]
			e.left -= len(made[len(made)-1])
			made = append(made, next[1:]...)
		} else {
			made = append(made, next...)
		}
		if joins = pasted && (joins || len(next) > 0); pasted {
			i++
		}
	}
	return made, true
}
