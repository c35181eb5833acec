package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// unevaluated are the operators whose operand is not touched.
var unevaluated = []string{"sizeof", "offsetof", "__builtin_offsetof", "typeof", "__typeof", "__typeof__", "decltype"}

// Accesses is References for an expanded project, whose code is full of parentheses, casts and "*&". It starts from each
// name, "[]" and "*", so that an access that it cannot name is still listed. It returns false for C++ that no macro made.
func Accesses(stack []Spot) (all []Reference, read bool) {
	s, callers := stack[0], stack[1:]
	if !slices.ContainsFunc(stack, func(each Spot) bool { return strings.HasSuffix(each.path, ".c") }) &&
		!slices.ContainsFunc(s.In(s.statement), func(t syntax.Token) bool { return t.Column == 0 }) {
		return nil, false
	}
	s.project.steps = 0
	for i := max(s.statement.First, s.function.Body); i <= s.statement.Last; i++ {
		if s.project.steps > maxSteps {
			// The rest may touch anything.
			return append(all, Reference{Reads: true, Writes: true, Changed: true}), true
		}
		span := syntax.Span{First: s.chainStart(i), Last: i}
		switch text := s.Text(i); {
		case s.Tokens[i].Directive != 0:
			continue
		case slices.Contains(unevaluated, text) && s.Text(i+1) == "(":
			i = s.MatchingBracket(i + 1)
			continue
		case text == "*" && s.isDereference(i):
			span = syntax.Span{First: i, Last: s.operandEnd(i + 1)}
		case text == "]":
			if l, isLocal := s.localAt(span.First); isLocal && l.at == span.First {
				continue
			}
		case !isWord(s.File, i):
			continue
		default:
			meant, found := s.resolve(i, 0)
			if r, hides := s.opaque(i); !found && hides {
				all = append(all, r)
			} else if !found && s.Text(i+1) == "(" && macroName.MatchString(text) {
				// A library's macro.
				all = append(all, Reference{Reads: true, Writes: true, Changed: true})
			}
			if !found && !isSelector(s.Text(i-1)) && !slices.Contains(assignments, s.Text(i+1)) || meant.local != nil && meant.at == i {
				continue
			}
		}
		all = append(all, s.accessesOf(span, callers)...)
	}
	return all, true
}

// place is the memory that an expression stands for.
type place struct {
	Reference
	// private is true for a local that no other thread can reach. With array, naming it reads nothing.
	private, array bool
}

// accessesOf reads what the code around an expression does with it.
func (b *body) accessesOf(span syntax.Span, callers frames) (all []Reference) {
	at := b.placeOf(span, callers, 0)
	for b.Text(span.First-1) == "(" && b.MatchingBracket(span.First-1) == span.Last+1 && b.isGroup(span.First-1) {
		span = syntax.Span{First: span.First - 1, Last: span.Last + 1}
	}
	before, after := span.First-1, b.Text(span.Last+1)
	for b.endsCast(before) {
		before = b.MatchingBracket(before) - 1
	}
	prefix := ""
	if b.isPrefix(before) {
		prefix = b.Text(before)
	}
	r := at.Reference
	switch {
	case after == ".":
		// The member has an access of its own.
		return nil
	case after == "->" || after == "[" || after == "(":
		r.Reads = !at.array
	case after == "++" || after == "--" || prefix == "++" || prefix == "--":
		r.Reads, r.Writes = true, true
	case prefix != "*" && slices.Contains(assignments, after):
		r.Reads, r.Writes = after != "=", true
	default:
		// A library may be given the address, or the pointer.
		r.Reads, r.Changed = prefix != "&" && !at.array, true
		if behind := b.behind(span, callers, 0); prefix != "&" && at.private && b.mayPoint(span) {
			behind.Changed = true
			all = append(all, behind.Reference)
		}
	}
	if r.Changed = r.Changed || r.Writes; !at.private && (r.Reads || r.Changed) {
		all = append(all, r)
	}
	return all
}

// mayPoint is false for a local number.
func (b *body) mayPoint(span syntax.Span) bool {
	s, _ := b.resolve(b.withoutGroups(span).Last, 0)
	return s.types == nil || s.pointer || !scalar.MatchString(s.types[0])
}

// placeOf gives a place with no name for what it cannot follow.
func (b *body) placeOf(span syntax.Span, callers frames, depth int) place {
	span = b.withoutGroups(span)
	end := span.Last
	switch {
	case depth > 4*maxDepth || span.First > end:
		return place{}
	case b.Text(span.First) == "*" && b.operandEnd(span.First+1) == end:
		return b.behind(syntax.Span{First: span.First + 1, Last: end}, callers, depth+1)
	case b.chainStart(end) != span.First:
		return place{}
	case b.Text(end) == "]":
		return b.behind(syntax.Span{First: span.First, Last: b.MatchingBracket(end) - 1}, callers, depth+1)
	}
	s, found := b.resolve(end, 0)
	var holder place
	if operand := (syntax.Span{First: span.First, Last: end - 2}); b.Text(end-1) == "." {
		holder = b.placeOf(operand, callers, depth+1)
	} else if b.Text(end-1) == "->" {
		holder = b.behind(operand, callers, depth+1)
	}
	switch {
	case !found:
		// A library's object goes by the variable that holds it.
		holder.Contents, holder.Address, holder.Narrow = true, false, false
		return holder
	case s.reference:
		return place{}
	}
	at := place{Reference: Reference{Variable: s.Variable, Line: b.Tokens[end].Line, token: end}, array: s.array, private: holder.private}
	at.Synchronises, at.Address, at.Narrow = synchronous.MatchString(s.types[0]), s.pointer && !s.array, s.narrow && !s.pointer && !s.array
	if at.Global, at.Local = holder.Global, holder.Local; s.Scope == parsers.Global {
		at.Global = s.Name
	}
	if s.local != nil {
		at.array = s.array || !s.pointer && s.local.position == 0 && slices.ContainsFunc(b.visible(), func(f *file) bool { return slices.Contains(f.arrayTypes, s.types[0]) })
		if at.Local = true; b.isCaptured(*s.local) {
			at.Scope = parsers.Captured
		} else {
			at.private = !at.array && !b.isAddressed(*s.local)
		}
	}
	return at
}

