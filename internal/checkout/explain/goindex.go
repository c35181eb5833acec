package explain

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/gosource"
)

// A package is checked for a frame of a stack up to maxPackages, and for anything else only up to maxSidePackages.
const (
	maxPackages     = 200
	maxSidePackages = 40
)

// goPackage is a checked package, with the ways to get about in it.
type goPackage struct {
	*types.Info
	*golang
	parents map[ast.Node]ast.Node
	// funcs is by declaration or literal, and named by the position of a declaration's name.
	funcs map[ast.Node]*goFunc
	named map[token.Pos]*goFunc
	files map[string][]*goFunc
	// mentions are the identifiers that declare or use a variable or a function.
	mentions map[declaration][]*ast.Ident
	shared   map[*types.Var]bool
}

// declaration is the same for an object in every check, and in every instance of a generic type.
type declaration struct {
	pos  token.Pos
	name string
}

func declarationOf(object types.Object) declaration { return declaration{object.Pos(), object.Name()} }

// goFunc is a declared function or a function literal.
type goFunc struct {
	*goPackage
	node      ast.Node
	signature *ast.FuncType
	body      *ast.BlockStmt
	// decl is the declaration that it is, or is in. It is nil for a literal at the package's level.
	decl *ast.FuncDecl

	// These are worked out when first needed.
	made    []*ast.CallExpr
	loops   map[int][]*ast.RangeStmt
	byLine  map[int][]*ast.CallExpr
	touches []touch
	checked map[goVar]map[ast.Node]bool
	flow    *lockFlow
	// entry holds the locks that all callers hold, once entryKnown.
	entry      lockSet
	entryKnown bool
}

func (g *golang) packagesIn(ctx context.Context, dir string, limit int) []*goPackage {
	if packages, ok := g.packages[dir]; ok || len(g.packages) >= limit {
		return packages
	}
	g.packages[dir] = nil
	for _, checked := range g.loader.Check(ctx, dir) {
		g.packages[dir] = append(g.packages[dir], g.index(checked))
	}
	return g.packages[dir]
}

func (g *golang) index(checked *gosource.Package) *goPackage {
	p := &goPackage{
		Info: checked.Info, golang: g, parents: map[ast.Node]ast.Node{}, funcs: map[ast.Node]*goFunc{}, named: map[token.Pos]*goFunc{},
		files: map[string][]*goFunc{}, mentions: map[declaration][]*ast.Ident{}, shared: map[*types.Var]bool{},
	}
	for _, file := range checked.Files {
		name := g.placeOf(file.FileStart).file
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			if len(stack) > 0 {
				p.parents[node] = stack[len(stack)-1]
			}
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Body != nil {
					p.named[node.Name.Pos()] = p.add(name, &goFunc{node: node, signature: node.Type, body: node.Body, decl: node})
				}
			case *ast.FuncLit:
				decl, _ := stack[1].(*ast.FuncDecl)
				p.add(name, &goFunc{node: node, signature: node.Type, body: node.Body, decl: decl})
			case *ast.Ident:
				switch object := p.ObjectOf(node).(type) {
				case *types.Var, *types.Func:
					p.mentions[declarationOf(object)] = append(p.mentions[declarationOf(object)], node)
				}
			}
			return true
		})
	}
	return p
}

func (p *goPackage) add(file string, f *goFunc) *goFunc {
	f.goPackage, p.funcs[f.node], p.files[file] = p, f, append(p.files[file], f)
	return f
}

func (g *golang) placeOf(pos token.Pos) place {
	at := g.loader.Place(pos)
	return place{at.Filename, at.Line}
}

func (g *golang) line(pos token.Pos) int { return g.loader.Place(pos).Line }

func (g *golang) spans(node ast.Node, line int) bool {
	return g.line(node.Pos()) <= line && line <= g.line(node.End()-1)
}

func within(pos token.Pos, node ast.Node) bool { return node.Pos() <= pos && pos < node.End() }

