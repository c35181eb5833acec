package explain

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/racedesk/racedesk/parsers"
)

// underlying sees through a type parameter whose constraint has one form, as in ~[]E.
func underlying(t types.Type) types.Type {
	if t == nil {
		return types.Typ[types.Invalid]
	}
	parameter, ok := types.Unalias(t).(*types.TypeParam)
	if !ok {
		return t.Underlying()
	}
	if constraint, ok := parameter.Underlying().(*types.Interface); ok && constraint.NumEmbeddeds() == 1 {
		embedded := constraint.EmbeddedType(0)
		if union, ok := embedded.(*types.Union); ok && union.Len() == 1 {
			embedded = union.Term(0).Type()
		}
		return embedded.Underlying()
	}
	return parameter.Underlying()
}

func is[T types.Type](t types.Type) bool {
	_, ok := underlying(t).(T)
	return ok
}

func isUnknown(t types.Type) bool { return underlying(t) == types.Typ[types.Invalid] }

// elementOf returns what a pointer, slice, array, map or channel holds, or nil.
func elementOf(t types.Type) types.Type {
	if container, ok := underlying(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

func pointee(t types.Type) types.Type {
	if is[*types.Pointer](t) {
		return elementOf(t)
	}
	return t
}

// pointerDepth stops at a named pointer, which may point to itself.
func pointerDepth(t types.Type) int {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return 1 + pointerDepth(pointer.Elem())
	}
	return 0
}

// mayRefer reports whether a value may lead to memory that its copies share.
func mayRefer(t types.Type) bool {
	return isUnknown(t) || !is[*types.Basic](t) && !is[*types.Signature](t)
}

// maySame compares types of different checks. A type parameter, or a type that is missing, may be any.
func maySame(a, b types.Type) bool {
	open := func(t types.Type) bool {
		_, parameter := types.Unalias(t).(*types.TypeParam)
		return parameter || isUnknown(t)
	}
	if a == nil || b == nil || open(a) || open(b) {
		return true
	}
	x, namedX := types.Unalias(a).(*types.Named)
	y, namedY := types.Unalias(b).(*types.Named)
	if namedX && namedY && !is[*types.Map](a) && !is[*types.Slice](a) {
		return declarationOf(x.Obj()) == declarationOf(y.Obj())
	}
	switch a := underlying(a).(type) {
	case *types.Basic:
		b, ok := underlying(b).(*types.Basic)
		return ok && a.Kind() == b.Kind()
	case *types.Map:
		b, ok := underlying(b).(*types.Map)
		return ok && maySame(a.Key(), b.Key()) && maySameElement(a, b)
	case *types.Slice:
		return is[*types.Slice](b) && maySameElement(a, b)
	case *types.Pointer:
		return is[*types.Pointer](b) && maySameElement(a, b)
	case *types.Array:
		return is[*types.Array](b) && maySameElement(a, b)
	case *types.Chan:
		return is[*types.Chan](b) && maySameElement(a, b)
	case *types.Struct:
		return is[*types.Struct](b)
	case *types.Interface:
		return is[*types.Interface](b)
	}
	return is[*types.Signature](b)
}

// maySameElement goes by name at a named element, which may hold itself.
func maySameElement(a, b types.Type) bool {
	if named, ok := types.Unalias(elementOf(a)).(*types.Named); ok && elementOf(named) != nil {
		return elementOf(elementOf(b)) != nil || isUnknown(elementOf(b)) || is[*types.Interface](elementOf(b))
	}
	return maySame(elementOf(a), elementOf(b))
}

// hasField reports whether a field lies within a value of a type, and not behind a pointer of it.
func hasField(t types.Type, field declaration) bool {
	switch t := underlying(t).(type) {
	case *types.Array:
		return hasField(t.Elem(), field)
	case *types.Struct:
		for each := range t.Fields() {
			if declarationOf(each) == field || hasField(each.Type(), field) {
				return true
			}
		}
	}
	return false
}

// embeddedPath returns the embedded fields that a selector goes through without naming them.
func (p *goPackage) embeddedPath(selector *ast.SelectorExpr) (fields []*types.Var) {
	selection := p.Selections[selector]
	if selection == nil {
		return nil
	}
	t := selection.Recv()
	for _, index := range selection.Index()[:len(selection.Index())-1] {
		holder, ok := underlying(pointee(t)).(*types.Struct)
		if !ok {
			break
		}
		fields, t = append(fields, holder.Field(index)), holder.Field(index).Type()
	}
	return fields
}

// goVar is a variable or a field. The zero value is none.
type goVar struct {
	declaration declaration
	variable
	// local is true for a variable of a function, captured or not.
	local, parameter bool
	// depth is how many pointers its type begins with.
	depth int
}

// describe names the variable v, which the expression e names.
func (p *goPackage) describe(v *types.Var, e ast.Expr) goVar {
	found, known := p.variables[declarationOf(v)]
	if known {
		return found
	}
	found = goVar{declaration: declarationOf(v), variable: variable{name: v.Name()}, local: isLocal(v), depth: pointerDepth(v.Type())}
	found.parameter = v.Kind() == types.ParamVar || v.Kind() == types.RecvVar
	file := p.loader.FileAt(v.Pos())
	if file != nil {
		found.declared = p.placeOf(v.Pos())
	}
	switch {
	case v.IsField() && file != nil:
		found.name, found.scope = fieldName(file, v), parsers.Field
	case v.IsField():
		found.name, found.scope = p.foreignFieldName(v, e), parsers.Field
	case file == nil && v.Pkg() != nil:
		found.name, found.scope = v.Pkg().Name()+"."+v.Name(), parsers.Global
	case !found.local:
		found.scope = parsers.Global
	case p.isCaptured(v):
		found.scope = parsers.Captured
	}
	p.variables[found.declaration] = found
	return found
}

// fieldName goes by the declaration, so that embedding and aliases do not change it. A field of a
// struct with no name is named after what holds that struct.
func fieldName(file *ast.File, field *types.Var) string {
	names := []string{field.Name()}
	nodes, _ := astutil.PathEnclosingInterval(file, field.Pos(), field.Pos()+1)
	nodes = nodes[slices.IndexFunc(nodes, func(node ast.Node) bool { _, ok := node.(*ast.Field); return ok })+1:]
	for _, node := range nodes {
		var holder []*ast.Ident
		switch node := node.(type) {
		case *ast.Field:
			if len(node.Names) == 1 {
				names = slices.Insert(names, 0, node.Names[0].Name)
			}
			continue
		case *ast.TypeSpec:
			holder = []*ast.Ident{node.Name}
		case *ast.ValueSpec:
			holder = node.Names
		case *ast.AssignStmt:
			if name, ok := node.Lhs[0].(*ast.Ident); ok && len(node.Lhs) == 1 {
				holder = []*ast.Ident{name}
			}
		case ast.Stmt, ast.Decl:
		default:
			continue
		}
		if len(holder) == 1 {
			names = slices.Insert(names, 0, holder[0].Name)
		}
		break
	}
	return strings.Join(names, ".")
}

func (p *goPackage) foreignFieldName(field *types.Var, e ast.Expr) string {
	if selector, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		holder := p.TypeOf(selector.X)
		if embedded := p.embeddedPath(selector); embedded != nil {
			holder = embedded[len(embedded)-1].Type()
		}
		if named, ok := types.Unalias(pointee(holder)).(*types.Named); ok {
			return named.Obj().Name() + "." + field.Name()
		}
	}
	return field.Name()
}
