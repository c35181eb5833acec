package explain

import (
	"context"
	"go/ast"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/gosource"
	"github.com/racedesk/racedesk/parsers"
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
		found.variable.container = containerOf(raced, accesses)
	}
	for _, a := range accesses[:len(conflict.Accesses)] {
		next := side{stack: a.stack.places(), creation: a.creation.places(), locks: a.locksOf(ctx)}
		if slices.ContainsFunc(a.above(), isOwn) {
			// The access is in code that the checkout does not have.
			next.stack = nil
		}
		if call, ok := a.stack.starter(); ok {
			next.creation = slices.Insert(next.creation, 0, call)
		}
		for _, c := range a.chosen {
			if named && c.goFunc != nil {
				next.indirect = next.indirect || c.kind != direct && c.spelled != raced && (c.copied || c.goVar != raced)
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
