package explain

import (
	"context"
	"go/ast"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/gosource"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// golang reads Go source, with its types as far as they are known.
type golang struct {
	*Explainer
	loader    *gosource.Loader
	packages  map[string][]*goPackage
	variables map[declaration]goVar
	changes   map[*ast.CallExpr][]lockChange
	uses      map[declaration][]use
}

func newGolang(e *Explainer) language {
	if e.Go == nil {
		e.Go = gosource.New(e.tree)
	}
	return &golang{
		Explainer: e, loader: e.Go, packages: map[string][]*goPackage{},
		variables: map[declaration]goVar{}, changes: map[*ast.CallExpr][]lockChange{}, uses: map[declaration][]use{},
	}
}

func (g *golang) examine(ctx context.Context, conflict parsers.Conflict) *facts {
	// The runtime's own check for maps prints one goroutine.
	accesses := []*goAccess{{}, {}}
	for i, access := range conflict.Accesses {
		accesses[i] = &goAccess{Access: access, stack: g.follow(ctx, access.Stack), creation: g.follow(ctx, access.Creation)}
		accesses[i].onMap = conflict.Kind == parsers.ConcurrentMap
	}
	if accesses[0].stack.frames == nil && accesses[1].stack.frames == nil {
		return nil
	}
	found := &facts{}
	raced, named := choose(ctx, accesses[0], accesses[1])
	if named {
		found.variable = raced.variable
		found.variable.container = containerOf(accesses)
	}
	for _, a := range accesses[:len(conflict.Accesses)] {
		next := side{stack: a.stack.places(), creation: a.creation.places(), locks: a.locksOf(ctx)}
		for _, c := range a.chosen {
			if named && c.goFunc != nil {
				next.indirect = next.indirect || c.kind != direct && c.spelled != raced && (c.copied || c.origin.goVar != raced)
				next.checkThenAct = next.checkThenAct || c.checksThenActs(ctx)
			}
		}
		if len(a.chosen) > 0 && !slices.ContainsFunc(a.chosen, func(c candidate) bool { return c.through == nil || c.goFunc != a.chosen[0].goFunc }) {
			next.frameless = g.placeOf(a.chosen[0].at)
		}
		found.sides = append(found.sides, next)
	}
	if named {
		found.uses = withSides(g.usesOf(ctx, raced), found.sides, syntax.IsTestPath(raced.declared.file))
	}
	found.shape = goShape(accesses[0], accesses[1], found.variable)
	return found
}

// withSides counts the conflict's own accesses with the locks that their stacks show, and those of other tests only for a test's variable.
func withSides(uses []use, sides []side, tests bool) []use {
	if uses == nil {
		return nil
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return !tests && syntax.IsTestPath(u.file) })
	var counted []place
	for _, each := range sides {
		if len(each.stack) == 0 {
			continue
		}
		site := each.path()[0]
		at := slices.IndexFunc(uses, func(u use) bool { return u.place == site })
		switch {
		case at < 0:
			uses = append(uses, use{place: site, locks: each.locks})
		case each.locks == nil:
		case slices.Contains(counted, site):
			uses[at].locks = slices.DeleteFunc(slices.Clone(each.locks), func(l lock) bool { return !holds(uses[at].locks, l.id) })
		default:
			uses[at].locks = each.locks
		}
		counted = append(counted, site)
	}
	return uses
}

func goShape(x, y *goAccess, raced variable) parsers.RaceShape {
	for _, order := range [][2]*goAccess{{x, y}, {y, x}} {
		a, b := order[0], order[1]
		test, starter := a.stack.outermost(), b.creation.outermost()
		switch {
		case len(a.Stack) == 0 || len(b.Stack) == 0:
		case a.runtimeKind() == inChannel && a.Op == parsers.Write && b.runtimeKind() == inChannel:
			return parsers.CloseAgainstSend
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
			if slices.ContainsFunc(callsOf(f.body), func(call *ast.CallExpr) bool { return isNamed(call, "Parallel") && len(call.Args) == 0 }) {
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
	var checks, acts []touch
	for _, t := range c.allTouches() {
		if t.kind == passed || t.kind == fresh || t.originOf(ctx, t.expr, nil, 0).goVar != c.spelled {
			continue
		}
		if t.mode&writes != 0 {
			acts = append(acts, t)
		} else {
			checks = append(checks, t)
		}
	}
	for _, check := range checks {
		branch := check.branchOn()
		if branch != nil && slices.ContainsFunc(acts, func(act touch) bool {
			return (check.statement == c.statement || act.statement == c.statement) && c.decides(branch, act.statement)
		}) {
			return true
		}
	}
	return false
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

// decides reports whether a statement runs only for one outcome of a branch.
func (p *goPackage) decides(branch *ast.IfStmt, statement ast.Node) bool {
	if statement.Pos() < branch.Body.Pos() || len(branch.Body.List) == 0 {
		return false
	}
	switch branch.Body.List[len(branch.Body.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return within(statement.Pos(), p.parents[branch])
	}
	return within(statement.Pos(), branch)
}
