package brief

import (
	"context"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/racedesk/racedesk/internal/checkout/goexport"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// exportBudget is how long the go command may compile dependencies that are not in its cache.
const exportBudget = 15 * time.Second

// goIndex type-checks the packages that are asked about. Of the project's other packages it reads
// only the declarations, and of dependencies only what the compiler has left.
type goIndex struct {
	*tree
	findExports func(dir string, imports map[string]bool) map[string]string
	positions   *token.FileSet
	moduleDirs  map[string]string
	parsed      map[string][]*ast.File
	imported    map[string]*types.Package
	exports     map[string]string
	compiled    types.Importer
	used        map[string][]use
	checked     map[string]bool
	// untyped is true when a dependency was missing, so that some names were matched by their spelling.
	untyped bool
}

func newGoIndex(ctx context.Context, t *tree) *goIndex {
	x := &goIndex{
		tree: t, positions: token.NewFileSet(), moduleDirs: map[string]string{}, parsed: map[string][]*ast.File{},
		imported: map[string]*types.Package{}, exports: map[string]string{}, used: map[string][]use{}, checked: map[string]bool{},
	}
	deadline := time.Now().Add(exportBudget)
	x.findExports = func(dir string, imports map[string]bool) map[string]string {
		limited, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		return goexport.Files(limited, filepath.Join(t.root, dir), imports)
	}
	x.compiled = importer.ForCompiler(x.positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(x.exports[path]) })
	return x
}

// modulesFrom maps module paths to folders. Of two copies of a module it takes the one that holds dir.
func (x *goIndex) modulesFrom(dir string) {
	for _, file := range x.modules {
		module := modfile.ModulePath([]byte(x.text(file)))
		if _, taken := x.moduleDirs[module]; !taken || strings.HasPrefix(dir+"/", path.Dir(file)+"/") {
			x.moduleDirs[module] = path.Dir(file)
		}
	}
}

// folderOf returns the project's folder for an import path.
func (x *goIndex) folderOf(importPath string) (string, bool) {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := x.moduleDirs[module]; ok {
			return path.Join(dir, strings.TrimPrefix(importPath, module)), true
		}
	}
	return "", false
}

// parse returns a folder's files, those for this platform first, so that their declarations win.
func (x *goIndex) parse(dir string) []*ast.File {
	if files, ok := x.parsed[dir]; ok {
		return files
	}
	var files, others []*ast.File
	for _, name := range x.files {
		if path.Dir(name) != dir || syntax.LanguageOf(name) != syntax.Go {
			continue
		}
		file, _ := parser.ParseFile(x.positions, name, x.text(name), parser.SkipObjectResolution)
		if built, _ := build.Default.MatchFile(filepath.Join(x.root, dir), path.Base(name)); built {
			files = append(files, file)
		} else {
			others = append(others, file)
		}
	}
	x.parsed[dir] = append(files, others...)
	return x.parsed[dir]
}

// Import implements types.Importer.
func (x *goIndex) Import(importPath string) (*types.Package, error) {
	dir, own := x.folderOf(importPath)
	if !own {
		return x.compiled.Import(importPath)
	}
	if _, ok := x.imported[dir]; !ok {
		x.imported[dir] = types.NewPackage(importPath, "") // Stands in while an import cycle is followed.
		files := slices.DeleteFunc(slices.Clone(x.parse(dir)), func(file *ast.File) bool { return syntax.IsTestPath(x.place(file.FileStart).Filename) })
		config := types.Config{Importer: x, IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}}
		x.imported[dir], _ = config.Check(importPath, x.positions, files, nil)
	}
	return x.imported[dir], nil
}

func (x *goIndex) place(pos token.Pos) token.Position { return x.positions.PositionFor(pos, false) }

func (x *goIndex) uses(s *source) []use {
	if dir := path.Dir(s.path); !x.checked[dir] {
		x.checked[dir] = true
		x.check(dir)
	}
	return x.used[s.path]
}

func (x *goIndex) check(dir string) {
	x.modulesFrom(dir)
	packages, missing := map[string][]*ast.File{}, map[string]bool{}
	for _, file := range x.parse(dir) {
		packages[file.Name.Name] = append(packages[file.Name.Name], file)
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			if _, own := x.folderOf(name); !own && x.exports[name] == "" && name != "C" && name != "unsafe" {
				missing[name] = true
			}
		}
	}
	if len(missing) > 0 {
		maps.Copy(x.exports, x.findExports(dir, missing))
	}
	for name := range missing {
		x.untyped = x.untyped || x.exports[name] == ""
	}
	for _, files := range packages {
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		// Errors are expected where files for all platforms are mixed.
		config := types.Config{Importer: x, FakeImportC: true, Error: func(error) {}}
		_, _ = config.Check("<checked>", x.positions, files, info)
		for _, file := range files {
			x.used[x.place(file.FileStart).Filename] = x.usesIn(file, info)
		}
	}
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
				found = append(found, use{symbol{name: node.Sel.Name}, x.place(node.Sel.Pos()).Line, written[node.Sel]})
			}
		case *ast.Ident:
			if symbol, ok := x.symbolOf(info.Uses[node]); ok {
				found = append(found, use{symbol, x.place(node.Pos()).Line, written[node]})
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
	at := x.place(object.Pos())
	_, own := x.texts[at.Filename]
	return symbol{object.Name(), kind, at.Filename, at.Line}, own
}

func (x *goIndex) reach(s symbol) []string {
	var files []string
	for _, name := range x.files {
		visible := token.IsExported(s.name) || s.file == "" || path.Dir(name) == path.Dir(s.file)
		if visible && syntax.LanguageOf(name) == syntax.Go && strings.Contains(x.text(name), s.name) {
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
	return namesakes(x.tree, s.name, x.mentioning(syntax.Go, ") "+s.name+"("), from)
}