// behind gives what a pointer points to, or an element of an array.
func (b *body) behind(span syntax.Span, callers frames, depth int) place {
	span = b.withoutGroups(span)
	for b.Text(span.First) == "(" && b.isCastAt(span.First) && b.operandEnd(span.First) == span.Last {
		span = b.withoutGroups(syntax.Span{First: b.MatchingBracket(span.First) + 1, Last: span.Last})
	}
	if depth > 4*maxDepth || span.First > span.Last {
		return place{}
	}
	if b.Text(span.First) == "&" && b.operandEnd(span.First+1) == span.Last {
		return b.placeOf(syntax.Span{First: span.First + 1, Last: span.Last}, callers, depth+1)
	}
	if l, isLocal := b.localAt(span.Last); isLocal && span.First == span.Last && l.pointer && !l.array && !l.static {
		if in, value, outer, known := b.valueOf(l, callers); known && !b.isAddressed(l) {
			return in.behind(value, outer, depth+1)
		}
		return place{}
	}
	at := b.placeOf(span, callers, depth+1)
	s, _ := b.resolve(span.Last, 0)
	switch {
	case at.Name == "" && at.Via != "":
		return at
	case at.Name == "" || at.private:
		return place{}
	case at.Contents && !at.array:
		// A second step leads away from the variable.
		return place{Reference: Reference{Via: at.Name}}
	case !at.array:
		at.Pointee, at.Global, at.Local = s.pointer, "", false
	}
	at.Contents, at.array, at.Address, at.Narrow = true, false, false, false
	return at
}

// isAddressed is isLent for a local that may stand in parentheses, or be a struct whose member's address is taken.
func (b *body) isAddressed(l local) bool {
	return slices.ContainsFunc(b.occurrences(l), func(i int) bool {
		before, after := i-1, i+1
		for b.Text(before) == "(" {
			before--
		}
		for b.Text(after) == ")" {
			after++
		}
		return b.Text(before) == "&" && !endsValue(b.File, before-1) && (!l.pointer || b.Text(after) != "->" && b.Text(after) != "[")
	})
}

// isGroup tells parentheses that only group from those of a call or a statement.
func (b *body) isGroup(open int) bool {
	if b.endsCast(open - 1) {
		return true
	}
	return !endsValue(b.File, open-1) && !slices.Contains([]string{"if", "while", "for", "switch"}, b.Text(open-1))
}

func (b *body) withoutGroups(span syntax.Span) syntax.Span {
	for span.First < span.Last && b.Text(span.First) == "(" && b.MatchingBracket(span.First) == span.Last {
		span = syntax.Span{First: span.First + 1, Last: span.Last - 1}
	}
	return span
}

// isCastAt reports whether the parentheses that open at a token hold a type.
func (b *body) isCastAt(open int) bool {
	end := b.MatchingBracket(open)
	if end <= open+1 || isWord(b.File, open-1) && b.Text(open-1) != "return" && b.Text(open-1) != "else" {
		return false
	}
	for i := open + 1; i < end; i++ {
		if !isWord(b.File, i) && b.Text(i) != "*" {
			return false
		}
	}
	return b.Text(end-1) == "*" || scalar.MatchString(b.Text(end-1)) || b.Text(end-1) == "void"
}

func (b *body) endsCast(i int) bool { return b.Text(i) == ")" && b.isCastAt(b.MatchingBracket(i)) }

// isPrefix reports whether the operator at a token has no operand on its left.
func (b *body) isPrefix(i int) bool { return !endsValue(b.File, i-1) || b.endsCast(i-1) }

// isDereference tells such a star from a product's and a type's.
func (b *body) isDereference(star int) bool {
	next := star
	for b.Text(next) == "*" {
		next++
	}
	if l, isLocal := b.localAt(next); b.Text(next) == ")" || b.Text(next) == "," || isLocal && l.at == next {
		return false
	}
	return b.isPrefix(star)
}

// operandEnd finds the last token of the operand of a unary operator.
func (b *body) operandEnd(i int) int {
	for slices.Contains([]string{"*", "&", "++", "--"}, b.Text(i)) || b.Text(i) == "(" && b.isCastAt(i) {
		i = b.MatchingBracket(i) + 1
	}
	for i = min(i, b.function.Last); i < b.function.Last; {
		i = max(i, b.MatchingBracket(i))
		switch next := b.Text(i + 1); {
		case isSelector(next) || next == "::":
			i += 2
		case next == "[" || next == "(" || next == "++" || next == "--":
			i++
		default:
			return i
		}
	}
	return b.function.Last
}
