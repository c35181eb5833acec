package brief

import (
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// The limits that keep a brief small enough to be read.
const (
	maxThreads    = 4
	maxStackUnits = 6
	maxPathUnits  = 24
	maxCallDepth  = 4
	maxCallers    = 3
)

// followStacks shows the functions of each stack, and returns the innermost of each.
func (w *Material) followStacks() (sites []*unit) {
	for _, access := range w.Conflict.Accesses {
		next := thread{access, w.calls(access.Stack), w.calls(access.Creation)}
		// Many goroutines of a deadlock wait at one place, and two show all that there is to see.
		alike := slices.DeleteFunc(slices.Clone(w.threads), func(t thread) bool { return !slices.Equal(t.stack, next.stack) })
		if len(alike) > 1 || len(next.stack)+len(next.creation) == 0 && len(w.Conflict.Accesses) > 2 {
			continue
		}
		if len(w.threads) == maxThreads {
			w.note("The report has more threads than are shown.")
			break
		}
		w.threads = append(w.threads, next)
		found := slices.DeleteFunc(slices.Clone(next.stack), func(c call) bool { return c.unit == nil })
		// The one frame of a stress test is its failed check, and a repair may have renamed the site.
		if len(found) > 0 && !w.Conflict.Detector.Info().TestFailure && (next.stack[0].unit != nil || !found[0].unit.test) {
			sites = append(sites, found[0].unit)
		}
		for i, c := range found {
			if i < maxStackUnits || i == len(found)-1 {
				w.add(c.unit, onPath, c.frame.Line)
			}
		}
		for _, held := range access.Holds {
			w.addInnermost(w.calls(held.Stack), onPath)
		}
	}
	return sites
}

func (w *Material) addInnermost(calls []call, why role) {
	if at := slices.IndexFunc(calls, func(c call) bool { return c.unit != nil }); at >= 0 {
		w.add(calls[at].unit, why, calls[at].frame.Line)
	}
}

// calls finds the project's own frames of a stack in the source.
func (w *Material) calls(stack []parsers.Frame) (found []call) {
	for _, frame := range stack {
		file, own := w.Checkout.Own(frame)
		if !own {
			continue
		}
		c := call{frame: frame, file: file}
		if !w.tree.Has(file) || w.Checkout.Root == "" {
			file = w.tree.Match(frame.File)
		}
		if file == "" {
			w.note("Some frames are in files that this source tree does not have.")
		} else {
			c.file = file
			c.unit, c.exact = w.functionOf(w.tree.source(file), frame)
		}
		if file != "" && !c.exact && !w.Repaired {
			w.note("The source has changed since the report, so the lines of its stacks may be off.")
		}
		found = append(found, c)
	}
	return found
}

// functionOf goes by a frame's line and, where the source has moved since, by its name.
func (w *Material) functionOf(s *source, frame parsers.Frame) (found *unit, exact bool) {
	if s.Language == 0 {
		return s.whole(), true
	}
	name, _, _ := strings.Cut(strings.ReplaceAll(frame.Function, ".(", "."), "(")
	words := word.FindAllString(name, -1)
	named := func(u *unit) bool {
		return !slices.ContainsFunc(word.FindAllString(u.name, -1), func(part string) bool { return part == "operator" || !slices.Contains(words, part) })
	}
	atLine := s.functionAt(frame.Line)
	if atLine != nil && (named(atLine) || slices.Contains(words, atLine.bareName())) {
		return atLine, !w.Repaired
	}
	for _, function := range s.functions {
		if named(function) && (found == nil || len(function.name) > len(found.name)) {
			found = function
		}
	}
	if found != nil {
		return found, false
	}
	// A Go frame always names its function. Elsewhere a lambda or a macro may hide the name.
	if s.Language == syntax.Go && frame.Function != "" && !slices.Contains(words, "init") && !slices.Contains(words, "glob") {
		return nil, false
	}
	return atLine, atLine != nil && !w.Repaired
}

var testParameters = lazyregexp.New(`\[.*`)

// findTest returns the conflict's test, or its whole file in a language that is not parsed.
func (w *Material) findTest() *unit {
	name := testParameters.ReplaceAllString(w.Conflict.Test, "")
	goName, _, _ := strings.Cut(name, "/")
	words := word.FindAllString(name, -1)
	if len(words) == 0 {
		return nil
	}
	tests := map[string]*unit{}
	file := w.tree.Best(w.tree.Files, func(file string) int {
		if tests[file] = w.testIn(file, goName, words); tests[file] == nil {
			return 0
		}
		score := 1 + sources.SharedEnd(path.Dir(file), w.Conflict.Package)
		for _, part := range word.FindAllString(file, -1) {
			if slices.Contains(words, part) || slices.Contains(word.FindAllString(w.Conflict.Package, -1), part) {
				score++
			}
		}
		// The test that is meant is near the code on the stacks.
		if len(w.pieces) > 0 {
			score += 10 * nearness(file, w.pieces[0].path)
		}
		return score
	})
	return tests[file]
}

func (w *Material) testIn(file, goName string, words []string) *unit {
	name := words[len(words)-1]
	if syntax.LanguageOf(file) == syntax.Go {
		if name = goName; !syntax.IsTestPath(file) {
			return nil
		}
	}
	if !strings.Contains(w.tree.Text(file), name) {
		return nil
	}
	s := w.tree.source(file)
	for _, function := range s.functions {
		if function.bareName() == name {
			return function
		}
	}
	for i := range s.Tokens {
		if s.Language == 0 && s.Text(i) == name && slices.Contains([]string{"def", "class", "void", "fun"}, s.Text(i-1)) {
			return s.whole()
		}
	}
	return nil
}

// followTest stands in for stacks. It shows what the test calls, as far as that leads to code that
// synchronises or writes a field, and returns that code.
func (w *Material) followTest(test *unit) (sites []*unit) {
	w.add(test, onPath)
	if test.Language == 0 {
		w.addNamedFiles(test)
		return nil
	}
	callers, level := map[*unit]*unit{test: nil}, []*unit{test}
	var reached []*unit
	for range maxCallDepth {
		var next []*unit
		for _, caller := range level {
			for _, callee := range w.callees(caller) {
				if _, seen := callers[callee]; !seen {
					callers[callee], next = caller, append(next, callee)
				}
			}
		}
		for _, u := range next {
			if u.test || !u.synchronises() && !w.usesState(u) || !w.hasRoom() {
				continue
			}
			sites = append(sites, u)
			for ; u != nil; u = callers[u] {
				w.add(u, onPath)
			}
		}
		level, reached = next, append(reached, next...)
	}
	// A site that the test also calls itself was reached without the worker that calls it in a loop.
	for _, u := range reached {
		if slices.ContainsFunc(w.callees(u), func(callee *unit) bool { return slices.Contains(sites, callee) }) && w.hasRoom() {
			w.add(u, onPath)
		}
	}
	return sites
}

func (w *Material) hasRoom() bool {
	if len(w.pieces) >= maxPathUnits {
		w.note("The paths call more functions than are shown.")
	}
	return len(w.pieces) < maxPathUnits
}

// addNamedFiles shows the modules or classes that a test in Python or Java names.
func (w *Material) addNamedFiles(test *unit) {
	for _, file := range w.tree.Files {
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		if path.Ext(file) == path.Ext(test.path) && test.Has(test.On(test.first, test.last), stem) && w.hasRoom() {
			w.add(w.tree.source(file).whole(), onPath)
		}
	}
}

// addCallees shows the helpers, two calls deep, through which the sites lock or signal.
func (w *Material) addCallees(sites []*unit) {
	for _, site := range sites {
		for _, callee := range w.callees(site) {
			inner := slices.DeleteFunc(w.callees(callee), func(u *unit) bool { return !u.synchronises() })
			if site.test && !w.Repaired || len(inner) == 0 && !callee.synchronises() {
				continue
			}
			for _, u := range append([]*unit{callee}, inner...) {
				if w.hasRoom() {
					w.add(u, onPath)
				}
			}
		}
	}
}

// addStarters shows where the threads start. A creation stack can lack that frame: one made by
// WaitGroup.Go does, and Loom prints none.
func (w *Material) addStarters(test *unit) {
	for _, t := range w.threads {
		w.addInnermost(t.creation, starter)
		if len(t.stack) == 0 || len(t.creation) > 0 {
			continue
		}
		if outermost := t.stack[len(t.stack)-1].unit; outermost != nil && outermost.linesWith(startsThread) == nil {
			w.addStartersOf(outermost)
		}
	}
	if test != nil {
		w.add(test, starter)
	}
}

func (w *Material) addStartersOf(function *unit) {
	index := w.indexes[function.Language]
	if index == nil {
		return
	}
	found := 0
	for _, file := range index.reach(symbol{name: function.bareName(), file: function.path}) {
		if nearness(file, function.path) < nearness(function.path, function.path) {
			continue
		}
		for _, u := range w.tree.source(file).functions {
			if found < maxCallers && u.linesWith(startsThread) != nil && slices.Contains(w.callees(u), function) {
				w.add(u, starter)
				found++
			}
		}
	}
}
