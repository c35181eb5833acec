package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Spot is one line of a function.
type Spot struct {
	*body
	line int
	// tokens are those of the line, and statement those of the statements that it is part of.
	tokens, statement syntax.Span
}

// SpotAt finds a frame's line in a file of the project. It returns false if another function is there.
func (p *Project) SpotAt(name string, frame parsers.Frame) (Spot, bool) {
	f := p.file(name)
	tokens := f.On(frame.Line, frame.Line)
	if tokens.First > tokens.Last {
		return Spot{}, false
	}
	function, found := f.FunctionAt(tokens.Last)
	if !found {
		function, found = f.FunctionAt(tokens.First)
	}
	// One macro may define several.
	for _, each := range f.Functions {
		if tokens.Holds(each.Body) && f.Tokens[each.Body].Column == 0 && each.Name == frame.Function {
			function, found, tokens = each, true, each.Span
		}
	}
	if bare := function.BareName(); !found || !function.Test && !macroName.MatchString(bare) &&
		!strings.Contains(frame.Function, bare) && !strings.Contains(frame.Function, "operator") && frame.Function != "_FUN" {
		return Spot{}, false
	}
	b := f.bodyOf(function)
	return Spot{b, frame.Line, tokens, b.statementAround(tokens)}, true
}

// Place gives the spot's file and line.
func (s Spot) Place() (string, int) { return s.path, s.line }

// callsOf returns the opening parenthesis of each call of a function.
func (s Spot) callsOf(name string) (calls []int) {
	for i := max(s.statement.First, s.function.Body); i <= s.statement.Last; i++ {
		if s.Text(i) == name && s.Text(i+1) == "(" {
			calls = append(calls, i+1)
		}
	}
	return calls
}

// Reference is one mention of memory that threads can share.
type Reference struct {
	Variable
	// Reads and Writes are what the statement itself does. Changed is true where a library's code may write it.
	Reads, Writes, Changed bool
	// Receives is true for the object of a method or an operator, and for a function's first argument.
	Receives bool
	// Indirect is true when it is reached through another name. Contents is true for what it points to or holds.
	Indirect, Contents bool
	// Pointee is true where it is a pointer, and a write goes to what it points to.
	Pointee bool
	// Global names the global whose own bytes it is, and Local is true if they are on a stack.
	Global string
	Local  bool
	// Scalar is true for a number or a pointer itself.
	Scalar bool
	// Via names the variable from which pointers lead to memory with no name, as from a list to its nodes.
	Via string
	// Address is true for a pointer itself, and Narrow for a number that is shorter than one.
	Address, Narrow bool
	// Synchronises is true for a mutex, an atomic and the like.
	Synchronises bool
	Line, Column int

	token int
}

var (
	assignments = strings.Fields(`= += -= *= /= %= |= &= ^= <<= >>= ++ --`)
	scalar      = lazyregexp.New(`^(bool|_Bool|char|short|int|long|unsigned|float|double|s?size_t|u?int\w*_t|time_t|off_t)$`)
	synchronous = lazyregexp.New(`(?i)mutex|mtx|rwlock|spin_?lock|atomic|condition_variable|_cond_t|^sem_t|once`)
)

// References lists what the statement at the top of a stack touches. A reference with no name
// stands for memory that could be anything, such as what a macro touches.
func References(stack []Spot) (all []Reference) {
	spot := stack[0]
	for i := max(spot.statement.First, spot.function.First); i <= spot.statement.Last; i++ {
		if spot.Text(i) == "sizeof" && spot.Text(i+1) == "(" {
			i = spot.MatchingBracket(i + 1)
		} else if reference, shared := spot.referenceAt(i, stack[1:]); shared {
			all = append(all, reference)
		}
	}
	return all
}

