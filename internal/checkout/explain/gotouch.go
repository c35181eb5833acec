package explain

import (
	"go/ast"
	"go/token"
	"go/types"
)

// touch is a place in the code that reads or writes memory which another goroutine could reach.
type touch struct {
	*goFunc
	kind touchKind
	mode mode
	// expr is the variable or, for what a variable holds or leads to, the value through which that is reached.
	expr ast.Expr
	// v is set for a variable or a field itself.
	v *types.Var
	// memory is the type of what is touched. For a map or a channel it is theirs.
	memory types.Type
	at     token.Pos
	onLine int
	// statement is the whole of the simple statement, or the expression in the head of another.
	statement ast.Node
	// call is the one that a passed value is passed to.
	call *ast.CallExpr
}

type touchKind int

const (
	// unknown memory may be any.
	unknown touchKind = iota
	direct
	// inArray is an element of an array that is a variable or a field.
	inArray
	inSlice
	inMap
	inChannel
	behindPointer
	// passed is all that a callee can reach from a value.
	passed
	// fresh is an object that is being made.
	fresh
)

type mode int

const (
	// address takes only the address of what an expression names.
	address mode = iota
	reads
	writes
	updates = reads | writes
)

// allTouches leaves out those of the function's literals.
func (f *goFunc) allTouches() []touch {
	if f.touches == nil {
		w := &toucher{goFunc: f, found: []touch{}}
		own(f.body, w.visitStatement)
		f.touches = w.found
	}
	return f.touches
}

type toucher struct {
	*goFunc
	statement ast.Node
	found     []touch
}

func (w *toucher) add(kind touchKind, how mode, e ast.Expr, memory types.Type, at token.Pos) *touch {
	if how == address {
		return &touch{}
	}
	// The compiler puts an assignment on the line of its operator.
	if assign, ok := w.statement.(*ast.AssignStmt); ok && how&writes != 0 && at < assign.TokPos {
		at = assign.TokPos
	}
	w.found = append(w.found, touch{goFunc: w.goFunc, kind: kind, mode: how, expr: e, memory: memory, at: at, onLine: w.line(at), statement: w.statement})
	return &w.found[len(w.found)-1]
}

func (w *toucher) visitStatement(node ast.Node) {
	w.statement = node
	head := func(e ast.Expr) {
		w.statement = e
		w.visit(e, reads)
	}
	switch s := node.(type) {
	case *ast.AssignStmt:
		how := updates
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			how = writes
		}
		w.visitAll(s.Lhs, how)
		w.visitAll(s.Rhs, reads)
	case *ast.ValueSpec:
		for _, name := range s.Names {
			w.visit(name, writes)
		}
		w.visitAll(s.Values, reads)
	case *ast.IncDecStmt:
		w.visit(s.X, updates)
	case *ast.SendStmt:
		w.visitAll([]ast.Expr{s.Chan, s.Value}, reads)
		w.add(inChannel, reads, s.Chan, w.TypeOf(s.Chan), s.Arrow)
	case *ast.ExprStmt:
		w.visit(s.X, reads)
	case *ast.GoStmt:
		w.visit(s.Call, reads)
	case *ast.DeferStmt:
		w.visit(s.Call, reads)
	case *ast.ReturnStmt:
		w.visitAll(s.Results, reads)
		w.visitResults(s)
	case *ast.IfStmt:
		head(s.Cond)
	case *ast.ForStmt:
		head(s.Cond)
	case *ast.SwitchStmt:
		head(s.Tag)
	case *ast.CaseClause:
		for _, e := range s.List {
			head(e)
		}
	case *ast.RangeStmt:
		head(s.X)
		w.visitAll([]ast.Expr{s.Key, s.Value}, writes)
		if s.Value != nil || !is[*types.Slice](w.TypeOf(s.X)) {
			w.contents(s.X, reads, s.X.Pos())
		}
	}
}

// visitResults adds the named results, which a return statement sets and then copies out.
func (w *toucher) visitResults(s *ast.ReturnStmt) {
	if w.signature.Results == nil {
		return
	}
	how := updates
	if s.Results == nil {
		how = reads
	}
	for _, field := range w.signature.Results.List {
		for _, name := range field.Names {
			w.variable(name, how, s.Return)
		}
	}
}

func (w *toucher) visitAll(all []ast.Expr, how mode) {
	for _, e := range all {
		w.visit(e, how)
	}
}

func (w *toucher) variable(e ast.Expr, how mode, at token.Pos) {
	if v := w.variableOf(e); v != nil && v.Name() != "_" && w.isShared(v) {
		w.add(direct, how, e, v.Type(), at).v = v
	}
}

