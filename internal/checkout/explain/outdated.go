package explain

import (
	"context"
	"go/ast"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/csource"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// A log has only line numbers, and after an edit they lead to other code. Two things give an edit
// away: the times of the files, and a frame that does not fit its line.

// Outdated returns a file on the conflict's stacks that is not as it was when the log was written, or "".
// The time is zero if it is unknown.
func (e *Explainer) Outdated(ctx context.Context, conflict parsers.Conflict, written time.Time) string {
	for _, frame := range slices.Concat(stacksOf(conflict)...) {
		if written.IsZero() || !isOwn(frame) || !e.open() {
			continue
		}
		if file := e.fileOf(frame); file != "" && e.editedAfter(ctx, written, file, frame.File) {
			return file
		}
	}
	if found := e.find(ctx, conflict); found != nil {
		return found.outdated
	}
	return ""
}

func stacksOf(conflict parsers.Conflict) (stacks [][]parsers.Frame) {
	for _, access := range conflict.Accesses {
		stacks = append(stacks, access.Stack, access.Creation)
	}
	for _, mutex := range conflict.Mutexes {
		stacks = append(stacks, mutex.Creation)
	}
	if conflict.Location != nil {
		stacks = append(stacks, conflict.Location.Stack)
	}
	return stacks
}

// editedAfter does not take a newer file for an edit if it may be a checkout of the commit that another machine tested.
func (e *Explainer) editedAfter(ctx context.Context, written time.Time, file, printed string) bool {
	here := filepath.Join(e.Root, filepath.FromSlash(file))
	info, err := os.Stat(here)
	if err != nil || !info.ModTime().After(written) {
		return false
	}
	if built, err := os.Stat(printed); err == nil && os.SameFile(info, built) {
		return true
	}
	if e.uncommitted == nil {
		e.uncommitted = uncommittedIn(ctx, e.Root)
	}
	return e.uncommitted[file]
}

// uncommittedIn gives paths from root, which may lie below the repository's.
func uncommittedIn(ctx context.Context, root string) map[string]bool {
	found := map[string]bool{}
	repo, err := git.Open(ctx, root)
	if err != nil {
		return found
	}
	root, _ = filepath.EvalSymlinks(root)
	changed, _ := repo.ChangedPaths(ctx, "HEAD")
	for _, name := range changed {
		if below, err := filepath.Rel(root, filepath.Join(repo.Root, name)); err == nil {
			found[filepath.ToSlash(below)] = true
		}
	}
	return found
}

func (n *native) misfit(_ context.Context, conflict parsers.Conflict) string {
	for _, stack := range stacksOf(conflict) {
		for i, frame := range stack {
			file := n.fileOf(frame)
			if syntax.LanguageOf(file) != syntax.C {
				continue
			}
			at := csource.Position{File: file, Frame: frame}
			// A library's frame may be a wrapper, or code that the compiler called by itself.
			if i > 0 && (n.fileOf(stack[i-1]) != "" || strings.HasPrefix(stack[i-1].Function, "pthread_")) {
				at.Callee = stack[i-1].Function
			}
			if !n.project.Fits(at) {
				return file
			}
		}
	}
	return ""
}

func (g *golang) misfit(ctx context.Context, conflict parsers.Conflict) string {
	for _, access := range conflict.Accesses {
		for i, stack := range [][]parsers.Frame{access.Stack, access.Creation} {
			for at, frame := range stack {
				located, found := g.locate(ctx, frame)
				if !found {
					if file := g.lostFrom(ctx, frame); file != "" {
						return file
					}
					continue
				}
				fits := func(f *goFunc) bool { return at == 0 || f.mayCall(frame.Line, stack[at-1]) }
				if i == 1 && at == 0 {
					fits = func(f *goFunc) bool { return slices.ContainsFunc(f.callsOn(frame.Line), f.startsGoroutine) }
				}
				if !slices.ContainsFunc(located.funcs, fits) {
					return located.file
				}
			}
		}
	}
	return ""
}

// lostFrom returns the file that was read for a frame that was not found. The compiler's own functions have no place there.
func (g *golang) lostFrom(ctx context.Context, frame parsers.Frame) string {
	if name := funcName(frame); !isOwn(frame) || lastWord(name) == "init" || strings.HasSuffix(name, "-fm") || wrapperName.MatchString(name) {
		return ""
	}
	for _, file := range g.filesFor(frame) {
		if slices.ContainsFunc(g.packagesIn(ctx, path.Dir(file), maxPackages), func(p *goPackage) bool { return p.files[file] != nil }) {
			return file
		}
	}
	return ""
}

func (f *goFunc) startsGoroutine(call *ast.CallExpr) bool {
	_, starts := f.parents[call].(*ast.GoStmt)
	return starts || isNamed(call, "Go")
}

// mayCall reports whether a line can have led straight to a frame.
func (f *goFunc) mayCall(line int, callee parsers.Frame) bool {
	// The detector loses the caller of what it does not instrument.
	pkg, _, _ := strings.Cut(frames.GoPackage(callee), "/")
	if !isOwn(callee) && slices.Contains([]string{"", "runtime", "internal", "sync", "syscall"}, pkg) || f.loopsOn(line) != nil {
		return true
	}
	name := strings.TrimSuffix(funcName(callee), "-fm")
	return slices.ContainsFunc(f.calls(), func(call *ast.CallExpr) bool {
		if !f.spans(call, line) || f.isConversion(call) || f.Types[call.Fun].IsBuiltin() {
			return false
		}
		_, declared := f.Uses[calledName(call.Fun)].(*types.Func)
		return !declared || isNamed(call, lastWord(name))
	})
}
