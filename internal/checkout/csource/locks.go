package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Lock is a mutex that is held.
type Lock struct {
	// Name is as the source spells it, and empty if it is not known which mutex is taken. ID is the same however it is spelled.
	Name, ID string
	Shared   bool

	// end is the token at which its guard lets it go.
	end int
}

var (
	locks      = lazyregexp.New(`(^|_)(?i:(rd|wr|read_?|write_?|reader|writer)?lock(_?shared)?)$`)
	unlocks    = lazyregexp.New(`(?i)unlock(_?shared)?$`)
	guards     = lazyregexp.New(`(?i)(lock|locker|guard)$`)
	sharedLock = lazyregexp.New(`(?i)shared|rdlock|read`)
	isMutex    = lazyregexp.New(`(?i)mutex|mtx|lock|critical_section`)
	// wrapsMutex matches the ID of a member of the project's own mutex or guard.
	wrapsMutex = lazyregexp.New(`(?:(?i:mutex|mtx|critical_?section)\w*|(?:Lock|Guard|(?:^|_)(?:rw|spin)?lock|(?:^|_)guard)(?:er|_[st])?)\.`)
	// standardGuard is a guard also as a parameter, where its mutex is not in sight.
	standardGuard = lazyregexp.New(`^(lock_guard|(unique|shared|scoped)_lock)$`)
	leaves        = strings.Fields(`return break continue goto throw`)
)

// LocksAt lists the locks that the code of a stack is sure to hold, outermost first. reference is the access in its first spot.
func LocksAt(stack []Spot, reference *Reference) (held []Lock) {
	for i, spot := range slices.Backward(stack) {
		at := spot.lastStatement()
		if i == 0 && reference != nil {
			at = reference.token
		} else if i > 0 {
			if calls := spot.callsOf(stack[i-1].function.BareName()); len(calls) == 1 {
				at = calls[0]
			}
		}
		held = spot.heldAt(at, held, stack[i+1:], 0)
	}
	return held
}

// lastStatement finds where the last statement of a line starts, which is past the guard in "{ lock_guard g(mu); n++; }".
func (s Spot) lastStatement() int {
	i := s.tokens.Last
	for i > s.tokens.First && slices.Contains([]string{";", "}", ")"}, s.Text(i)) {
		i--
	}
	for i > s.tokens.First && s.Text(i-1) != ";" {
		i--
	}
	return i
}

// heldAt walks from the start of the function, or lambda, to a token.
func (b *body) heldAt(at int, held []Lock, callers frames, depth int) []Lock {
	held = slices.Clone(held)
	for i := range held {
		held[i].end = 0
	}
	// before holds what was held at the start of each open block.
	var before [][]Lock
	for i := b.blockOf(at).First + 1; i < at; i++ {
		b.project.steps++
		switch text := b.Text(i); {
		case b.Tokens[i].Directive != 0:
		case text == "{" && b.blockOf(i).First == i:
			i = b.MatchingBracket(i)
		case text == "{":
			before = append(before, slices.Clone(held))
		case text == "}" && len(before) > 0:
			held, before = b.afterBlock(i, before[len(before)-1], held), before[:len(before)-1]
		case isWord(b.File, i):
			held = b.step(i, held, callers, depth)
		}
	}
	return held
}

func (b *body) afterBlock(end int, before, inside []Lock) []Lock {
	inside = slices.DeleteFunc(inside, func(l Lock) bool { return l.end == end })
	open := b.MatchingBracket(end)
	if !b.isConditional(open) {
		return inside
	}
	if b.leavesBefore(end) {
		return before
	}
	// The block may not have run.
	return slices.DeleteFunc(inside, func(l Lock) bool { return !slices.Contains(before, l) })
}

func (b *body) leavesBefore(end int) bool {
	return end-2 > b.function.Body && slices.Contains(leaves, b.Text(b.statementAround(syntax.Span{First: end - 1, Last: end - 1}).First))
}

// step applies the word at a token, if it takes or releases a lock.
func (b *body) step(i int, held []Lock, callers frames, depth int) []Lock {
	word := b.Text(i)
	if l, isLocal := b.localAt(i); isLocal && l.at == i && !l.pointer && !l.reference && guards.MatchString(l.types[0]) {
		return append(held, b.guarded(l, callers)...)
	}
	if b.Text(i+1) != "(" || !locks.MatchString(word) && !unlocks.MatchString(word) {
		return held
	}
	start, operands := b.chainStart(i), arguments(b.File, i+1)
	if isSelector(b.Text(i - 1)) {
		operands = []syntax.Span{{First: start, Last: i - 2}}
	} else if b.Text(i-1) != "::" {
		operands = operands[:min(len(operands), 1)]
	}
	var meant []Lock
	for _, operand := range operands {
		if l, isLocal := b.localAt(operand.Last); isLocal && guards.MatchString(l.types[0]) && l.value.First <= l.value.Last {
			l.value.Last = min(expressionEnd(b.File, l.value.First)-1, l.value.Last)
			meant = append(meant, b.guarded(l, callers)...)
		} else if lock := b.lockOf(operand, callers); lock.Name != "" {
			lock.Shared = takesShared(word)
			meant = append(meant, lock)
		}
	}
	if unlocks.MatchString(word) {
		if meant == nil {
			return held[:max(len(held)-1, 0)]
		}
		return slices.DeleteFunc(held, func(l Lock) bool { return l.ID == meant[0].ID })
	}
	// "if (x) lock();" may not run, and "p = weak.lock()" takes no mutex.
	if b.isConditional(start) || meant == nil && b.Text(start-1) == "=" {
		return held
	}
	if meant == nil && b.isMacro(word) {
		meant = []Lock{b.takenByMacro(i)}
	} else if meant == nil {
		meant = b.takenBy(word, depth)
	}
	return append(held, meant...)
}

