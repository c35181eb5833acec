package explain

import (
	"context"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

var (
	rangeBody   = lazyregexp.New(`-range\d+`)
	closureName = lazyregexp.New(`\.(func)?\d+$`)
	initName    = lazyregexp.New(`\.init\.\d+$`)
	wrapperName = lazyregexp.New(`\.(go|defer)wrap\d+$`)
	goWord      = lazyregexp.New(`[\pL\pN_]+`)
)

// goFrame is a frame that was found in the checkout.
type goFrame struct {
	place
	// index is its position in the whole stack.
	index int
	// funcs are those that the frame may be in: several, where literals share its line.
	funcs []*goFunc
	// wrapper is true for the function that the compiler makes for a go or defer statement.
	wrapper bool
	// call is set for a frame that the detector left out, and is the call that it was making.
	call *ast.CallExpr
}

// funcName gives a frame's function without its import path, its type arguments, or the numbers of range loops.
func funcName(frame parsers.Frame) string {
	return rangeBody.ReplaceAllString(frames.ShortName(frame), "")
}

func lastWord(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// locate finds a frame's function in the checkout. A file of the same name, or a line that has
// since moved to another function, is no match.
func (g *golang) locate(ctx context.Context, frame parsers.Frame) (goFrame, bool) {
	if !isOwn(frame) || syntax.LanguageOf(frame.File) != syntax.Go {
		return goFrame{}, false
	}
	for _, file := range g.filesFor(frame) {
		for _, p := range g.packagesIn(ctx, path.Dir(file), maxPackages) {
			if found := p.frameIn(file, frame); found.funcs != nil {
				return found, true
			}
		}
	}
	return goFrame{}, false
}

// filesFor goes by the import path first. An inlined closure has that of its caller, and package main has none.
func (g *golang) filesFor(frame parsers.Frame) (files []string) {
	if file := g.Checkout.RepositoryPath(frame); g.Checkout.Root != "" && g.tree.Has(file) {
		return []string{file}
	}
	base, matches := path.Base(frames.ToSlash(frame.File)), g.matches(frame)
	folders := g.loader.Folders(frames.GoPackage(frame))
	for _, dir := range folders {
		if file := path.Join(dir, base); g.tree.Has(file) && (len(folders) == 1 || slices.Contains(matches, file)) {
			files = append(files, file)
		}
	}
	if len(files) > 1 {
		return nil
	}
	if len(matches) == 1 {
		files = append(files, matches[0])
	}
	return files
}

func (p *goPackage) frameIn(file string, frame parsers.Frame) goFrame {
	name := funcName(frame)
	found := goFrame{place: place{file, frame.Line}, wrapper: wrapperName.MatchString(name)}
	closure := closureName.MatchString(name) && !initName.MatchString(name)
	words := goWord.FindAllString(name, -1)
	for _, f := range p.files[file] {
		_, literal := f.node.(*ast.FuncLit)
		if !p.spans(f.node, frame.Line) || !f.isNamedBy(words) {
			continue
		}
		if found.wrapper && f.laterCallOn(frame.Line) != nil || !found.wrapper && literal == closure && !f.isInnerLine(frame.Line) {
			found.funcs = append(found.funcs, f)
		}
	}
	return found
}

func (f *goFunc) isNamedBy(words []string) bool {
	if f.decl == nil {
		return true
	}
	if f.decl.Recv != nil && len(f.decl.Recv.List) == 1 {
		if !slices.Contains(words, goWord.FindString(types.ExprString(f.decl.Recv.List[0].Type))) {
			return false
		}
	}
	return slices.Contains(words, f.decl.Name.Name)
}

// name is empty for a literal.
func (f *goFunc) name() string {
	if f.node == f.decl {
		return f.decl.Name.Name
	}
	return ""
}

// isInnerLine reports whether a line lies wholly within one of the function's literals.
func (f *goFunc) isInnerLine(line int) bool {
	return slices.ContainsFunc(f.files[f.placeOf(f.node.Pos()).file], func(inner *goFunc) bool {
		return inner != f && within(inner.node.Pos(), f.node) && f.line(inner.node.Pos()) < line && line < f.line(inner.body.Rbrace)
	})
}

// isLater reports whether a call is that of a go or defer statement.
func (p *goPackage) isLater(call *ast.CallExpr) bool {
	switch p.parents[call].(type) {
	case *ast.GoStmt, *ast.DeferStmt:
		return true
	}
	return false
}

func (f *goFunc) laterCallOn(line int) *ast.CallExpr {
	for _, call := range f.callsOn(line) {
		if f.isLater(call) {
			return call
		}
	}
	return nil
}

// callsOn puts a call on the line of its opening bracket, as the compiler does, and on that of its go or defer.
func (f *goFunc) callsOn(line int) []*ast.CallExpr {
	if f.byLine == nil {
		f.byLine = map[int][]*ast.CallExpr{}
		for _, call := range f.calls() {
			lines := []int{f.line(call.Lparen)}
			if f.isLater(call) {
				lines = slices.Compact(append(lines, f.line(f.parents[call].Pos())))
			}
			for _, each := range lines {
				f.byLine[each] = append(f.byLine[each], call)
			}
		}
	}
	return f.byLine[line]
}

// link is a call on a stack. For a range over a function, call is nil.
type link struct {
	*goFunc
	call *ast.CallExpr
	at   ast.Node
	// callee is the function of the next frame, if the call goes straight to it.
	callee *goFunc
}

// argument returns what the call passes for a parameter of its callee, or nil.
func (l link) argument(v *types.Var) ast.Expr {
	if l.call == nil || l.callee == nil {
		return nil
	}
	return l.callee.argumentFor(v, l.call)
}

// goStack is the part of a stack that is in the checkout, innermost first.
type goStack struct {
	all    []parsers.Frame
	frames []goFrame
	// hidden is true when a frame is in code that may hold locks and cannot be read.
	hidden bool
}

// startsGoroutines are libraries that run a function with no lock of theirs held.
var startsGoroutines = []string{"golang.org/x/sync/", "github.com/sourcegraph/conc", "github.com/onsi/ginkgo"}

func (g *golang) follow(ctx context.Context, stack []parsers.Frame) goStack {
	found := goStack{all: stack}
	for i, frame := range stack {
		if located, ok := g.locate(ctx, frame); ok {
			located.index = i
			found.frames = append(found.frames, located)
		} else if !frames.IsRuntime(frame) && !slices.ContainsFunc(startsGoroutines, func(p string) bool { return strings.HasPrefix(frame.Function, p) }) {
			found.hidden = true
		}
	}
	for at := 0; at < len(found.frames); at++ {
		found.restoreCaller(at)
	}
	return found
}

// restoreCaller puts back the function that deferred a frame's, or handed it to sync.Once or the like.
// The detector loses the caller of whatever it does not instrument.
func (s *goStack) restoreCaller(at int) {
	inner, last := s.frames[at], s.frames[at].index
	for i := last + 1; i < len(s.all) && (runsForCaller(s.all[i]) || s.all[i].File == "<autogenerated>"); i++ {
		if last != inner.index && isInRuntime(s.all[i]) != isInRuntime(s.all[last]) {
			break
		}
		if runsForCaller(s.all[i]) {
			last = i
		}
	}
	if last == inner.index {
		return
	}
	var callers []goFrame
	for _, f := range inner.funcs {
		for _, call := range f.callsThatRun(inner, isInRuntime(s.all[last])) {
			if caller := f.funcAround(call); caller != nil {
				callers = append(callers, goFrame{place: f.placeOf(call.Lparen), index: last, funcs: []*goFunc{caller}, call: call})
			}
		}
	}
	if len(callers) != 1 {
		s.hidden = true
		return
	}
	caller, next := callers[0], s.frames[min(at+1, len(s.frames)-1)]
	if next.index == last+1 && slices.Contains(next.funcs, caller.funcs[0]) && len(next.funcs) == 1 {
		// Some versions of Go print it.
		s.frames[at+1].call = caller.call
		return
	}
	// It may have been inlined into a function that is lost with it.
	s.hidden = s.hidden || at+1 == len(s.frames) && caller.funcs[0].node == caller.funcs[0].decl && isSmall(caller.funcs[0].body)
	s.frames = slices.Insert(s.frames, at+1, caller)
}

func runsForCaller(frame parsers.Frame) bool {
	return slices.Contains([]string{"runtime.deferreturn", "runtime.gopanic", "runtime.Goexit"}, frame.Function) ||
		frames.GoPackage(frame) == "sync" && !strings.HasPrefix(frame.Function, "sync.(*WaitGroup)")
}

// callsThatRun returns the deferred calls of a frame's function, or else the calls that are handed it.
func (f *goFunc) callsThatRun(frame goFrame, deferred bool) (calls []*ast.CallExpr) {
	if frame.wrapper {
		return []*ast.CallExpr{f.laterCallOn(frame.line)}
	}
	for _, value := range f.values() {
		call, ok := f.parents[value].(*ast.CallExpr)
		if ok && (deferred && call.Fun == value && f.isLater(call) || !deferred && call.Fun != value && f.runsAtOnce(call)) {
			calls = append(calls, call)
		}
	}
	return calls
}

func (s goStack) places() (places []place) {
	for _, frame := range s.frames {
		places = append(places, frame.place)
	}
	return places
}

// linksAt returns the calls through which a frame may have reached the one inside it.
func (s goStack) linksAt(ctx context.Context, at int) (links []link) {
	frame := s.frames[at]
	if frame.call != nil {
		return []link{{goFunc: frame.funcs[0], call: frame.call, at: frame.call}}
	}
	var inner goFrame
	if at > 0 {
		inner = s.frames[at-1]
	}
	called := ""
	if frame.index > 0 {
		called = lastWord(strings.TrimSuffix(funcName(s.all[frame.index-1]), "-fm"))
	}
	restored := inner.call != nil && inner.index == frame.index-1 && runsForCaller(s.all[inner.index])
	if restored {
		called = inner.funcs[0].name()
	}
	// By rank: calls of the function that the next frame names, calls of a value, any call.
	var ranked [3][]link
	for _, f := range frame.funcs {
		for _, call := range f.callsOn(frame.line) {
			if f.isLater(call) != frame.wrapper || f.isConversion(call) || f.Types[call.Fun].IsBuiltin() {
				continue
			}
			next, rank := link{goFunc: f, call: call, at: call}, 2
			switch callee := f.callee(ctx, call, anyBody); {
			case callee != nil && slices.Contains(inner.funcs, callee):
				next.callee, rank = callee, 0
			case isNamed(call, called):
				if rank = 0; len(inner.funcs) == 1 && inner.index == frame.index-1 {
					next.callee = inner.funcs[0]
				}
			case callee == nil && f.variableOf(call.Fun) != nil:
				rank = 1
			}
			ranked[rank] = append(ranked[rank], next)
		}
		for _, loop := range f.loopsOn(frame.line) {
			ranked[1] = append(ranked[1], link{goFunc: f, at: loop.X})
		}
	}
	if restored {
		ranked[2] = nil
	}
	for _, links := range ranked {
		if links != nil {
			return links
		}
	}
	return nil
}

// callers returns the calls that led to the innermost frame, as far out as each is certain.
func (s goStack) callers(ctx context.Context) (callers []link) {
	for at := 1; at < len(s.frames); at++ {
		links := s.linksAt(ctx, at)
		if len(links) == 0 || slices.ContainsFunc(links, func(l link) bool {
			return l.call != links[0].call && (l.call == nil || links[0].call == nil || types.ExprString(l.call) != types.ExprString(links[0].call))
		}) {
			break
		}
		callers = append(callers, links[0])
	}
	return callers
}

func (f *goFunc) loopsOn(line int) []*ast.RangeStmt {
	if f.loops == nil {
		f.loops = map[int][]*ast.RangeStmt{}
		own(f.body, func(node ast.Node) {
			if loop, ok := node.(*ast.RangeStmt); ok {
				f.loops[f.line(loop.For)] = append(f.loops[f.line(loop.For)], loop)
			}
		})
	}
	return f.loops[line]
}

// starter returns the call of WaitGroup.Go or the like that was given the outermost function. The creation stack lacks it.
func (s goStack) starter() (place, bool) {
	if len(s.frames) == 0 || len(s.frames[len(s.frames)-1].funcs) > 1 {
		return place{}, false
	}
	f := s.frames[len(s.frames)-1].funcs[0]
	if values := f.values(); len(values) == 1 {
		if call, ok := f.parents[values[0]].(*ast.CallExpr); ok && call.Fun != values[0] && isNamed(call, "Go", "AfterFunc") {
			return f.placeOf(call.Lparen), true
		}
	}
	return place{}, false
}

// inTest reports whether the stack is that of a test's own goroutine.
func (s goStack) inTest() bool {
	return len(s.frames) > 0 && slices.ContainsFunc(s.all, func(frame parsers.Frame) bool { return frame.Function == "testing.tRunner" })
}

// outermost returns the declaration of the outermost frame, or nil.
func (s goStack) outermost() *ast.FuncDecl {
	if len(s.frames) == 0 {
		return nil
	}
	return s.frames[len(s.frames)-1].funcs[0].decl
}
