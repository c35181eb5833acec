package explain

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxUseFolders bounds the packages that are checked for the uses of one exported name.
const maxUseFolders = 10

// usesOf returns the lines that touch a variable, or nil if they cannot all be found.
func (g *golang) usesOf(ctx context.Context, v goVar) []use {
	uses, known := g.uses[v.declaration]
	if known || v.declared.file == "" {
		return uses
	}
	g.uses[v.declaration] = nil
	seen := map[place]bool{}
	for _, dir := range g.foldersUsing(v) {
		packages := g.packagesIn(ctx, dir, maxSidePackages)
		if packages == nil {
			return nil
		}
		for _, p := range packages {
			for _, name := range p.mentions[v.declaration] {
				if found, ok := p.useAt(ctx, name); ok && !seen[found.place] {
					uses, seen[found.place] = append(uses, found), true
				}
			}
		}
	}
	g.uses[v.declaration] = uses
	return uses
}

func (g *golang) foldersUsing(v goVar) []string {
	folders := []string{path.Dir(v.declared.file)}
	if v.local || !token.IsExported(v.declaration.name) {
		return folders
	}
	for _, file := range g.tree.Mentioning(syntax.Go, "."+v.declaration.name) {
		if !syntax.IsTestPath(file) && !slices.Contains(folders, path.Dir(file)) {
			folders = append(folders, path.Dir(file))
		}
	}
	if len(folders) > maxUseFolders {
		return nil
	}
	return folders
}

func (p *goPackage) useAt(ctx context.Context, name *ast.Ident) (use, bool) {
	f := p.funcAround(name)
	e, parent := p.whole(name)
	if pair, ok := parent.(*ast.KeyValueExpr); f == nil || p.Uses[name] == nil || ok && pair.Key == e && p.variableOf(e).IsField() {
		return use{}, false
	}
	locks, _ := f.locksAt(ctx, name.Pos())
	found := use{place: p.placeOf(name.Pos()), handsOut: p.handsOut(e)}
	found.locks, _ = f.entryLocks(ctx).then(locks...).held()
	return found, len(found.locks) > 0 || !f.setsUp(e)
}

// setsUp reports whether an access is in an init function, or to an object that the function has just made.
func (f *goFunc) setsUp(e ast.Expr) bool {
	if decl, ok := f.node.(*ast.FuncDecl); ok && decl.Recv == nil && decl.Name.Name == "init" {
		return true
	}
	selector, ok := ast.Unparen(e).(*ast.SelectorExpr)
	if !ok {
		return false
	}
	holder := f.variableOf(selector.X)
	if holder == nil || holder.IsField() {
		return f.setsUp(selector.X)
	}
	if !within(holder.Pos(), f.body) {
		return false
	}
	switch made := bare(f.valueOf(holder)).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		return f.isBuiltin(made, "new")
	}
	return false
}

// handsOut reports whether a map or a slice, and not a copy of it, is returned or given another name.
func (p *goPackage) handsOut(e ast.Expr) bool {
	refers := is[*types.Map](p.TypeOf(e)) || is[*types.Slice](p.TypeOf(e))
	switch parent := p.parents[e].(type) {
	case *ast.SliceExpr:
		return parent.X == e && p.handsOut(parent)
	case *ast.IndexExpr:
		return parent.X == e && p.handsOut(parent)
	case *ast.AssignStmt:
		sliced, _ := e.(*ast.SliceExpr)
		return refers && slices.Contains(parent.Rhs, e) && (sliced == nil || p.variableOf(parent.Lhs[0]) != p.variableOf(sliced.X))
	case *ast.ReturnStmt, *ast.ValueSpec, *ast.KeyValueExpr, *ast.CompositeLit, *ast.SendStmt:
		return refers
	case *ast.CallExpr:
		return refers && p.isLater(parent)
	}
	return false
}

