package brief

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/explain"
	"github.com/racedesk/racedesk/parsers/syntax"
)

const (
	maxState      = 8
	maxBystanders = 12
	// maxFolders bounds the packages that are type-checked in search of one exported name.
	maxFolders = 25
)

// findState names what the threads share: the variable that raced or, where that is not certain, all that it may be.
func (w *Material) findState(ctx context.Context) {
	if w.state = w.raced(ctx); w.state == nil {
		w.state = w.suspects()
	}
	if len(w.state) > maxState {
		w.state = w.state[:maxState]
		w.note("The paths touch more state than is followed here.")
	}
	for _, s := range w.state {
		w.addDeclaration(s)
	}
	for _, p := range w.withRole(onPath) {
		lines := slices.Concat(p.linesWith(locks), p.linesWith(orders))
		for _, use := range w.uses(p.unit) {
			if use.kind == stateSymbol && slices.Contains(lines, use.at) && !p.test {
				w.addDeclaration(use.symbol)
			}
		}
	}
}

func (w *Material) raced(ctx context.Context) []symbol {
	if w.Repaired {
		return nil
	}
	explainer := explain.New(explain.Source{Root: w.Root, Checkout: w.Checkout, MayDiffer: true, Tree: w.tree.Tree, Go: w.golang.Loader})
	name, file, line := explainer.Declaration(ctx, w.Conflict)
	if file == "" {
		return nil
	}
	kind := stateSymbol
	if s := w.tree.source(file); s.functionAt(line) != nil && s.Language == syntax.Go {
		for _, use := range w.golang.uses(s) {
			if use.name == name && use.file == file && use.line == line {
				kind = use.kind
			}
		}
	}
	return []symbol{{name, kind, file, line}}
}

// suspects gives what all of the threads' lines touch or, with no such lines, what the code on the paths writes.
func (w *Material) suspects() []symbol {
	var touched [][]symbol
	for _, t := range w.threads {
		if len(t.stack) > 0 && t.stack[0].exact && t.Op != "" {
			touched = append(touched, w.variables(t.stack[0].unit, func(use use) bool { return use.at == t.stack[0].frame.Line }))
		}
	}
	all := distinct(slices.Concat(touched...))
	common := slices.DeleteFunc(slices.Clone(all), func(s symbol) bool {
		return slices.ContainsFunc(touched, func(symbols []symbol) bool { return !slices.ContainsFunc(symbols, s.same) })
	})
	for _, candidates := range [][]symbol{withoutLocals(common), w.captured(common), withoutLocals(all)} {
		if len(candidates) > 0 {
			return candidates
		}
	}
	return w.written()
}

func (w *Material) addDeclaration(s symbol) {
	if s.file != "" && s.kind == stateSymbol {
		w.add(w.tree.source(s.file).declarationAt(s.line), declaration, s.line)
	}
}

func (w *Material) variables(u *unit, keep func(use) bool) (symbols []symbol) {
	for _, use := range w.uses(u) {
		if use.kind != functionSymbol && keep(use) {
			symbols = append(symbols, use.symbol)
		}
	}
	return symbols
}

func (w *Material) usesState(u *unit) bool {
	return w.variables(u, func(use use) bool { return use.kind == stateSymbol }) != nil
}

// captured keeps the variables that the sites can share as closures of one function.
func (w *Material) captured(symbols []symbol) []symbol {
	for _, t := range w.threads {
		if len(t.stack) == 0 || len(w.threads[0].stack) == 0 || t.stack[0].unit != w.threads[0].stack[0].unit {
			return nil
		}
	}
	return symbols
}

func (w *Material) written() (symbols []symbol) {
	for _, p := range w.withRole(onPath) {
		if !p.test {
			symbols = append(symbols, w.variables(p.unit, func(use use) bool { return use.write })...)
		}
	}
	return withoutLocals(distinct(symbols))
}

func withoutLocals(symbols []symbol) []symbol {
	return slices.DeleteFunc(slices.Clone(symbols), func(s symbol) bool { return s.kind == localSymbol })
}

// same goes by name where one of the two has no known declaration.
func (s symbol) same(other symbol) bool {
	return s == other || s.name == other.name && s.kind == other.kind && (s.file == "" || other.file == "")
}

func distinct(symbols []symbol) (kept []symbol) {
	for _, s := range symbols {
		if !slices.ContainsFunc(kept, s.same) {
			kept = append(kept, s)
		}
	}
	return kept
}

// touch is a function's use of the shared state.
type touch struct {
	*unit
	lines  []int
	writes bool
}

func (w *Material) touchOf(u *unit) touch {
	found := touch{unit: u}
	for _, use := range w.uses(u) {
		if slices.ContainsFunc(w.state, use.same) && !slices.Contains(found.lines, use.at) {
			found.lines = append(found.lines, use.at)
		}
		found.writes = found.writes || use.write && slices.ContainsFunc(w.state, use.same)
	}
	return found
}

// addBystanders shows the other functions that touch the state: the product's before the tests', and writers first.
func (w *Material) addBystanders() {
	var touches []touch
	for _, file := range w.filesInReach() {
		for _, function := range w.tree.source(file).functions {
			if found := w.touchOf(function); found.lines != nil {
				touches = append(touches, found)
			}
		}
	}
	rank := func(t touch) (n int) {
		if t.test {
			n += 2
		}
		if !t.writes {
			n++
		}
		return n
	}
	slices.SortStableFunc(touches, func(a, b touch) int { return cmp.Compare(rank(a), rank(b)) })
	for _, t := range touches {
		if w.pieceOf(t.unit) == nil && len(w.withRole(bystander)) == maxBystanders {
			w.unshown = append(w.unshown, t.unit)
		} else {
			w.add(t.unit, bystander, t.lines...)
		}
	}
}

// filesInReach returns the files that may touch the state, nearest first.
func (w *Material) filesInReach() []string {
	var files, folders []string
	for _, s := range withoutLocals(w.state) {
		if index := w.indexes[syntax.LanguageOf(cmp.Or(s.file, w.pieces[0].path))]; index != nil {
			files = append(files, index.reach(s)...)
		}
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Compare(nearness(b, w.pieces[0].path), nearness(a, w.pieces[0].path))
	})
	return slices.DeleteFunc(files, func(file string) bool {
		if slices.Contains(folders, path.Dir(file)) {
			return false
		}
		if len(folders) == maxFolders {
			w.note("The state's name occurs in more folders than were searched.")
			return true
		}
		folders = append(folders, path.Dir(file))
		return false
	})
}