// funcAround returns the innermost function that holds a node, or nil.
func (p *goPackage) funcAround(node ast.Node) *goFunc {
	for node = p.parents[node]; node != nil && p.funcs[node] == nil; {
		node = p.parents[node]
	}
	return p.funcs[node]
}

// whole returns the expression that an identifier ends, as s.left for left, and what that stands in.
func (p *goPackage) whole(name *ast.Ident) (ast.Expr, ast.Node) {
	var e ast.Expr = name
	if selector, ok := p.parents[e].(*ast.SelectorExpr); ok && selector.Sel == name {
		e = selector
	}
	for {
		paren, ok := p.parents[e].(*ast.ParenExpr)
		if !ok {
			return e, p.parents[e]
		}
		e = paren
	}
}

// own calls visit for the nodes of a piece of code, without those of its function literals.
func own(root ast.Node, visit func(ast.Node)) {
	ast.Inspect(root, func(node ast.Node) bool {
		if _, literal := node.(*ast.FuncLit); literal || node == nil {
			return false
		}
		visit(node)
		return true
	})
}

// callsOf returns the calls of a piece of code in the order in which they are made.
func callsOf(root ast.Node) (calls []*ast.CallExpr) {
	own(root, func(node ast.Node) {
		if call, ok := node.(*ast.CallExpr); ok {
			calls = append(calls, call)
		}
	})
	slices.SortFunc(calls, func(a, b *ast.CallExpr) int { return int(a.Rparen - b.Rparen) })
	return calls
}

func (f *goFunc) calls() []*ast.CallExpr {
	if f.made == nil {
		f.made = callsOf(f.body)
	}
	return f.made
}

// calledName returns the last word of what is called, or nil.
func calledName(fun ast.Expr) *ast.Ident {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	case *ast.IndexExpr:
		return calledName(fun.X)
	case *ast.IndexListExpr:
		return calledName(fun.X)
	}
	return nil
}

func isNamed(call *ast.CallExpr, names ...string) bool {
	name := calledName(call.Fun)
	return name != nil && slices.Contains(names, name.Name)
}

// receiverOf returns what a method is called on, and nil for a function.
func (p *goPackage) receiverOf(call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && !p.isPackage(selector.X) && p.variableOf(selector) == nil {
		return selector.X
	}
	return nil
}

func (p *goPackage) isPackage(e ast.Expr) bool {
	name, _ := e.(*ast.Ident)
	_, ok := p.Uses[name].(*types.PkgName)
	return ok
}

// variableOf returns the variable or field that an expression names, or nil.
func (p *goPackage) variableOf(e ast.Expr) (v *types.Var) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ = p.ObjectOf(e).(*types.Var)
	case *ast.SelectorExpr:
		v, _ = p.Uses[e.Sel].(*types.Var)
	}
	return v
}

func isLocal(v *types.Var) bool {
	return !v.IsField() && v.Pkg() != nil && v.Parent() != v.Pkg().Scope()
}

// callee returns the project's function that a call is sure to reach, or nil. One in another
// package is loaded only if wanted takes its body.
func (p *goPackage) callee(ctx context.Context, call *ast.CallExpr, wanted func(*ast.BlockStmt) bool) *goFunc {
	fun := ast.Unparen(call.Fun)
	if v := p.variableOf(fun); v != nil && isLocal(v) {
		fun = p.valueOf(v)
	}
	if literal, ok := fun.(*ast.FuncLit); ok {
		return p.funcs[literal]
	}
	object, _ := p.Uses[calledName(fun)].(*types.Func)
	if object == nil {
		return nil
	}
	if f := p.named[object.Pos()]; f != nil {
		return f
	}
	file := p.loader.FileAt(object.Pos())
	if file == nil || !slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		function, ok := decl.(*ast.FuncDecl)
		return ok && function.Name.Pos() == object.Pos() && function.Body != nil && wanted(function.Body)
	}) {
		return nil
	}
	for _, other := range p.packagesIn(ctx, path.Dir(p.placeOf(object.Pos()).file), maxSidePackages) {
		if f := other.named[object.Pos()]; f != nil {
			return f
		}
	}
	return nil
}

