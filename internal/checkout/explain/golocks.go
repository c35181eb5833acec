package explain

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// lockMethods are those of sync.Mutex and sync.RWMutex, which their stand-ins have too.
var lockMethods = map[string]lockChange{
	"Lock": {}, "RLock": {lock: lock{shared: true}},
	"TryLock": {maybe: true}, "TryRLock": {lock: lock{shared: true}, maybe: true},
	"Unlock": {released: true}, "RUnlock": {lock: lock{shared: true}, released: true},
}

var (
	lockWord    = lazyregexp.New(`(?i)lock|acquire|release`)
	embedsMutex = lazyregexp.New(`Mutex$|^Locker$`)
)

func mentionsLock(body *ast.BlockStmt) (found bool) {
	own(body, func(node ast.Node) {
		name, ok := node.(*ast.Ident)
		found = found || ok && lockWord.MatchString(name.Name)
	})
	return found
}

// step makes a call. The function or guard that a lock helper returned releases what the helper took.
func (f *goFunc) step(ctx context.Context, locks lockSet, call *ast.CallExpr) lockSet {
	changes := f.changesOf(ctx, call)
	releases := slices.ContainsFunc(changes, func(c lockChange) bool { return c.released })
	guard := f.receiverOf(call)
	if guard == nil {
		guard, releases = call.Fun, true
	}
	if releases && len(locks) > 0 {
		helpers := []assignment{{value: ast.Unparen(guard)}}
		if v := f.variableOf(guard); v != nil && isLocal(v) {
			helpers = f.assignments(v)
		}
		kept := slices.DeleteFunc(slices.Clone(locks), func(c lockChange) bool {
			return c.by != nil && !c.released && slices.ContainsFunc(helpers, func(a assignment) bool { return a.value == c.by })
		})
		if len(kept) < len(locks) {
			return kept
		}
	}
	return locks.then(changes...)
}

// changesOf returns what a call does to locks, in the caller's names.
func (f *goFunc) changesOf(ctx context.Context, call *ast.CallExpr) []lockChange {
	changes, known := f.changes[call]
	if !known {
		changes = f.findChanges(ctx, call)
		f.changes[call] = changes
	}
	return changes
}

func (f *goFunc) findChanges(ctx context.Context, call *ast.CallExpr) (changes []lockChange) {
	fun := ast.Unparen(call.Fun)
	if v := f.variableOf(fun); v != nil && isLocal(v) {
		fun = f.valueOf(v)
	}
	var change lockChange
	method, named := fun.(*ast.SelectorExpr)
	if named {
		change, named = lockMethods[method.Sel.Name]
		named = named && len(call.Args) == 0 && !f.isPackage(method.X) && f.variableOf(method) == nil
	}
	wanted := mentionsLock
	if named {
		wanted = anyBody
	}
	callee := f.callee(ctx, call, wanted)
	if callee != nil {
		for _, each := range callee.lockFlow(ctx).effect {
			each = link{goFunc: f, call: call, callee: callee}.bind(ctx, each)
			each.by = call
			changes = append(changes, each)
		}
	}
	if named && changes == nil && (callee == nil || callee.flow.idle && spins(callee.body)) {
		held := f.lockNamed(ctx, method.X, f.embeddedMutex(method))
		change.name, change.id, change.root, change.rest = held.name, held.id, held.root, held.rest
		return []lockChange{change}
	}
	return changes
}

// spins recognises the methods of a lock that the project has made from atomics or a channel.
func spins(body *ast.BlockStmt) (found bool) {
	own(body, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.SendStmt:
			found = true
		case *ast.UnaryExpr:
			found = found || node.Op == token.ARROW
		case *ast.Ident:
			found = found || strings.Contains(node.Name, "Swap") || strings.HasPrefix(node.Name, "Store")
		}
	})
	return found
}

// embeddedMutex returns the embedded field whose method is called, or nil.
func (p *goPackage) embeddedMutex(method *ast.SelectorExpr) *types.Var {
	if fields := p.embeddedPath(method); fields != nil {
		return fields[len(fields)-1]
	}
	if holder, ok := underlying(pointee(p.TypeOf(method.X))).(*types.Struct); ok && p.Selections[method] == nil {
		for field := range holder.Fields() {
			if field.Embedded() && embedsMutex.MatchString(field.Name()) {
				return field
			}
		}
	}
	return nil
}

func (p *goPackage) lockNamed(ctx context.Context, e ast.Expr, embedded *types.Var) lockChange {
	e = bare(e)
	named := lockChange{lock: lock{name: types.ExprString(e), id: p.lockID(ctx, e, maxHops)}}
	if embedded != nil {
		named.name, named.id = named.name+"."+embedded.Name(), fmt.Sprint(declarationOf(embedded))
	}
	for named.root == nil {
		switch part := e.(type) {
		case *ast.SelectorExpr:
			e = part.X
		case *ast.Ident:
			named.root, named.rest = p.variableOf(part), strings.TrimPrefix(named.name, part.Name)
			return named
		default:
			return named
		}
	}
	return named
}

// bare gives mu for &mu and (*mu).
func bare(e ast.Expr) ast.Expr {
	switch inner := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		return bare(inner.X)
	case *ast.StarExpr:
		return bare(inner.X)
	}
	return ast.Unparen(e)
}