func (b *body) referenceAt(i int, callers frames) (Reference, bool) {
	if !isWord(b.File, i) || b.Tokens[i].Directive != 0 {
		return Reference{}, false
	}
	s, found := b.resolve(i, 0)
	if !found {
		return b.opaque(i)
	}
	if s.local != nil && s.at == i || s.constant && !s.pointer && !s.reference {
		return Reference{}, false
	}
	r := b.usage(i, s)
	r.Variable, r.Synchronises = s.Variable, slices.ContainsFunc(s.types[:1], synchronous.MatchString)
	inPlace := !r.Contents || s.array
	if s.local == nil {
		if inPlace {
			r.Global = b.globalAround(i, 0)
		}
		return r, r.Reads || r.Writes || r.Changed
	}
	if s.reference || b.isAlias(s) && (r.Contents || r.Changed && !r.Writes) {
		target, known := b.aliased(*s.local, callers, 0)
		// A pointer of another type may hold the variable's address.
		copied := r.Pointee && known && target.pointer && !target.array && target.types[0] == s.types[0] && b.Text(s.at-2) != "*"
		if known && target.local == nil {
			r.Variable, r.Indirect, r.Pointee = target.Variable, true, copied
			return r, r.Reads || r.Writes || r.Changed
		}
		if known || s.local.position > 0 || !b.isCaptured(*s.local) {
			// Another function's local has the name that it has there.
			r.Variable, r.Indirect, r.Pointee = target.Variable, true, copied
			return r, (r.Reads && (r.Contents || s.reference) || r.Writes || r.Changed) && (known || s.types[0] != "auto" || s.reference || s.pointer || r.Contents)
		}
	}
	r.Local = inPlace && !r.Changed
	if b.isCaptured(*s.local) {
		r.Scope = parsers.Captured
	} else if !b.isLent(*s.local) {
		return Reference{}, false
	}
	return r, r.Reads || r.Writes || r.Changed
}

// opaque stands for the accesses in a macro, or through what a call returns.
func (b *body) opaque(i int) (Reference, bool) {
	r := Reference{Line: b.Tokens[i].Line, token: i}
	if b.isMacro(b.Text(i)) {
		r.Reads, r.Writes, r.Changed = true, true, true
		return r, true
	}
	if b.Text(i+1) != "(" || i <= b.function.Body || slices.Contains(statements, b.Text(i)) {
		return r, false
	}
	callee := b.definition(b.Text(i))
	if callee == nil || !callee.handsOut() {
		return r, false
	}
	target, _ := callee.returned(0)
	r = b.usage(b.MatchingBracket(i+1), symbol{declaration: callee.result()})
	r.Variable, r.Indirect, r.Pointee, r.token = target.Variable, true, false, i
	return r, r.Contents || r.Changed || callee.result().reference && (r.Reads || r.Writes)
}

// usage reads what the code around a token does with the value that ends there.
func (b *body) usage(i int, s symbol) Reference {
	r := Reference{Line: b.Tokens[i].Line, Column: b.Tokens[i].Column, token: i}
	isPlain := len(s.types) > 0 && scalar.MatchString(s.types[0])
	start, next := b.chainStart(i), i+1
	follows := b.Text(next) == "[" || b.Text(next) == "->"
walk:
	for {
		switch text := b.Text(next); {
		case text == "[" && b.MatchingBracket(next) > next:
			r.Contents, r.Receives, next = true, true, b.MatchingBracket(next)+1
		case isSelector(text):
			if _, isMember := b.resolve(next+1, 0); isMember {
				// The member has a reference of its own. On the way there, a pointer or a container is only looked at.
				r.Reads = (text == "->" || r.Contents) && !s.array && s.local == nil
				r.Changed, r.Contents = r.Contents && s.IsMap, false
				return r
			}
			if next += 2; b.Text(next) == "(" && b.MatchingBracket(next) > next {
				next = b.MatchingBracket(next) + 1
			}
			r.Contents, r.Receives = true, true
		case text == ")" && b.Text(start-1) == "*" && b.MatchingBracket(next) == start-2 && !endsValue(b.File, start-3):
			r.Contents, follows, start, next = true, true, start-2, next+1
		default:
			break walk
		}
	}
	unary := func(text string) bool { return b.Text(start-1) == text && !endsValue(b.File, start-2) }
	if unary("*") {
		// In *p++ the pointer is written too.
		r.Contents, follows, start = true, follows || b.Text(next) != "++" && b.Text(next) != "--", start-1
	}
	r.Writes = slices.Contains(assignments, b.Text(next)) || b.Text(next) == ">" && b.Text(next+1) == ">=" || unary("++") || unary("--")
	addressed := unary("&")
	r.Reads = !addressed && (b.Text(next) != "=" || r.Contents && !s.array)
	if addressed {
		start--
	}
	isArgument := b.Text(start-1) == "(" || b.Text(start-1) == ","
	r.Receives = r.Receives || r.Writes || b.Text(start-2) == "delete" || b.Text(start-1) == "delete" || b.Text(start-1) == "(" && endsValue(b.File, start-2)
	r.Changed = addressed || r.Writes || (r.Receives || isArgument || b.Text(next) == "<<") && (!isPlain || (s.pointer || s.array) && !r.Contents)
	r.Changed = r.Changed && (r.Writes || !s.constant || !isPlain)
	if s.pointer && r.Changed && !r.Writes && !addressed && !follows {
		// A library gets a copy of the pointer, except where it swaps two.
		follows = !b.Has(b.statementAround(syntax.Span{First: i, Last: i}), "swap", "exchange", "tie")
	}
	r.Pointee = follows && !s.array && b.isPointer(s)
	r.Address, r.Narrow = s.pointer && !s.array && !r.Contents, s.narrow && !s.pointer && !s.array
	r.Scalar = (isPlain || s.pointer) && !s.array && !s.reference && !r.Contents
	return r
}