func (w *toucher) visit(e ast.Expr, how mode) {
	if e == nil || w.Types[e].IsType() || w.Types[e].Value != nil {
		return
	}
	switch e := e.(type) {
	case *ast.Ident:
		w.variable(e, how, e.Pos())
	case *ast.ParenExpr:
		w.visit(e.X, how)
	case *ast.SelectorExpr:
		w.visitSelector(e, how)
	case *ast.IndexExpr:
		w.visitIndex(e, how)
	case *ast.SliceExpr:
		w.visitBase(e.X)
		w.visitAll([]ast.Expr{e.Low, e.High, e.Max}, reads)
	case *ast.StarExpr:
		w.visit(e.X, reads)
		w.add(behindPointer, how, e.X, w.TypeOf(e), e.Star)
	case *ast.UnaryExpr:
		if e.Op != token.AND {
			w.visit(e.X, reads)
			return
		}
		w.visit(e.X, address)
	case *ast.BinaryExpr:
		w.visitAll([]ast.Expr{e.X, e.Y}, reads)
	case *ast.TypeAssertExpr:
		w.visit(e.X, reads)
	case *ast.KeyValueExpr:
		if v := w.variableOf(e.Key); v == nil || !v.IsField() {
			w.visit(e.Key, reads)
		}
		w.visit(e.Value, reads)
	case *ast.CompositeLit:
		w.add(fresh, writes, e, pointee(w.TypeOf(e)), e.Lbrace)
		w.visitAll(e.Elts, reads)
	case *ast.CallExpr:
		w.visitCall(e)
	}
}

// visitBase takes what a field or an element is part of: a value that is in place, or one that leads elsewhere.
func (w *toucher) visitBase(e ast.Expr) {
	if t := w.TypeOf(e); is[*types.Struct](t) || is[*types.Array](t) {
		w.visit(e, address)
	} else {
		w.visit(e, reads)
	}
}

func (w *toucher) visitSelector(e *ast.SelectorExpr, how mode) {
	if w.Uses[e.Sel] == nil {
		if call, ok := w.parents[e].(*ast.CallExpr); !ok || call.Fun != e {
			w.add(unknown, how, e, nil, e.Sel.Pos())
		}
	}
	w.variable(e, how, e.Sel.Pos())
	embedded := w.embeddedPath(e)
	for _, field := range embedded {
		if is[*types.Pointer](field.Type()) || is[*types.Interface](field.Type()) {
			w.add(direct, reads, e, field.Type(), e.Sel.Pos()).v = field
		}
	}
	if !hasValueReceiver(w.Uses[e.Sel]) {
		w.visitBase(e.X)
		return
	}
	// The method gets a copy of its receiver.
	w.visit(e.X, reads)
	if is[*types.Pointer](w.TypeOf(e.X)) {
		w.add(behindPointer, reads, e.X, elementOf(w.TypeOf(e.X)), e.Sel.Pos())
	}
}

func (w *toucher) visitIndex(e *ast.IndexExpr, how mode) {
	w.visit(e.Index, reads)
	w.visitBase(e.X)
	switch t := w.TypeOf(e.X); {
	case is[*types.Map](t):
		w.contents(e.X, max(how, reads), e.Lbrack)
	case is[*types.Array](pointee(t)):
		w.add(inArray, how, e.X, w.TypeOf(e), e.Lbrack)
	default:
		w.contents(e.X, how, e.Lbrack)
	}
}

// contents adds the elements of a map or a slice.
func (w *toucher) contents(e ast.Expr, how mode, at token.Pos) {
	switch t := w.TypeOf(e); {
	case is[*types.Map](t):
		w.add(inMap, how, e, t, at)
	case is[*types.Slice](t):
		w.add(inSlice, how, e, elementOf(t), at)
	case isUnknown(t):
		w.add(unknown, how, e, nil, at)
	}
}

func (w *toucher) visitCall(call *ast.CallExpr) {
	w.visit(call.Fun, reads)
	w.visitAll(call.Args, reads)
	switch {
	case w.isBuiltin(call, "append"):
		w.contents(call.Args[0], updates, call.Lparen)
		if call.Ellipsis.IsValid() {
			w.contents(call.Args[len(call.Args)-1], reads, call.Lparen)
		}
	case w.isBuiltin(call, "copy"):
		w.contents(call.Args[0], writes, call.Lparen)
		w.contents(call.Args[len(call.Args)-1], reads, call.Lparen)
	case w.isBuiltin(call, "delete", "clear"):
		w.contents(call.Args[0], writes, call.Lparen)
	case w.isBuiltin(call, "len") && is[*types.Map](w.TypeOf(call.Args[0])), w.isConversion(call) && is[*types.Basic](w.TypeOf(call)):
		w.contents(call.Args[0], reads, call.Lparen)
	case w.isBuiltin(call, "close"):
		w.add(inChannel, writes, call.Args[0], w.TypeOf(call.Args[0]), call.Lparen)
	case w.isBuiltin(call, "make", "new"):
		w.add(fresh, writes, call, pointee(w.TypeOf(call)), call.Lparen)
	case w.isConversion(call), w.Types[call.Fun].IsBuiltin():
	default:
		if receiver := w.receiverOf(call); receiver != nil {
			w.add(passed, updates, receiver, w.TypeOf(receiver), call.Lparen).call = call
		}
		for _, argument := range call.Args {
			if mayRefer(w.TypeOf(argument)) {
				w.add(passed, updates, argument, w.TypeOf(argument), call.Lparen).call = call
			}
		}
	}
}