// lockID knows a mutex by its declaration, also behind a pointer or a sync.Cond that is set only once.
func (p *goPackage) lockID(ctx context.Context, e ast.Expr, hops int) string {
	e = bare(e)
	if selector, ok := e.(*ast.SelectorExpr); ok && selector.Sel.Name == "L" && p.variableOf(selector.X) != nil {
		cond := p.variableOf(selector.X)
		if call, ok := p.valueOf(cond).(*ast.CallExpr); ok && isNamed(call, "NewCond") && len(call.Args) == 1 && hops > 0 {
			return p.lockID(ctx, call.Args[0], hops-1)
		}
		return fmt.Sprint(declarationOf(cond))
	}
	if v := p.variableOf(e); v != nil && hops > 0 && !is[*types.Struct](v.Type()) {
		if value := p.valueOf(v); value != nil && p.variableOf(bare(value)) != nil {
			return p.lockID(ctx, value, hops-1)
		}
	}
	if from := p.originOf(ctx, e, nil, hops); from.goVar != (goVar{}) {
		return fmt.Sprint(from.declaration)
	}
	if literal, ok := e.(*ast.CompositeLit); ok {
		return fmt.Sprint(literal.Pos())
	}
	return types.ExprString(e)
}

// bind gives a callee's lock the name that it has in the caller.
func (l link) bind(ctx context.Context, change lockChange) lockChange {
	if change.root == nil {
		return change
	}
	argument := l.argument(change.root)
	if argument == nil {
		return change
	}
	outer := l.lockNamed(ctx, argument, nil)
	if change.rest == "" {
		change.id = outer.id
	}
	change.name, change.root, change.rest = outer.name+change.rest, outer.root, outer.rest+change.rest
	return change
}

// locksOf returns the locks held at an access, or nil if they are not certain.
func (a *goAccess) locksOf(ctx context.Context) []lock {
	if len(a.stack.frames) == 0 && len(a.Stack) > 0 && !a.stack.hidden && !a.mayLackCaller() {
		// All of it is the standard library's.
		return []lock{}
	}
	if len(a.chosen) == 0 || len(a.stack.frames) == 0 {
		return nil
	}
	var outer lockSet
	for at := len(a.stack.frames) - 1; at > 0; at-- {
		if a.stack.frames[at].wrapper {
			continue
		}
		var each []lockSet
		for _, call := range a.stack.linksAt(ctx, at) {
			locks, known := call.locks(ctx)
			if !known {
				return nil
			}
			each = append(each, outer.then(a.stack.bound(ctx, at, locks)...))
		}
		if len(each) == 0 {
			return nil
		}
		outer = joinAll(each)
	}
	var each []lockSet
	for _, c := range a.places(ctx) {
		locks, known := c.locks(ctx, a.stack.frames[0].wrapper)
		if !known {
			return nil
		}
		each = append(each, outer.then(a.stack.bound(ctx, 0, locks)...))
	}
	if len(each) == 0 {
		return nil
	}
	locks, exact := joinAll(each).held()
	if !exact || len(locks) == 0 && (a.stack.hidden || a.stack.wasHandedLock(ctx)) {
		return nil
	}
	return locks
}

func joinAll(sets []lockSet) lockSet {
	joined := sets[0]
	for _, next := range sets[1:] {
		joined = joined.join(next)
	}
	return joined
}

// places returns the candidates that say where in its function the access is.
func (a *goAccess) places(ctx context.Context) []candidate {
	places := slices.DeleteFunc(slices.Clone(a.chosen), func(c candidate) bool { return c.goFunc == nil })
	if len(places) == 0 && !a.mayLackCaller() && !slices.ContainsFunc(a.above(), isOwn) {
		for _, call := range a.stack.linksAt(ctx, 0) {
			places = append(places, candidate{touch: touch{goFunc: call.goFunc, at: call.at.End() - 1}})
		}
	}
	return places
}

func (l link) locks(ctx context.Context) (lockSet, bool) {
	if l.call == nil {
		return l.locksAt(ctx, l.at.Pos())
	}
	return l.locksDuring(ctx, l.call)
}

// locks returns what the innermost frame, and the calls that left no frame, have done to locks.
func (c candidate) locks(ctx context.Context, wrapper bool) (locks lockSet, known bool) {
	if wrapper && c.through == nil {
		return nil, true
	}
	locks, known = c.locksAt(ctx, c.at)
	for _, call := range c.through {
		outer, ok := call.locks(ctx)
		if call.isLater(call.call) {
			outer, ok = nil, true
		}
		locks, known = outer.then(locks...), known && ok
	}
	return locks, known
}

// bound names a mutex that a frame got as an argument after what was passed.
func (s goStack) bound(ctx context.Context, at int, locks lockSet) lockSet {
	locks = slices.Clone(locks)
	for i := range locks {
		for outer := at + 1; outer < len(s.frames) && locks[i].rest == "" && locks[i].root != nil && locks[i].root.Kind() == types.ParamVar; outer++ {
			if links := s.linksAt(ctx, outer); len(links) == 1 {
				locks[i] = links[0].bind(ctx, locks[i])
			}
		}
	}
	return locks
}

// wasHandedLock reports whether the goroutine releases a lock that it did not take, and so holds it from the start.
func (s goStack) wasHandedLock(ctx context.Context) bool {
	for _, frame := range slices.Backward(s.frames) {
		if !frame.wrapper {
			return slices.ContainsFunc(frame.funcs, func(f *goFunc) bool {
				return slices.ContainsFunc(f.lockFlow(ctx).effect, func(c lockChange) bool { return c.released })
			})
		}
	}
	return false
}