// isPointer counts smart pointers too.
func (b *body) isPointer(s symbol) bool {
	if len(s.types) == 0 || s.pointer {
		return s.pointer
	}
	if s.types[0] == "auto" && s.local != nil && s.value.First < s.value.Last {
		return b.Has(syntax.Span{First: s.value.First, Last: min(s.value.First+2, s.value.Last)}, "new", "make_unique", "make_shared")
	}
	return s.types[0] == "unique_ptr" || s.types[0] == "shared_ptr"
}

// chainStart goes back from a member to the start of the expression that it is selected from.
func (b *body) chainStart(i int) int {
	for i > b.function.First {
		switch text := b.Text(i); {
		case (text == ")" || text == "]") && b.MatchingBracket(i) < i:
			if i = b.MatchingBracket(i); b.Text(i-1) == ">" {
				i = b.templateStart(i-1) - 1
			} else if endsValue(b.File, i-1) {
				i--
			} else {
				return i
			}
		case isSelector(b.Text(i-1)) || b.Text(i-1) == "::" && isWord(b.File, i-2):
			i -= 2
		default:
			return i
		}
	}
	return i
}

// globalAround names the global that a variable is, or is a member of.
func (b *body) globalAround(i, depth int) string {
	s, found := b.resolve(i, 0)
	switch {
	case !found || s.reference || depth > maxDepth:
	case s.Scope == parsers.Global:
		return s.Name
	case b.Text(i-1) == ".":
		return b.globalAround(i-2, depth+1)
	}
	return ""
}

func (b *body) isCaptured(l local) bool {
	return slices.ContainsFunc(b.occurrences(l), func(i int) bool { return b.blockOf(i) != b.blockOf(l.at) && !b.isParameterOf(l, i) })
}

// isParameterOf tells a lambda's own parameter, which stands before its body, from what it captures.
func (b *body) isParameterOf(l local, i int) bool {
	return l.end == b.blockOf(i).Last && l.position == 0
}

// isLent reports whether a local's address is given away.
func (b *body) isLent(l local) bool {
	return slices.ContainsFunc(b.occurrences(l), func(i int) bool {
		return b.Text(i-1) == "&" && !endsValue(b.File, i-2) || b.Text(i-1) == "(" && b.isCast(i-1) ||
			l.array && (b.Text(i+1) == "," || b.Text(i+1) == ")")
	})
}

// IsCheckThenAct reports whether a reference is in a condition that leads to a write of its variable, or is that write.
func (s Spot) IsCheckThenAct(r Reference) bool {
	mentions := func(span syntax.Span, writing bool) bool {
		for i := span.First; i <= span.Last; i++ {
			if s.Text(i) == s.Text(r.token) {
				if other, shared := s.referenceAt(i, nil); shared && other.Variable == r.Variable && (other.Writes || !writing) {
					return true
				}
			}
		}
		return false
	}
	for i := s.blockOf(r.token).First; i < r.token; i++ {
		if s.Text(i) != "if" || s.Text(i+1) != "(" {
			continue
		}
		condition := syntax.Span{First: i + 1, Last: s.MatchingBracket(i + 1)}
		then := syntax.Span{First: condition.Last + 1, Last: min(expressionEnd(s.File, condition.Last+1), s.function.Last)}
		if s.Text(then.First) == "{" {
			then.Last = s.MatchingBracket(then.First)
		}
		if r.token <= then.Last && (condition.Holds(r.token) || r.Writes) && mentions(condition, false) && mentions(then, true) {
			return true
		}
	}
	return false
}
