package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Position is a frame in a file of the project. Callee is the function that it was calling, or empty.
type Position struct {
	File   string
	Frame  parsers.Frame
	Callee string
}

// plainFunction takes the last word of a function that is no template, lambda or operator.
var plainFunction = lazyregexp.New(`^(?:\(anonymous namespace\)::)?(?:(\w+)::)*(\w+)(?:\([^()]*\)(?: const)?)?$`)

// calledByName gives the word by which the source calls a function, or "" if it needs none, as for a constructor.
func (f *file) calledByName(function string) string {
	match := plainFunction.FindStringSubmatch(function)
	if match == nil || match[1] == match[2] || match[2] == "operator" || match[2][0] == '_' || f.classOf(match[2:], 0) != nil {
		return ""
	}
	return match[2]
}

// Fits is false if a frame cannot have been at its line, and so the file has changed since.
func (p *Project) Fits(at Position) bool {
	f, frame := p.file(at.File), at.Frame
	if frame.Line == 0 || len(f.Tokens) == 0 {
		return true
	}
	line := f.On(frame.Line, frame.Line)
	if line.First > line.Last || frame.Column > 0 && !slices.ContainsFunc(f.In(line), func(t syntax.Token) bool { return t.Column == frame.Column }) {
		return false
	}
	spot, found := p.SpotAt(at.File, frame)
	if !found {
		// What a macro or the compiler defines is in no function that the file shows.
		name := f.calledByName(frame.Function)
		return !slices.ContainsFunc(f.Functions, func(each syntax.Function) bool { return name != "" && each.BareName() == name })
	}
	callee := f.calledByName(at.Callee)
	return callee == "" || spot.mayCall(callee)
}

// mayCall is true if the statement names a function, or calls what could stand for it: a macro, a pointer or an object.
func (s Spot) mayCall(name string) bool {
	for i := s.statement.First; i <= s.statement.Last; i++ {
		word := s.Text(i)
		if word == name || macroName.MatchString(word) || isWord(s.File, i) && s.isDefined(word) {
			return true
		}
		// The cleanup attribute calls a function where a block is left.
		if slices.Contains(leaves, word) || word == "}" {
			if strings.Contains(s.project.tree.Text(s.path), "cleanup") || slices.ContainsFunc(s.In(s.function.Span), func(t syntax.Token) bool { return s.isMacro(t.Text) }) {
				return true
			}
		}
		if s.Text(i+1) != "(" || !endsValue(s.File, i) {
			continue
		}
		if _, isVariable := s.resolve(i, 0); isVariable || !isWord(s.File, i) || isSelector(s.Text(i-1)) && s.definition(word) == nil {
			return true
		}
	}
	return false
}

// isDefined also knows a macro that only renames.
func (b *body) isDefined(word string) bool {
	return slices.ContainsFunc(b.visible(), func(f *file) bool { return f.defined[word] })
}
