package gobuild

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
)

// scopes tells which of a declaration's names may be shared between goroutines. It goes by
// functions and not by blocks, which is near enough for ranking.
type scopes struct {
	// local holds the names that are declared in it, and captured those of them that a closure uses.
	local, captured, imported map[string]bool
}

func newScopes(file *ast.File, declaration ast.Decl) *scopes {
	s := &scopes{local: map[string]bool{}, captured: map[string]bool{}, imported: map[string]bool{}}
	for _, spec := range file.Imports {
		name, _ := strconv.Unquote(spec.Path.Value)
		if s.imported[path.Base(name)] = true; spec.Name != nil {
			s.imported[spec.Name.Name] = true
		}
	}
	s.local = declaredIn(declaration)
	for node := range ast.Preorder(declaration) {
		if closure, ok := node.(*ast.FuncLit); ok {
			own := declaredIn(closure)
			for inner := range ast.Preorder(closure) {
				if name, ok := inner.(*ast.Ident); ok && !own[name.Name] {
					s.captured[name.Name] = true
				}
			}
		}
	}
	return s
}

func declaredIn(root ast.Node) map[string]bool {
	names := map[string]bool{}
	for node := range ast.Preorder(root) {
		var declared []ast.Expr
		var idents []*ast.Ident
		switch node := node.(type) {
		case *ast.Field:
			idents = node.Names
		case *ast.ValueSpec:
			idents = node.Names
		case *ast.AssignStmt:
			if node.Tok == token.DEFINE {
				declared = node.Lhs
			}
		case *ast.RangeStmt:
			declared = []ast.Expr{node.Key, node.Value}
		}
		for _, expression := range declared {
			if name, ok := expression.(*ast.Ident); ok {
				idents = append(idents, name)
			}
		}
		for _, name := range idents {
			names[name.Name] = true
		}
	}
	return names
}

// state names what an expression stands for. A local that is indexed counts, as a map or slice may have other holders.
func (s *scopes) state(expression ast.Expr, indexed bool) string {
	switch expression := ast.Unparen(expression).(type) {
	case *ast.SelectorExpr:
		if qualifier, ok := expression.X.(*ast.Ident); !ok || !s.imported[qualifier.Name] || s.local[qualifier.Name] {
			return expression.Sel.Name
		}
	case *ast.IndexExpr:
		return s.state(expression.X, true)
	case *ast.SliceExpr:
		return s.state(expression.X, true)
	case *ast.StarExpr:
		return s.state(expression.X, true)
	case *ast.Ident:
		name := expression.Name
		if name != "_" && (s.local[name] && (indexed || s.captured[name]) || !s.local[name] && !s.imported[name] && types.Universe.Lookup(name) == nil) {
			return name
		}
	}
	return ""
}

func (s *scopes) accesses(statement ast.Stmt) (reads, writes []string) {
	add := func(list *[]string, indexed bool, expressions ...ast.Expr) {
		for _, expression := range expressions {
			if name := s.state(expression, indexed); name != "" && !slices.Contains(*list, name) {
				*list = append(*list, name)
			}
		}
	}
	// Methods, the names in a selector and the keys of a literal are not read.
	notState := map[ast.Node]bool{}
	for node := range head(statement) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if node.Tok != token.DEFINE {
				add(&writes, false, node.Lhs...)
			}
			for _, target := range node.Lhs {
				notState[target] = true
			}
		case *ast.IncDecStmt:
			add(&writes, false, node.X)
		case *ast.RangeStmt:
			add(&reads, true, node.X)
		case *ast.SendStmt:
			add(&reads, true, node.Chan)
		case *ast.KeyValueExpr:
			notState[node.Key] = true
		case *ast.CompositeLit:
			notState[node.Type] = true
		case *ast.CallExpr:
			notState[ast.Unparen(node.Fun)] = true
			if name := calleeName(node); slices.Contains([]string{"close", "delete", "clear", "copy"}, name) && len(node.Args) > 0 {
				add(&writes, true, node.Args[0])
			} else if method, ok := node.Fun.(*ast.SelectorExpr); ok && slices.Contains(mutators, name) {
				add(&writes, false, method.X)
			}
		case *ast.SelectorExpr:
			if notState[node.Sel] = true; !notState[node] {
				add(&reads, false, node)
			}
		case *ast.Ident, *ast.IndexExpr, *ast.StarExpr:
			if !notState[node] {
				add(&reads, false, node.(ast.Expr))
			}
		}
	}
	return reads, writes
}

// mutators are methods that commonly write their receiver with no lock of their own, or that race with a Wait.
var mutators = []string{"Write", "WriteString", "WriteByte", "Reset", "PushBack", "PushFront", "Remove", "MoveToFront", "Flush", "Wait"}
