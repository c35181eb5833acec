package explain

import (
	"context"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// goShape finds the shapes that the stacks show, whatever locks are held.
func goShape(x, y *goAccess, raced variable) parsers.RaceShape {
	for _, order := range [][2]*goAccess{{x, y}, {y, x}} {
		a, b := order[0], order[1]
		test, starter := a.stack.outermost(), b.creation.outermost()
		switch {
		case len(a.Stack) == 0 || len(b.Stack) == 0:
		case a.runtimeKind() == inChannel && a.Op == parsers.Write && b.runtimeKind() == inChannel:
			return parsers.CloseAgainstSend
		case a.Stack[0].Function == "runtime.racewrite" && isSyncCheck(a.Stack[0]) && isSyncCheck(b.Stack[0]):
			// In package sync, only WaitGroup.Wait makes up a write.
			return parsers.AddAgainstWait
		case strings.HasPrefix(a.Stack[0].Function, "testing.tRunner.") && a.Op == parsers.Write && frames.GoPackage(b.Stack[0]) == "testing":
			return parsers.UseAfterTest
		case raced.scope != parsers.Global || !a.stack.inTest() || a.Op != parsers.Write:
		case a.stack.isParallel() && (b.stack.inTest() || b.creation.inTest() && starter != test):
			return parsers.ParallelTestGlobal
		case !b.stack.inTest() && b.creation.inTest() && starter != test && !a.stack.isParallel() && !b.creation.isParallel():
			// One test has left a goroutine behind for the next.
			return parsers.UseAfterTest
		}
	}
	return ""
}

// isParallel reports whether a function on the stack, or one around it, calls t.Parallel.
func (s goStack) isParallel() bool {
	for _, frame := range s.frames {
		for f := frame.funcs[0]; f != nil; f = f.funcAround(f.node) {
			if slices.ContainsFunc(f.calls(), func(call *ast.CallExpr) bool { return isNamed(call, "Parallel") && len(call.Args) == 0 }) {
				return true
			}
		}
	}
	return false
}

// checksThenActs reports whether the candidate is a condition that leads to a write of what it tests, or that write.
func (c candidate) checksThenActs(ctx context.Context) bool {
	if c.spelled == (goVar{}) || c.through != nil {
		return false
	}
	if c.checked == nil {
		c.checked = map[goVar]map[ast.Node]bool{}
	}
	if c.checked[c.spelled] == nil {
		c.checked[c.spelled] = c.checksAndActs(ctx, c.spelled)
	}
	return c.checked[c.spelled][c.statement]
}

// checksAndActs returns the conditions on a variable that lead to a write of it, and those writes.
func (f *goFunc) checksAndActs(ctx context.Context, v goVar) map[ast.Node]bool {
	var checks []touch
	var acts []ast.Node
	for _, t := range f.allTouches() {
		switch {
		case t.kind == passed || t.kind == fresh || t.originOf(ctx, t.expr, nil, 0).goVar != v:
		case t.mode&writes != 0:
			acts = append(acts, t.statement)
		default:
			checks = append(checks, t)
		}
	}
	found := map[ast.Node]bool{}
	for _, check := range checks {
		from, to := f.decided(check.branchOn())
		first, _ := slices.BinarySearchFunc(acts, from, func(act ast.Node, pos token.Pos) int { return int(act.Pos() - pos) })
		for ; first < len(acts) && acts[first].Pos() < to; first++ {
			found[check.statement], found[acts[first]] = true, true
		}
	}
	return found
}

// branchOn returns the if statement whose condition a read is, or is made for, as in v, ok := m[k].
func (t touch) branchOn() *ast.IfStmt {
	switch parent := t.parents[t.statement].(type) {
	case *ast.IfStmt:
		return parent
	case *ast.BlockStmt:
		assign, ok := t.statement.(*ast.AssignStmt)
		if !ok {
			return nil
		}
		following := parent.List[slices.Index(parent.List, ast.Stmt(assign))+1:]
		if len(following) == 0 {
			return nil
		}
		branch, ok := following[0].(*ast.IfStmt)
		if result := t.variableOf(assign.Lhs[len(assign.Lhs)-1]); ok && result != nil &&
			slices.ContainsFunc(t.mentions[declarationOf(result)], func(name *ast.Ident) bool { return within(name.Pos(), branch.Cond) }) {
			return branch
		}
	}
	return nil
}

// decided returns the stretch of code that runs only for one outcome of a branch, which may be nil.
func (p *goPackage) decided(branch *ast.IfStmt) (from, to token.Pos) {
	if branch == nil || len(branch.Body.List) == 0 {
		return token.NoPos, token.NoPos
	}
	switch branch.Body.List[len(branch.Body.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return branch.Body.Pos(), p.parents[branch].End()
	}
	return branch.Body.Pos(), branch.End()
}
