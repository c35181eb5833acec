package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Use is a line that touches a variable.
type Use struct {
	File  string
	Line  int
	Locks []Lock
	// HandsOut is true when the line returns, or keeps, a way to the variable's contents.
	HandsOut bool
}

// setsUp matches the calls of a function that makes or destroys an object, while no other thread has it.
var setsUp = lazyregexp.New(`(?i)(mutex|rwlock|mtx|spin)_(init|destroy)$`)

// Uses lists the lines that touch a variable. It returns nil if some mention of its name cannot be placed,
// one holds a lock that cannot be named, or the work is too much.
func (p *Project) Uses(variable Variable) (uses []Use) {
	word := variable.Name[strings.LastIndexByte(variable.Name, '.')+1:]
	names, few := p.mentioning(word)
	if variable.Scope != parsers.Field && variable.Scope != parsers.Global {
		names, few = []string{variable.File}, true
	}
	if !few {
		return nil
	}
	p.steps = 0
	for _, name := range names {
		f := p.file(name)
		for _, function := range f.Functions {
			if !f.Has(function.Span, word) {
				continue
			}
			found, sure := f.bodyOf(function).uses(variable, word)
			if uses = append(uses, found...); !sure {
				return nil
			}
		}
	}
	return uses
}

func (b *body) uses(variable Variable, word string) (uses []Use, sure bool) {
	if b.isSetUp() && variable.Scope == parsers.Field {
		return nil, true
	}
	for i := b.function.Body; i < b.function.Last; i++ {
		line := b.Tokens[i].Line
		if b.Text(i) != word || len(uses) > 0 && uses[len(uses)-1].Line == line {
			continue
		}
		s, found := b.resolve(i, 0)
		if found && s.Name == "" {
			return nil, false
		}
		// An extern declaration stands elsewhere than the definition.
		if !found || s.Name != variable.Name || s.local != nil && s.at == i || s.Variable != variable && (s.static || variable.Scope != parsers.Global) {
			continue
		}
		statement := b.statementAround(syntax.Span{First: i, Last: i})
		keeps := slices.ContainsFunc(b.locals, func(l local) bool { return l.value.Holds(i) && (l.pointer || l.reference) })
		held := b.heldAt(i, b.heldByCallers(i, 0), nil, 0)
		if b.project.steps > maxSteps || slices.ContainsFunc(held, func(l Lock) bool { return l.Name == "" }) {
			return nil, false
		}
		uses = append(uses, Use{
			File: b.path, Line: line, Locks: held,
			HandsOut: keeps || b.Text(statement.First) == "return" && b.handsOut(),
		})
	}
	return uses, true
}

func (b *body) isSetUp() bool {
	names := strings.Split(b.function.Name, "::")
	if last := len(names) - 1; last > 0 && strings.TrimPrefix(names[last], "~") == names[last-1] {
		return len(b.lambdas) == 0
	}
	return slices.ContainsFunc(b.In(b.function.Span), func(t syntax.Token) bool { return setsUp.MatchString(t.Text) })
}

// heldByCallers gives the locks that all calls in the function's file hold, as for a helper such as "flush_locked".
func (b *body) heldByCallers(at, depth int) (common []Lock) {
	if lambda := b.blockOf(at); lambda.First != b.function.Body {
		// The condition that a wait checks runs under the caller's lock.
		for i := lambda.First; i > b.function.Body && b.Text(i) != ";"; i-- {
			if strings.HasPrefix(b.Text(i), "wait") && b.Text(i+1) == "(" && b.MatchingBracket(i+1) > at {
				return b.heldAt(i, nil, nil, 0)
			}
		}
		return nil
	}
	first := true
	for _, i := range b.positionsOf(b.function.BareName()) {
		if depth >= 2 || b.project.steps > maxSteps {
			return nil
		}
		function, inside := b.FunctionAt(i)
		if !inside || i < function.Body || function == b.function || isSelector(b.Text(i-1)) && b.Text(i-2) != "this" && b.self(at) == nil {
			continue
		}
		caller := b.bodyOf(function)
		held := caller.heldAt(i, caller.heldByCallers(i, depth+1), nil, 0)
		if first {
			common, first = slices.Clone(held), false
		}
		common = slices.DeleteFunc(common, func(l Lock) bool {
			return b.Text(i+1) != "(" || !slices.ContainsFunc(held, func(other Lock) bool { return other.ID == l.ID })
		})
		if len(common) == 0 {
			return nil
		}
	}
	return common
}

func (f *file) positionsOf(word string) []int {
	if f.positions == nil {
		f.positions = map[string][]int{}
		for i, token := range f.Tokens {
			if token.IsWord() {
				f.positions[token.Text] = append(f.positions[token.Text], i)
			}
		}
	}
	return f.positions[word]
}