// takesShared goes by the name of a lock function, in which "thread" is no "read".
func takesShared(function string) bool {
	return sharedLock.MatchString(strings.ReplaceAll(strings.ToLower(function), "thread", ""))
}

// isConditional reports whether what starts at a token is the branch of an if, and not of an #if.
func (b *body) isConditional(start int) bool {
	return (b.Text(start-1) == ")" || b.Text(start-1) == "else") && b.Tokens[start-1].Directive == 0
}

// takenBy gives what a helper of the project returns with.
func (b *body) takenBy(name string, depth int) []Lock {
	helper := b.definition(name)
	if helper == nil || depth > 1 {
		return []Lock{{}}
	}
	return helper.heldAt(helper.function.Last, nil, nil, depth+1)
}

func (b *body) guarded(guard local, callers frames) (taken []Lock) {
	if guard.value.First > guard.value.Last || b.Has(guard.value, "defer_lock", "try_to_lock", "adopt_lock") {
		return nil
	}
	for i := guard.value.First; i <= guard.value.Last; i++ {
		first := i
		i = min(expressionEnd(b.File, i), guard.value.Last+1)
		lock := b.lockOf(syntax.Span{First: first, Last: i - 1}, callers)
		lock.Shared, lock.end = takesShared(guard.types[0]), guard.end
		taken = append(taken, lock)
	}
	return taken
}

// isGuard tells a guard from a mutex whose type has such a name, as in "SpinLock".
func isGuard(l local) bool {
	return standardGuard.MatchString(l.types[0]) || !l.pointer && !l.reference && guards.MatchString(l.types[0]) && l.value.First <= l.value.Last
}

// lockOf names the mutex that an expression is.
func (b *body) lockOf(span syntax.Span, callers frames) Lock {
	for b.Text(span.First) == "&" || b.Text(span.First) == "*" {
		span.First++
	}
	if span.First > span.Last {
		return Lock{}
	}
	if l, isLocal := b.localAt(span.Last); isLocal && span.First == span.Last && isGuard(l) {
		// It stands for the mutex that it was given, if that is one.
		if operands := arguments(b.File, l.at+1); l.position == 0 && len(operands) > 0 && operands[0].Last < span.First && operands[0].Last > l.at {
			return b.lockOf(operands[0], callers)
		}
		return Lock{}
	}
	s, known := b.meaning(span, callers, 0)
	if !known || !slices.ContainsFunc(s.types, isMutex.MatchString) && (s.types[0] != "" || !isMutex.MatchString(s.Name)) {
		return Lock{}
	}
	name := spelled(b.File, span)
	if l, isLocal := b.localAt(span.Last); isLocal && span.First == span.Last && (l.pointer || l.reference) {
		// A wrapper's parameter says nothing to a reader.
		name = s.Name
	}
	return Lock{Name: name, ID: s.Name}
}

// MutexAt names the mutex that a stack sets up or takes. One inside a wrapper goes by the wrapper's name.
func MutexAt(stack []Spot) Lock {
	for i := range stack {
		if found := mutexIn(stack[i:]); !wrapsMutex.MatchString(found.ID) {
			return found
		}
	}
	return Lock{}
}

// mutexIn names the mutex of a stack's innermost statement, if that has just one.
func mutexIn(stack []Spot) (found Lock) {
	spot := stack[0]
	for i := max(spot.statement.First, spot.function.Body); i <= spot.statement.Last; i++ {
		s, isVariable := spot.resolve(i, 0)
		if !isVariable || s.local != nil && s.at == i {
			continue
		}
		end := i
		if spot.Text(i+1) == "[" {
			end = spot.MatchingBracket(i + 1)
		}
		if _, isBase := spot.resolve(end+2, 0); isBase && isSelector(spot.Text(end+1)) {
			continue
		}
		if lock := spot.lockOf(syntax.Span{First: spot.chainStart(i), Last: end}, stack[1:]); lock.Name != "" && !strings.Contains(s.types[0], "attr") {
			if found.ID != "" && found.ID != lock.ID {
				return Lock{}
			}
			found = lock
		}
	}
	return found
}