func anyBody(*ast.BlockStmt) bool { return true }

// argumentFor returns what a call of f passes for its receiver or one of its parameters, or nil.
func (f *goFunc) argumentFor(v *types.Var, call *ast.CallExpr) ast.Expr {
	if decl, ok := f.node.(*ast.FuncDecl); ok && decl.Recv != nil && within(v.Pos(), decl.Recv) {
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			return selector.X
		}
		return nil
	}
	if at := slices.Index(f.parameters(), v.Pos()); at >= 0 && len(call.Args) == len(f.parameters()) {
		return call.Args[at]
	}
	return nil
}

// parameters gives the position of each parameter's name. That of a variadic one is unknown.
func (f *goFunc) parameters() (positions []token.Pos) {
	for _, field := range f.signature.Params.List {
		if _, variadic := field.Type.(*ast.Ellipsis); variadic || field.Names == nil {
			positions = append(positions, token.NoPos)
			continue
		}
		for _, name := range field.Names {
			positions = append(positions, name.Pos())
		}
	}
	return positions
}

// isCaptured reports whether a function literal uses a variable of the function around it.
func (p *goPackage) isCaptured(v *types.Var) bool {
	return slices.ContainsFunc(p.mentions[declarationOf(v)], func(name *ast.Ident) bool {
		f := p.funcAround(name)
		return f != nil && !within(v.Pos(), f.node)
	})
}

// isShared reports whether another goroutine could reach a variable.
func (p *goPackage) isShared(v *types.Var) bool {
	if !isLocal(v) {
		return true
	}
	shared, known := p.shared[v]
	if !known {
		shared = p.isCaptured(v) && p.mayChange(v) || slices.ContainsFunc(p.mentions[declarationOf(v)], p.takesAddress)
		p.shared[v] = shared
	}
	return shared
}

// mayChange is false for a pointer or the like that is set only where it is declared. A closure gets a copy of that.
func (p *goPackage) mayChange(v *types.Var) bool {
	if t := v.Type(); v.Kind() == types.ResultVar || is[*types.Basic](t) || is[*types.Struct](t) || is[*types.Array](t) {
		return true
	}
	return slices.ContainsFunc(p.mentions[declarationOf(v)], func(name *ast.Ident) bool {
		switch e, parent := p.whole(name); parent := parent.(type) {
		case *ast.AssignStmt:
			return p.Defs[name] == nil && slices.Contains(parent.Lhs, e)
		case *ast.RangeStmt:
			return parent.X != e
		}
		return false
	})
}

func (p *goPackage) takesAddress(name *ast.Ident) bool {
	for e, _ := p.whole(name); ; {
		switch parent := p.parents[e].(type) {
		case *ast.UnaryExpr:
			return parent.Op == token.AND
		case *ast.SliceExpr:
			return parent.X == e && is[*types.Array](p.TypeOf(e))
		case *ast.ParenExpr:
			e = parent
		case *ast.IndexExpr:
			if parent.X != e || !is[*types.Array](p.TypeOf(e)) {
				return false
			}
			e = parent
		case *ast.SelectorExpr:
			if is[*types.Pointer](p.TypeOf(e)) || is[*types.Interface](p.TypeOf(e)) {
				return false
			}
			if p.variableOf(parent) == nil {
				return !hasValueReceiver(p.Uses[parent.Sel])
			}
			e = parent
		default:
			return false
		}
	}
}

func hasValueReceiver(object types.Object) bool {
	method, ok := object.(*types.Func)
	return ok && method.Signature().Recv() != nil && !is[*types.Pointer](method.Signature().Recv().Type())
}
