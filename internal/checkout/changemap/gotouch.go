package changemap

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// What makes code concurrent, in the words of a gap.
const (
	aLock     = "a lock"
	anAtomic  = "an atomic"
	aChannel  = "a channel"
	aReceive  = "a channel receive"
	aThread   = "a thread"
	aWait     = "a wait for other threads"
	aRoutine  = "a goroutine"
	aVariable = "the shared variable "
)

var lockMethods = []string{"Lock", "Unlock", "RLock", "RUnlock", "TryLock", "TryRLock"}

// goFinder finds concurrent code in a checked package.
type goFinder struct {
	info *types.Info
	// written are the package-level variables, and the receivers, that are written after initialisation.
	written map[types.Object]bool
}

func newGoFinder(info *types.Info, files []*ast.File) goFinder {
	g := goFinder{info, map[types.Object]bool{}}
	// A method that is found to write its receiver makes writers of its callers.
	for known := -1; known < len(g.written); {
		known = len(g.written)
		for _, file := range files {
			for _, declaration := range file.Decls {
				function, isFunction := declaration.(*ast.FuncDecl)
				g.findWrites(declaration, isFunction && (function.Name.Name != "init" || function.Recv != nil))
			}
		}
	}
	return g
}

func (g goFinder) touchesIn(file *ast.File) map[token.Pos]string {
	found := map[token.Pos]string{}
	for node := range ast.Preorder(file) {
		if pos, what := g.touch(node); what != "" {
			found[pos] = what
		}
	}
	return found
}

func (g goFinder) touch(node ast.Node) (token.Pos, string) {
	switch node := node.(type) {
	case *ast.GoStmt:
		return node.Go, aRoutine
	case *ast.SendStmt:
		return node.Arrow, "a channel send"
	case *ast.SelectStmt:
		return node.Select, "a select"
	case *ast.UnaryExpr:
		if node.Op == token.ARROW {
			return node.OpPos, aReceive
		}
	case *ast.RangeStmt:
		if g.isChannel(node.X) {
			return node.Range, aReceive
		}
	case *ast.CallExpr:
		if builtin := g.builtin(node); builtin == "close" || builtin != "" && len(node.Args) > 0 && g.isChannel(node.Args[0]) {
			return node.Pos(), aChannel
		}
	case *ast.SelectorExpr:
		return node.Sel.Pos(), g.selection(node)
	case *ast.Ident:
		if variable, ok := g.info.Uses[node].(*types.Var); ok && variable.Kind() == types.PackageVar && g.written[variable] {
			return node.Pos(), aVariable + node.Name
		}
		if function, ok := g.info.Uses[node].(*types.Func); ok && function.Pkg() != nil {
			return node.Pos(), libraryTouch(function.Pkg().Path(), function.Name())
		}
	}
	return token.NoPos, ""
}

func libraryTouch(path, name string) string {
	switch {
	case path == "sync/atomic" || path == "go.uber.org/atomic":
		return anAtomic
	case path == "sync" && slices.Contains(lockMethods, name):
		return aLock
	case path == "sync" || strings.HasPrefix(path, "golang.org/x/sync/"):
		return "a call of " + name + " in " + path
	case (path == "time" || path == "context") && name == "AfterFunc":
		return aRoutine
	}
	return ""
}

// selection finds a project's own lock types, and what an import that could not be loaded hides.
func (g goFinder) selection(selector *ast.SelectorExpr) string {
	name := selector.Sel.Name
	if object, resolved := g.info.Uses[selector.Sel]; resolved {
		method, isMethod := object.(*types.Func)
		if isMethod && slices.Contains(lockMethods, name) && method.Signature().Recv() != nil && method.Signature().Params().Len() == 0 {
			if other, _, _ := types.LookupFieldOrMethod(method.Signature().Recv().Type(), true, method.Pkg(), "Unlock"); other != nil {
				return aLock
			}
		}
		return ""
	}
	if qualifier, ok := selector.X.(*ast.Ident); ok {
		if imported, ok := g.info.Uses[qualifier].(*types.PkgName); ok {
			return libraryTouch(imported.Imported().Path(), name)
		}
	}
	switch {
	case slices.Contains(lockMethods, name):
		return aLock
	case slices.Contains([]string{"Load", "Store", "Swap", "CompareAndSwap", "Add", "Done", "Wait", "Go", "Signal", "Broadcast"}, name):
		return "a call of " + name + " on a type that could not be loaded"
	}
	return ""
}

func (g goFinder) isChannel(expression ast.Expr) bool {
	t := g.info.TypeOf(expression)
	if t == nil {
		return false
	}
	_, is := t.Underlying().(*types.Chan)
	return is
}

func (g goFinder) builtin(call *ast.CallExpr) string {
	if name, ok := ast.Unparen(call.Fun).(*ast.Ident); ok {
		if _, ok := g.info.Uses[name].(*types.Builtin); ok {
			return name.Name
		}
	}
	return ""
}

// findWrites notes the variables that node writes. Initialisation ends before goroutines start,
// so there only function literals count.
func (g goFinder) findWrites(root ast.Node, counts bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		if literal, ok := node.(*ast.FuncLit); ok && !counts {
			g.findWrites(literal.Body, true)
			return false
		}
		if counts {
			for _, target := range g.targets(node) {
				g.noteWrite(target)
			}
		}
		return true
	})
}

// targets returns what a node writes, or hands out for writing.
func (g goFinder) targets(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.RangeStmt:
		return []ast.Expr{node.Key, node.Value}
	case *ast.UnaryExpr:
		if node.Op == token.AND {
			return []ast.Expr{node.X}
		}
	case *ast.CallExpr:
		if slices.Contains([]string{"delete", "clear", "copy"}, g.builtin(node)) && len(node.Args) > 0 {
			return node.Args[:1]
		}
	case *ast.SelectorExpr:
		if method, ok := g.info.Uses[node.Sel].(*types.Func); ok && g.mayWrite(method.Origin(), node.X) {
			return []ast.Expr{node.X}
		}
	}
	return nil
}

// mayWrite goes by the body of the package's own method. Another package's is taken to write a
// value whose address it takes, such as a bytes.Buffer, and not a pointer, such as a *regexp.Regexp.
func (g goFinder) mayWrite(method *types.Func, on ast.Expr) bool {
	receiver := method.Signature().Recv()
	if receiver == nil || !isPointer(receiver.Type()) {
		return false
	}
	if method.Pkg().Path() == checkedPackage {
		return g.written[receiver]
	}
	return !isPointer(g.info.TypeOf(on))
}

func isPointer(t types.Type) bool {
	_, is := types.Unalias(t).(*types.Pointer)
	return is
}

func (g goFinder) noteWrite(target ast.Expr) {
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		if variable, ok := g.info.Uses[target].(*types.Var); ok && (variable.Kind() == types.PackageVar || variable.Kind() == types.RecvVar) {
			g.written[variable] = true
		}
	case *ast.SelectorExpr:
		g.noteWrite(target.Sel)
		g.noteWrite(target.X)
	case *ast.IndexExpr:
		g.noteWrite(target.X)
	case *ast.SliceExpr:
		g.noteWrite(target.X)
	case *ast.StarExpr:
		g.noteWrite(target.X)
	}
}
