package explain

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

var (
	takesLock = lazyregexp.New(`(?i)(^|_)(r|rd|wr)?lock(_shared)?$`)
	lockGuard = lazyregexp.New(`^(lock_guard|unique_lock|scoped_lock|shared_lock|\w*(MutexLock(er)?|(Lock|Mutex|Spin)Guard|(Scoped|Auto)Lock))$`)
	unlocks   = lazyregexp.New(`^(R?Unlock|unlock(_shared)?|\w+_(rd|wr)?unlock)$`)
	waits     = lazyregexp.New(`^(Wait|join|pthread_join|thrd_join|uv_thread_join)$`)
	starts    = lazyregexp.New(`^(Go|AfterFunc|Parallel|j?thread|async|pthread_create|thrd_create|uv_thread_create)$`)
)

// edits says what the change did on the way to the accesses. That it finds none shows nothing.
func (e *Explainer) edits(found *facts) []parsers.Edit {
	var removed, threads, accesses []parsers.Edit
	for _, each := range found.sides {
		for _, frame := range each.path() {
			lost := e.removedBefore(frame, each.lacks)
			if lost == nil && each.unlocked() {
				lost = e.earlierUnlock(frame)
			}
			removed = append(removed, lost...)
			threads = append(threads, e.addedParallel(frame)...)
		}
		if len(each.creation) > 0 {
			threads = append(threads, e.addedThread(each.creation[0])...)
		}
		if len(each.stack) > 0 {
			accesses = append(accesses, e.addedAccess(each.path()[0], found.variable)...)
		}
	}
	var edits []parsers.Edit
	for _, edit := range slices.Concat(removed, threads, accesses) {
		if !slices.Contains(edits, edit) {
			edits = append(edits, edit)
		}
	}
	return edits
}

// lacks reports whether a call synchronises, and is not of a lock that the access holds all the same.
func (s side) lacks(call syncCall) bool {
	if slices.ContainsFunc(s.locks, func(held lock) bool { return !held.shared && held.name+"."+call.name == call.code }) {
		return false
	}
	return takesLock.MatchString(call.name) || lockGuard.MatchString(call.name) || waits.MatchString(call.name) || call.name == "<-"
}

// edited is a function on both sides of the change. before is empty for a new one.
type edited struct {
	*diff.Code
	now, before syntax.Span
}

func (e *Explainer) editedAt(at place) (edited, bool) {
	file := e.Change.File(at.file)
	if file == nil || syntax.LanguageOf(at.file) == 0 {
		return edited{}, false
	}
	code := file.Code()
	line := code.New.On(at.line, at.line)
	function, found := code.New.FunctionAt(line.Last)
	if !found || line.First > line.Last || !code.Edits(function.Span) {
		return edited{}, false
	}
	result := edited{code, function.Span, syntax.Span{Last: -1}}
	// Overloads share a name, and are told apart by their order.
	now, before := outermostNamed(code.New, function.Name), outermostNamed(code.Old, function.Name)
	if len(now) == len(before) {
		result.before = before[slices.Index(now, function.Span)]
	}
	return result, len(now) == len(before) || len(before) == 0
}

func outermostNamed(file *syntax.File, name string) (spans []syntax.Span) {
	for _, function := range file.Functions {
		if function.Name == name && (len(spans) == 0 || function.First > spans[len(spans)-1].Last) {
			spans = append(spans, function.Span)
		}
	}
	return spans
}

// syncCall is something that may synchronise or start a thread: a call, a guard, a receive or a go statement.
type syncCall struct {
	// name is its last word, and code all of it, as in "s.mu.Lock".
	name, code string
	line       int
	deferred   bool
}

func callsIn(file *syntax.File, span syntax.Span) (calls []syncCall) {
	for i := span.First; i <= span.Last; i++ {
		token, first, last := file.Tokens[i], i, i
		switch {
		case file.Language == syntax.Go && token.Text == "go":
		case file.Language == syntax.Go && token.Text == "<-" && file.Tokens[i-1].Line < token.Line && file.Text(i-1) != ",":
			for last++; file.Text(last+1) == "."; {
				last += 2
			}
		case token.IsWord() && (file.Text(i+1) == "(" || file.Language == syntax.C && (lockGuard.MatchString(token.Text) || starts.MatchString(token.Text))):
			for first >= 2 && slices.Contains([]string{".", "->", "::"}, file.Text(first-1)) && file.Tokens[first-2].IsWord() {
				first -= 2
			}
		default:
			continue
		}
		var code strings.Builder
		for at := first; at <= last; at++ {
			code.WriteString(file.Text(at))
		}
		calls = append(calls, syncCall{token.Text, code.String(), token.Line, file.Text(first-1) == "defer"})
	}
	return calls
}

func countNamed(calls []syncCall, name string) (n int) {
	for _, call := range calls {
		if call.name == name {
			n++
		}
	}
	return n
}

