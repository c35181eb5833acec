package brief

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// symbol is a variable, a field or a function. One that is known by name alone has no file.
type symbol struct {
	name string
	kind symbolKind
	file string
	line int
}

type symbolKind int

const (
	stateSymbol symbolKind = iota
	// localSymbol is a variable of a function, which its closures may share.
	localSymbol
	functionSymbol
)

// use is one mention of a symbol.
type use struct {
	symbol
	at    int
	write bool
}

// index knows what the names in one language's source stand for.
type index interface {
	uses(*source) []use
	// reach returns the files in which a symbol can be used.
	reach(symbol) []string
	// definitions returns the functions that a call from a file may reach.
	definitions(symbol, *source) []*unit
}

// nameIndex reads C, C++ and Rust, in which racedesk takes one name for one thing.
type nameIndex struct {
	*tree
	language syntax.Language
	used     map[*source][]use
}

var assignments = []string{"=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>=", "++", "--"}

func (x *nameIndex) uses(s *source) []use {
	if found, ok := x.used[s]; ok {
		return found
	}
	declared := map[string]symbol{}
	for _, visible := range slices.Backward(x.visibleFrom(s)) {
		addDeclarations(declared, visible)
	}
	var found []use
	for i, token := range s.Tokens {
		if !token.IsWord() || keywords[token.Text] {
			continue
		}
		before, after := s.Text(i-1), s.Text(i+1)
		if after == "[" {
			after = s.Text(s.MatchingBracket(i+1) + 1)
		}
		state, isDeclared := declared[token.Text]
		switch {
		case after == "(":
			found = append(found, use{symbol: symbol{name: token.Text, kind: functionSymbol}, at: token.Line})
			continue
		case isDeclared && (x.language != syntax.Rust || before == "." || token.Text == strings.ToUpper(token.Text)):
		case before == "." || before == "->" && x.language == syntax.C:
			state = symbol{name: token.Text}
		default:
			state = symbol{name: token.Text, kind: localSymbol}
		}
		// What a method does to its object cannot be told by name, so any call may write.
		calls := (after == "." || after == "->") && s.Text(i+3) == "("
		found = append(found, use{state, token.Line, calls || slices.Contains(assignments, after) || before == "++" || before == "--"})
	}
	x.used[s] = found
	return found
}

// visibleFrom returns a file and the project's headers that it includes.
func (x *nameIndex) visibleFrom(s *source) []*source {
	visible := []*source{s}
	for i, token := range s.Tokens {
		if token.Text != "include" || token.Directive == 0 {
			continue
		}
		name := strings.Trim(strings.TrimSpace(s.lines[token.Line-1][token.Column+len("include")-1:]), `"<>`)
		if quoted := s.Text(i + 1); strings.HasPrefix(quoted, `"`) {
			name = strings.Trim(quoted, `"`)
		}
		if header := x.Match(path.Join(path.Dir(s.path), name)); header != "" {
			visible = append(visible, x.source(header))
		}
	}
	return visible
}

// addDeclarations notes the members and globals of a file: names outside functions and parameter lists.
func addDeclarations(declared map[string]symbol, s *source) {
	ends := []string{";", "=", "{", "[", ",", "GUARDED_BY", "ABSL_GUARDED_BY"}
	if s.Language == syntax.Rust {
		ends = []string{":"}
	}
	bodies := map[int]int{}
	for _, function := range s.Functions {
		bodies[function.First] = function.Last
	}
	for i := 0; i < len(s.Tokens); i++ {
		token := s.Tokens[i]
		if last, ok := bodies[i]; ok {
			i = last
		} else if token.Text == "(" {
			i = s.MatchingBracket(i)
		} else if token.IsWord() && token.Directive == 0 && slices.Contains(ends, s.Text(i+1)) &&
			!slices.Contains([]string{"class", "struct", "namespace", "enum", "union", "using", "public", "::", "<", "="}, s.Text(i-1)) {
			declared[token.Text] = symbol{name: token.Text, file: s.path, line: token.Line}
		}
	}
}

func (x *nameIndex) reach(s symbol) []string { return x.Mentioning(x.language, s.name) }

// maxNamesakes is the most functions of one name that are taken for what a call may reach.
const maxNamesakes = 3

func (x *nameIndex) definitions(s symbol, from *source) []*unit {
	if vocabulary[s.name] {
		return namesakes(x.tree, s.name, []string{from.path}, from)
	}
	return namesakes(x.tree, s.name, x.reach(s), from)
}

// namesakes returns the functions of a name that lie nearest to a file, unless they are too many to mean anything.
func namesakes(t *tree, name string, files []string, from *source) (found []*unit) {
	nearest := -1
	for _, file := range files {
		near := nearness(file, from.path)
		if near < nearest {
			continue
		}
		for _, function := range t.source(file).functions {
			if function.bareName() != name {
				continue
			}
			if near > nearest {
				found, nearest = nil, near
			}
			found = append(found, function)
		}
	}
	if len(found) > maxNamesakes {
		return nil
	}
	return found
}

// nearness counts the folders that two files share.
func nearness(a, b string) (folders int) {
	x, y := strings.Split(path.Dir(a), "/"), strings.Split(path.Dir(b), "/")
	for folders < min(len(x), len(y)) && x[folders] == y[folders] {
		folders++
	}
	return folders
}
