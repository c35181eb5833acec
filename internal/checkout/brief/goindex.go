package brief

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/gosource"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// goIndex knows what the names in Go source stand for by their types.
type goIndex struct {
	*tree
	*gosource.Loader
	check func(dir string) []*gosource.Package
	used  map[string][]use
}

func newGoIndex(ctx context.Context, t *tree) *goIndex {
	loader := gosource.New(t.Tree)
	return &goIndex{t, loader, func(dir string) []*gosource.Package { return loader.Check(ctx, dir) }, map[string][]use{}}
}

func (x *goIndex) uses(s *source) []use {
	if _, known := x.used[s.path]; !known {
		for _, checked := range x.check(path.Dir(s.path)) {
			for _, file := range checked.Files {
				x.used[x.Place(file.FileStart).Filename] = x.usesIn(file, checked.Info)
			}
		}
	}
	return x.used[s.path]
}

func (x *goIndex) usesIn(file *ast.File, info *types.Info) (found []use) {
	written, called := map[*ast.Ident]bool{}, map[*ast.Ident]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				written[nameOf(target)] = true
			}
		case *ast.IncDecStmt:
			written[nameOf(node.X)] = true
		case *ast.SendStmt:
			written[nameOf(node.Chan)] = true
		case *ast.CallExpr:
			called[nameOf(node.Fun)], written[changedBy(node)] = true, true
		case *ast.SelectorExpr:
			if base, _ := node.X.(*ast.Ident); info.Uses[node.Sel] == nil && !called[node.Sel] && !isPackage(info.Uses[base]) {
				found = append(found, use{symbol{name: node.Sel.Name}, x.Place(node.Sel.Pos()).Line, written[node.Sel]})
			}
		case *ast.Ident:
			if symbol, ok := x.symbolOf(info.Uses[node]); ok {
				found = append(found, use{symbol, x.Place(node.Pos()).Line, written[node]})
			}
		}
		return true
	})
	return found
}

func isPackage(object types.Object) bool {
	_, ok := object.(*types.PkgName)
	return ok
}

// nameOf returns the field or variable that an expression such as *a.b[i] stands in.
func nameOf(expression ast.Expr) *ast.Ident {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	case *ast.IndexExpr:
		return nameOf(e.X)
	case *ast.StarExpr:
		return nameOf(e.X)
	case *ast.UnaryExpr:
		return nameOf(e.X)
	}
	return nil
}

// changedBy returns what a built-in function or an atomic operation writes to.
func changedBy(call *ast.CallExpr) *ast.Ident {
	name := nameOf(call.Fun)
	if name == nil || !slices.ContainsFunc([]string{"delete", "clear", "copy", "close", "Store", "Add", "Swap", "CompareAndSwap", "Delete"},
		func(prefix string) bool { return strings.HasPrefix(name.Name, prefix) && vocabulary[name.Name] }) {
		return nil
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && types.ExprString(method.X) != "atomic" {
		return nameOf(method.X)
	}
	if len(call.Args) == 0 {
		return nil
	}
	return nameOf(call.Args[0])
}

// symbolOf knows an object by where the project declares it, which is the same in every check.
func (x *goIndex) symbolOf(object types.Object) (symbol, bool) {
	var kind symbolKind
	switch object := object.(type) {
	case *types.Func:
		kind = functionSymbol
	case *types.Var:
		if !object.IsField() && object.Parent() != object.Pkg().Scope() {
			kind = localSymbol
		}
	default:
		return symbol{}, false
	}
	at := x.Place(object.Pos())
	return symbol{object.Name(), kind, at.Filename, at.Line}, x.FileAt(object.Pos()) != nil
}

func (x *goIndex) reach(s symbol) []string {
	var files []string
	for _, name := range x.Files {
		visible := token.IsExported(s.name) || s.file == "" || path.Dir(name) == path.Dir(s.file)
		if visible && syntax.LanguageOf(name) == syntax.Go && strings.Contains(x.Text(name), s.name) {
			files = append(files, name)
		}
	}
	return files
}

func (x *goIndex) definitions(s symbol, from *source) []*unit {
	if function := x.source(s.file).functionAt(s.line); function != nil {
		return []*unit{function}
	}
	// A method of an interface.
	return namesakes(x.tree, s.name, x.Mentioning(syntax.Go, ") "+s.name+"("), from)
}