// entryLocks returns the locks that every caller in the package holds. One in a cycle of calls holds none.
func (f *goFunc) entryLocks(ctx context.Context) lockSet {
	if f.entryKnown {
		return f.entry
	}
	f.entryKnown = true
	// Other packages may call what is exported, and the custom is that they hold nothing.
	if token.IsExported(f.name()) {
		return nil
	}
	values := slices.DeleteFunc(f.values(), func(e ast.Expr) bool {
		return f.funcAround(e) == f || syntax.IsTestPath(f.placeOf(e.Pos()).file) && !syntax.IsTestPath(f.placeOf(f.node.Pos()).file)
	})
	f.entry = f.commonLocks(values, func(caller *goFunc, e ast.Expr) lockSet {
		return caller.locksWhenRun(ctx, e, maxFrameless, caller.entryLocks(ctx))
	})
	return f.entry
}

// values returns the expressions in the package that stand for the function.
func (f *goFunc) values() []ast.Expr {
	literal, ok := f.node.(*ast.FuncLit)
	if !ok {
		return f.usesOfName(f.Defs[f.decl.Name])
	}
	if v := f.holderOf(literal); v != nil {
		return f.usesOfName(v)
	}
	return []ast.Expr{literal}
}

func (p *goPackage) commonLocks(values []ast.Expr, locksOf func(*goFunc, ast.Expr) lockSet) (common lockSet) {
	for i, e := range values {
		caller := p.funcAround(e)
		if caller == nil {
			return nil
		}
		locks := locksOf(caller, e)
		if i == 0 {
			common = locks
		}
		if common = common.common(locks); len(common) == 0 {
			return nil
		}
	}
	return common
}

// holderOf returns the local variable that a function literal is assigned to, or nil.
func (p *goPackage) holderOf(literal *ast.FuncLit) *types.Var {
	if assign, ok := p.parents[literal].(*ast.AssignStmt); ok && len(assign.Lhs) == 1 {
		if v := p.variableOf(assign.Lhs[0]); v != nil && isLocal(v) && p.valueOf(v) == literal {
			return v
		}
	}
	return nil
}

func (p *goPackage) usesOfName(object types.Object) (values []ast.Expr) {
	if object == nil {
		return nil
	}
	for _, name := range p.mentions[declarationOf(object)] {
		e, parent := p.whole(name)
		if assign, ok := parent.(*ast.AssignStmt); p.Uses[name] != nil && (!ok || !slices.Contains(assign.Lhs, e)) {
			values = append(values, e)
		}
	}
	return values
}

// locksWhenRun returns the locks that are surely held when a function value, which f calls or passes on, is run.
func (f *goFunc) locksWhenRun(ctx context.Context, value ast.Expr, depth int, entry lockSet) lockSet {
	call, ok := f.parents[value].(*ast.CallExpr)
	if _, started := f.parents[call].(*ast.GoStmt); !ok || started {
		return nil
	}
	locks, _ := f.locksDuring(ctx, call)
	if locks = entry.then(locks...); call.Fun == value {
		return locks
	}
	callee := f.callee(ctx, call, anyBody)
	if callee == nil && f.runsAtOnce(call) {
		return locks
	}
	at := slices.Index(call.Args, value)
	if callee == nil || depth == 0 || at >= len(callee.parameters()) {
		return nil
	}
	var parameter types.Object
	own(callee.signature.Params, func(node ast.Node) {
		if name, ok := node.(*ast.Ident); ok && name.Pos() == callee.parameters()[at] {
			parameter = callee.Defs[name]
		}
	})
	if parameter == nil {
		return nil
	}
	// A comparison with nil runs nothing.
	runs := slices.DeleteFunc(callee.usesOfName(parameter), func(e ast.Expr) bool { _, compared := callee.parents[e].(*ast.BinaryExpr); return compared })
	inner := callee.commonLocks(runs, func(runner *goFunc, e ast.Expr) lockSet {
		if runner != callee {
			return nil
		}
		return callee.locksWhenRun(ctx, e, depth-1, locks)
	})
	for i := range inner {
		inner[i] = link{goFunc: f, call: call, callee: callee}.bind(ctx, inner[i])
	}
	return inner
}

// runsAtOnce knows the standard library's functions that call what they are given before they return.
func (p *goPackage) runsAtOnce(call *ast.CallExpr) bool {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	return ok && (isNamed(call, "Do", "Range") || slices.Contains([]string{"sort", "slices", "maps", "strings", "bytes"}, types.ExprString(selector.X)))
}
