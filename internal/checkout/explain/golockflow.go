package explain

import (
	"context"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// lockFlow is what a function has done to locks, since it was entered, at each place in it.
type lockFlow struct {
	graph *cfg.CFG
	// starts has the state at the start of each block that can be reached.
	starts map[*cfg.Block]lockState
	// steps are the nodes of those blocks, in the order of the source.
	steps []flowStep
	exits []lockState
	// effect is what a call of the function does, its deferred calls included.
	effect lockSet
	// idle is true for a function that does nothing to locks, as most do.
	idle bool
}

type flowStep struct {
	ast.Node
	block *cfg.Block
}

type lockState struct {
	locks    lockSet
	deferred []*ast.CallExpr
}

func mayReturn(call *ast.CallExpr) bool {
	return !isNamed(call, "panic", "Exit", "Goexit", "Fatal", "Fatalf", "Fatalln", "FailNow")
}

// lockFlow takes a recursive call to do nothing.
func (f *goFunc) lockFlow(ctx context.Context) *lockFlow {
	if f.flow != nil {
		return f.flow
	}
	f.flow = &lockFlow{idle: true}
	if !slices.ContainsFunc(f.calls(), func(call *ast.CallExpr) bool { return f.changesOf(ctx, call) != nil }) {
		return f.flow
	}
	flow := f.flow
	flow.graph, flow.idle = cfg.New(f.body, mayReturn), false
	flow.starts = map[*cfg.Block]lockState{flow.graph.Blocks[0]: {}}
	// A merge only ever adds to a state, and so this ends.
	for queue := flow.graph.Blocks[:1:1]; len(queue) > 0; queue = queue[1:] {
		end := f.replay(ctx, queue[0], nil, token.NoPos)
		for i, next := range queue[0].Succs {
			if flow.merge(next, f.branch(ctx, queue[0], end, i == 0)) && !slices.Contains(queue[1:], next) {
				queue = append(queue, next)
			}
		}
	}
	for _, block := range flow.graph.Blocks {
		if _, reached := flow.starts[block]; !reached {
			continue
		}
		for _, node := range block.Nodes {
			// What a case of a select receives into is a node of its own, inside another.
			if _, target := f.parents[node].(*ast.AssignStmt); !target {
				flow.steps = append(flow.steps, flowStep{node, block})
			}
		}
		if block.Return() != nil {
			flow.exits = append(flow.exits, f.replay(ctx, block, nil, token.NoPos))
		}
	}
	slices.SortFunc(flow.steps, func(a, b flowStep) int { return int(a.Pos() - b.Pos()) })
	flow.effect = f.effectOf(ctx)
	return flow
}

// merge adds a path into a block, and reports whether that changed the block's start.
func (flow *lockFlow) merge(block *cfg.Block, state lockState) bool {
	old, reached := flow.starts[block]
	if reached {
		deferred := slices.Concat(old.deferred, state.deferred)
		slices.SortFunc(deferred, func(a, b *ast.CallExpr) int { return int(a.Rparen - b.Rparen) })
		state = lockState{old.locks.join(state.locks), slices.Compact(deferred)}
	}
	flow.starts[block] = state
	return !reached || !slices.Equal(old.locks, state.locks) || len(old.deferred) != len(state.deferred)
}

// replay runs a block to its end or, given one of its nodes, up to a position in that.
func (f *goFunc) replay(ctx context.Context, block *cfg.Block, last ast.Node, before token.Pos) lockState {
	state := f.flow.starts[block]
	for _, node := range block.Nodes {
		for _, call := range callsOf(node) {
			_, deferred := f.parents[call].(*ast.DeferStmt)
			switch {
			case node == last && call.Rparen >= before:
			case deferred && !slices.Contains(state.deferred, call):
				state.deferred = append(slices.Clone(state.deferred), call)
			case !f.isLater(call):
				state.locks = f.step(ctx, state.locks, call)
			}
		}
		if node == last {
			break
		}
	}
	return state
}

// branch settles a TryLock that is the condition of a block.
func (f *goFunc) branch(ctx context.Context, block *cfg.Block, end lockState, taken bool) lockState {
	if len(block.Succs) != 2 || len(block.Nodes) == 0 {
		return end
	}
	condition, _ := block.Nodes[len(block.Nodes)-1].(ast.Expr)
	if not, ok := ast.Unparen(condition).(*ast.UnaryExpr); ok && not.Op == token.NOT {
		condition, taken = not.X, !taken
	}
	if call, ok := ast.Unparen(condition).(*ast.CallExpr); ok && isNamed(call, "TryLock", "TryRLock") {
		end.locks = f.replay(ctx, block, block.Nodes[len(block.Nodes)-1], call.Rparen).locks
		for _, change := range f.changesOf(ctx, call) {
			if change.maybe = false; taken {
				end.locks = end.locks.then(change)
			}
		}
	}
	return end
}

// unwind runs an exit's deferred calls, up to one of them or, for nil, all.
func (f *goFunc) unwind(ctx context.Context, exit lockState, until *ast.CallExpr) lockSet {
	for _, call := range slices.Backward(exit.deferred) {
		if call == until {
			break
		}
		exit.locks = f.step(ctx, exit.locks, call)
	}
	return exit.locks
}

// effectOf leaves out what no exit is sure of. That is a lock taken and released under one condition.
func (f *goFunc) effectOf(ctx context.Context) (effect lockSet) {
	var sure lockSet
	for i, exit := range f.flow.exits {
		locks := f.unwind(ctx, exit, nil)
		if sure = append(sure, slices.DeleteFunc(slices.Clone(locks), func(c lockChange) bool { return c.maybe })...); i == 0 {
			effect = locks
		}
		effect = effect.join(locks)
	}
	return slices.DeleteFunc(effect, func(c lockChange) bool {
		return sure.find(c) < 0 && slices.ContainsFunc(f.calls(), func(call *ast.CallExpr) bool {
			return slices.ContainsFunc(f.changesOf(ctx, call), func(other lockChange) bool { return other.id == c.id && other.released != c.released })
		})
	})
}

// locksAt returns what the function has done to locks when it comes to a position.
func (f *goFunc) locksAt(ctx context.Context, pos token.Pos) (locks lockSet, known bool) {
	flow := f.lockFlow(ctx)
	if flow.idle {
		return nil, true
	}
	after, _ := slices.BinarySearchFunc(flow.steps, pos+1, func(step flowStep, pos token.Pos) int { return int(step.Pos() - pos) })
	if after == 0 || !within(pos, flow.steps[after-1]) {
		return nil, false
	}
	return f.replay(ctx, flow.steps[after-1].block, flow.steps[after-1].Node, pos).locks, true
}

// locksDuring is locksAt for a call. A deferred one runs after those that were deferred later.
func (f *goFunc) locksDuring(ctx context.Context, call *ast.CallExpr) (locks lockSet, known bool) {
	if _, deferred := f.parents[call].(*ast.DeferStmt); !deferred || f.lockFlow(ctx).idle {
		return f.locksAt(ctx, call.Rparen)
	}
	for _, exit := range f.flow.exits {
		if slices.Contains(exit.deferred, call) {
			if next := f.unwind(ctx, exit, call); known {
				locks = locks.join(next)
			} else {
				locks, known = next, true
			}
		}
	}
	return locks, known
}
