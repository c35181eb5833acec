package explain

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// maxHops bounds the assignments and calls through which a value is followed.
const maxHops = 8

// assignment is a value that a variable is given. For one of several results, index says which.
type assignment struct {
	// value is nil where it is not known, as for a parameter.
	value ast.Expr
	index int
}

func (p *goPackage) assignments(v *types.Var) (all []assignment) {
	pick := func(values []ast.Expr, targets, at int) {
		if len(values) == targets {
			all = append(all, assignment{value: values[at]})
		} else if len(values) == 1 {
			all = append(all, assignment{values[0], at})
		}
	}
	for _, name := range p.mentions[declarationOf(v)] {
		switch e, parent := p.whole(name); parent := parent.(type) {
		case *ast.AssignStmt:
			if at := slices.Index(parent.Lhs, e); at >= 0 {
				pick(parent.Rhs, len(parent.Lhs), at)
			}
		case *ast.ValueSpec:
			if at := slices.Index(parent.Names, name); at >= 0 {
				pick(parent.Values, len(parent.Names), at)
			}
		case *ast.KeyValueExpr:
			if parent.Key == e && v.IsField() {
				all = append(all, assignment{value: parent.Value})
			}
		case *ast.RangeStmt:
			if parent.Value == e {
				all = append(all, assignment{value: &ast.IndexExpr{X: parent.X, Index: ast.NewIdent("_")}})
			} else if parent.Key == e {
				all = append(all, assignment{})
			}
		case *ast.Field:
			if v.Kind() == types.ParamVar || v.Kind() == types.RecvVar {
				all = append(all, assignment{})
			}
		}
	}
	return all
}

// valueOf returns the one value that a variable is ever given, or nil.
func (p *goPackage) valueOf(v *types.Var) ast.Expr {
	if all := p.assignments(v); len(all) == 1 && all[0].index == 0 {
		return ast.Unparen(all[0].value)
	}
	return nil
}

// origin is the variable through which a map, a slice or a pointer was reached.
type origin struct {
	goVar
	// copied is true when it came through an assignment or a result, and not only as an argument.
	copied bool
}

// originOf follows a value back to a field or a global or, failing that, to the local variable that
// first held it. The callers are the stack outside the function that e is in.
func (p *goPackage) originOf(ctx context.Context, e ast.Expr, callers []link, hops int) origin {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return p.originOf(ctx, e.X, callers, hops)
	case *ast.SliceExpr:
		return p.originOf(ctx, e.X, callers, hops)
	case *ast.StarExpr:
		return p.originOf(ctx, e.X, callers, hops)
	case *ast.TypeAssertExpr:
		return p.originOf(ctx, e.X, callers, hops)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return p.originOf(ctx, e.X, callers, hops)
		}
	case *ast.CallExpr:
		return p.originOfResult(ctx, e, 0, callers, hops)
	}
	v := p.variableOf(e)
	if v == nil {
		return origin{}
	}
	here := origin{goVar: p.describe(v, e)}
	if !here.local || hops == 0 {
		return here
	}
	var found origin
	assignments := p.assignments(v)
	for _, given := range assignments {
		// Each has its share of the hops, or variables that are assigned to each other would take for ever.
		hops := (hops + len(assignments) - 1) / len(assignments)
		var next origin
		if call, ok := given.value.(*ast.CallExpr); ok {
			next = p.originOfResult(ctx, call, given.index, callers, hops-1)
		} else if given.value != nil {
			next = p.originOf(ctx, given.value, callers, hops-1)
		} else if len(callers) > 0 {
			if argument := callers[0].argument(v); argument != nil {
				next = callers[0].originOf(ctx, argument, callers[1:], hops-1)
			}
		}
		next.copied = next.copied || given.value != nil
		switch {
		case p.feedsItself(v, given.value):
		case next.goVar == goVar{} || found.goVar != goVar{} && found.goVar != next.goVar:
			return here
		default:
			found = next
		}
	}
	// What a function made and returned is better known by the name that its caller gave it.
	if (found.goVar == goVar{}) || found.local && found.copied && found.scope == "" {
		return here
	}
	return found
}

// feedsItself recognises s = s[1:] and s = append(s, x).
func (p *goPackage) feedsItself(v *types.Var, value ast.Expr) bool {
	switch value := value.(type) {
	case *ast.SliceExpr:
		return p.variableOf(value.X) == v
	case *ast.CallExpr:
		return p.isBuiltin(value, "append") && (p.variableOf(value.Args[0]) == v || p.feedsItself(v, value.Args[0]))
	}
	return false
}

func (p *goPackage) isBuiltin(call *ast.CallExpr, names ...string) bool {
	_, builtin := p.Uses[calledName(call.Fun)].(*types.Builtin)
	return builtin && len(call.Args) > 0 && isNamed(call, names...)
}

func (p *goPackage) isConversion(call *ast.CallExpr) bool {
	return p.Types[call.Fun].IsType() && len(call.Args) == 1
}

func (p *goPackage) originOfResult(ctx context.Context, call *ast.CallExpr, index int, callers []link, hops int) (found origin) {
	if p.isBuiltin(call, "append") || p.isConversion(call) && !is[*types.Basic](p.TypeOf(call.Args[0])) {
		return p.originOf(ctx, call.Args[0], callers, hops)
	}
	if hops < 2 {
		return origin{}
	}
	callee := p.callee(ctx, call, anyBody)
	if callee == nil {
		return origin{}
	}
	sure := true
	own(callee.body, func(node ast.Node) {
		result, ok := node.(*ast.ReturnStmt)
		if !ok || !sure || index < len(result.Results) && callee.Types[result.Results[index]].IsNil() {
			return
		}
		var next origin
		if index < len(result.Results) {
			next = callee.originOf(ctx, result.Results[index], nil, hops-2)
		}
		sure = next.goVar != goVar{} && !next.local && (found.goVar == goVar{} || found.goVar == next.goVar)
		found = origin{next.goVar, true}
	})
	if !sure {
		return origin{}
	}
	return found
}
