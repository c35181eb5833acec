package exclusions

import (
	"maps"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// macro says what a macro that holds a no_sanitize attribute does.
type macro int

const (
	harmless macro = iota
	// hidesNamed is for a macro that is given the sanitizer's name, as in NO_SANITIZE("thread").
	hidesNamed
	hides
)

// effect says what the word at index does to ThreadSanitizer. Parameters are those of the macro
// that it stands in.
func effect(file *syntax.File, index int, macros map[string]macro, parameters []string) macro {
	word := strings.Trim(file.Text(index), "_")
	switch {
	case !file.Tokens[index].IsWord() || strings.HasPrefix(file.Text(index-2), "__has_"):
		return harmless
	case word == "no_sanitize_thread" || word == "disable_sanitizer_instrumentation" ||
		strings.HasSuffix(word, "NO_SANITIZE_THREAD") || macros[file.Text(index)] == hides:
		return hides
	case file.Text(index+1) != "(":
		return harmless
	}
	arguments := syntax.Span{First: index + 1, Last: file.MatchingBracket(index + 1)}
	if word == "sanitize" && file.Language == syntax.Rust {
		for i := arguments.First; i < arguments.Last; i++ {
			if file.Text(i) == "thread" && file.Text(i+2) == `"off"` {
				return hides
			}
		}
	}
	if word != "no_sanitize" && macros[file.Text(index)] != hidesNamed {
		return harmless
	}
	for _, argument := range file.In(arguments) {
		if names := strings.Split(strings.Trim(argument.Text, `"`), ","); slices.Contains(names, "thread") || slices.Contains(names, "all") {
			return hides
		}
	}
	if file.Has(arguments, parameters...) {
		return hidesNamed
	}
	return harmless
}

// findMacros returns the macros that hide code, also by way of one another.
func findMacros(files []*syntax.File) map[string]macro {
	macros := map[string]macro{}
	for grew := true; grew; {
		grew = false
		for _, file := range files {
			for _, define := range file.Defines() {
				name, parameters := file.Text(define.First+2), []string{"__VA_ARGS__"}
				for i := define.First + 4; file.Text(define.First+3) == "(" && i < file.MatchingBracket(define.First+3); i++ {
					parameters = append(parameters, file.Text(i))
				}
				for i := define.First + 3; i <= define.Last; i++ {
					if does := effect(file, i, macros, parameters); does > macros[name] {
						macros[name], grew = does, true
					}
				}
			}
		}
	}
	return macros
}

// followMacros adds the files that use a hiding macro, until those define no further one.
func (t *tree) followMacros() {
	for searched := 0; ; searched = len(t.macros) {
		var files []*syntax.File
		held := map[string]bool{}
		for _, file := range t.attributed {
			files, held[file.path] = append(files, file.parsed), true
		}
		if t.macros = findMacros(files); len(t.macros) == searched {
			return
		}
		names := slices.Collect(maps.Keys(t.macros))
		t.each(func(name string) bool { return syntax.LanguageOf(name) == syntax.C && !held[name] }, func(name string, text []byte) {
			if holdsAny(text, names...) {
				t.attributed = append(t.attributed, newSource(name, text))
			}
		})
	}
}

func (s *Scan) attributes() []triage.Exclusion {
	var onBase []*syntax.File
	for _, file := range s.tree.attributed {
		if s.Change.File(file.path) == nil {
			onBase = append(onBase, file.parsed)
		}
	}
	if s.Change != nil {
		for _, changed := range s.Change.Files {
			if syntax.LanguageOf(changed.Path) == syntax.C {
				onBase = append(onBase, changed.Code().Old)
			}
		}
	}
	oldMacros := findMacros(onBase)
	return s.judge(s.tree.attributed, func(source source) []mark {
		file := source.parsed
		var marks []mark
		for i, token := range file.Tokens {
			if token.Directive != 0 && file.Text(file.Directive(i).First+1) != "pragma" || effect(file, i, s.tree.macros, nil) != hides {
				continue
			}
			m := attributeMark(file, i)
			m.kind, m.line, m.byNewMacro = triage.ExcludedByNoSanitize, token.Line, effect(file, i, oldMacros, nil) != hides
			// The two branches of an #if may spell one attribute in two ways.
			if len(marks) == 0 || marks[len(marks)-1].covers != m.covers {
				marks = append(marks, m)
			}
		}
		return marks
	})
}

// attributeMark works out what the attribute at index applies to.
func attributeMark(file *syntax.File, index int) mark {
	rest := syntax.Span{First: index, Last: len(file.Tokens) - 1}
	if file.Tokens[index].Directive != 0 {
		for i := index; i < rest.Last; i++ {
			if file.Text(i) == "attribute" && file.Text(i+1) == "pop" {
				rest.Last = i
			}
		}
		return mark{covers: rest}
	}
	if function, ok := file.FunctionAt(index); ok {
		return mark{name: function.Name, covers: function.Span}
	}
	if file.Language == syntax.Rust && file.Has(syntax.Span{First: max(index-8, 0), Last: index}, "!") {
		return mark{covers: rest}
	}
	// What is left is a prototype, or a Rust module or impl.
	end := index
	for end < rest.Last && file.Text(end) != ";" && file.Text(end) != "{" {
		end++
	}
	m := mark{covers: syntax.Span{First: index, Last: max(end, file.MatchingBracket(end))}}
	if file.Language == syntax.C {
		m.name = prototypeName(file, index, end)
		m.declares = m.name
	}
	return m
}

func prototypeName(file *syntax.File, attribute, end int) string {
	start := attribute
	for start > 0 && file.Tokens[start-1].Directive == 0 && !slices.Contains([]string{";", "{", "}"}, file.Text(start-1)) {
		start--
	}
	for i := start; i < end; i = max(i, file.MatchingBracket(i)) + 1 {
		word := file.Text(i)
		if i != attribute && file.Tokens[i].IsWord() && file.Text(i+1) == "(" && word != "__attribute__" && word != strings.ToUpper(word) {
			return word
		}
	}
	return ""
}