// removedBefore returns the calls that a frame's function has lost ahead of the frame's line.
// One that only moved, or whose mutex was renamed, is not lost.
func (e *Explainer) removedBefore(frame place, wanted func(syncCall) bool) (edits []parsers.Edit) {
	function, found := e.editedAt(frame)
	if !found {
		return nil
	}
	now, before := callsIn(function.New, function.now), callsIn(function.Old, function.before)
	for _, removal := range function.Removals {
		if !function.now.Holds(removal.At) || removal.At > function.New.On(frame.line, frame.line).Last {
			continue
		}
		for _, call := range callsIn(function.Old, removal.Old) {
			if wanted(call) && countNamed(now, call.name) < countNamed(before, call.name) {
				// The last one is nearest to the access.
				edits = []parsers.Edit{{Kind: parsers.RemovedSync, File: e.Change.File(frame.file).OldPath, Line: call.line, Code: call.code}}
			}
		}
	}
	return edits
}

// earlierUnlock returns the last unlock ahead of a frame's line, if the change put it there and the lock is no newer.
func (e *Explainer) earlierUnlock(frame place) []parsers.Edit {
	function, found := e.editedAt(frame)
	if !found {
		return nil
	}
	before, oldLine := callsIn(function.Old, function.before), e.Change.File(frame.file).OldLine(frame.line)
	ahead := func(calls []syncCall, line int) []syncCall {
		return slices.DeleteFunc(calls, func(call syncCall) bool { return call.line >= line || call.deferred || !unlocks.MatchString(call.name) })
	}
	now := ahead(callsIn(function.New, function.now), frame.line)
	if len(now) == 0 || oldLine == 0 {
		return nil
	}
	last := now[len(now)-1]
	if !slices.Contains(function.Lines, last.line) || !slices.ContainsFunc(before, func(call syncCall) bool {
		return call.code == last.code && (call.deferred || call.line > oldLine)
	}) || len(now) <= len(ahead(before, oldLine)) {
		return nil
	}
	return []parsers.Edit{{Kind: parsers.AddedUnlock, File: frame.file, Line: last.line, Code: last.code}}
}

// added returns the calls on new lines of which the function has more than it had.
func (f edited) added() []syncCall {
	now, before := callsIn(f.New, f.now), callsIn(f.Old, f.before)
	return slices.DeleteFunc(slices.Clone(now), func(call syncCall) bool {
		return !slices.Contains(f.Lines, call.line) || call.name != "go" && !starts.MatchString(call.name) ||
			countNamed(now, call.name) <= countNamed(before, call.name) || f.movedIn(call.line)
	})
}

// movedIn reports whether a line of a new function was in the file before, as when a function is renamed or split.
func (f edited) movedIn(line int) bool {
	if f.before.First <= f.before.Last {
		return false
	}
	wanted := f.New.In(f.New.On(line, line))
	count := func(file *syntax.File) (n int) {
		for i := range len(file.Tokens) - len(wanted) + 1 {
			if slices.EqualFunc(file.Tokens[i:i+len(wanted)], wanted, func(a, b syntax.Token) bool { return a.Text == b.Text }) {
				n++
			}
		}
		return n
	}
	return count(f.New) <= count(f.Old)
}

func (e *Explainer) addedThread(creation place) []parsers.Edit {
	return e.addedStart(creation, func(call syncCall) bool { return call.line == creation.line })
}

// addedParallel finds a t.Parallel, which makes a test a thread beside the others.
func (e *Explainer) addedParallel(frame place) []parsers.Edit {
	if function, found := e.editedAt(frame); !found || function.before.First > function.before.Last {
		return nil
	}
	return e.addedStart(frame, func(call syncCall) bool { return call.name == "Parallel" && call.line <= frame.line })
}

func (e *Explainer) addedStart(at place, wanted func(syncCall) bool) []parsers.Edit {
	if function, found := e.editedAt(at); found {
		for _, call := range function.added() {
			if wanted(call) {
				return []parsers.Edit{{Kind: parsers.AddedThread, File: at.file, Line: call.line, Code: call.code}}
			}
		}
	}
	return nil
}

// addedAccess takes a new line for a new access only if its function names the variable more often than it did.
func (e *Explainer) addedAccess(at place, raced variable) []parsers.Edit {
	function, found := e.editedAt(at)
	if !found || !slices.Contains(function.Lines, at.line) || function.movedIn(at.line) {
		return nil
	}
	count := func(tokens []syntax.Token) int {
		return len(slices.DeleteFunc(slices.Clone(tokens), func(t syntax.Token) bool { return t.Text != raced.word() }))
	}
	if function.before.First <= function.before.Last && count(function.New.In(function.now)) <= count(function.Old.In(function.before)) {
		return nil
	}
	return []parsers.Edit{{Kind: parsers.AddedAccess, File: at.file, Line: at.line}}
}
