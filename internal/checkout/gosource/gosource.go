// Package gosource type-checks a project's Go packages, as far as their imports can be found.
package gosource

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
	"golang.org/x/mod/module"

	"github.com/racedesk/racedesk/internal/checkout/goexport"
	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// exportBudget is how long the go command may take in all, to compile dependencies that are not in its cache.
const exportBudget = 15 * time.Second

// Loader checks the packages that are asked for. Of the project's other packages it reads only the
// declarations, and of dependencies only what the compiler has left. Two checks have different
// objects for one declaration, and the same position.
type Loader struct {
	// Untyped is true once a dependency was missing.
	Untyped bool

	tree      *sources.Tree
	positions *token.FileSet
	modules   map[string][]string
	parsed    map[string][]*ast.File
	imported  map[string]*types.Package
	checked   map[string][]*Package
	scanned   map[string]bool
	exports   map[string]string
	compiled  types.Importer
	spent     time.Duration
}

// Package is a package with its tests. Errors leave gaps in Info.
type Package struct {
	Files []*ast.File
	Info  *types.Info
}

// New reads only the tree's go.mod files.
func New(tree *sources.Tree) *Loader {
	l := &Loader{
		tree: tree, positions: token.NewFileSet(), modules: map[string][]string{}, parsed: map[string][]*ast.File{},
		imported: map[string]*types.Package{}, checked: map[string][]*Package{}, scanned: map[string]bool{}, exports: map[string]string{},
	}
	for _, file := range tree.Modules {
		name := modfile.ModulePath([]byte(tree.Text(file)))
		l.modules[name] = append(l.modules[name], path.Dir(file))
	}
	l.compiled = importer.ForCompiler(l.positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(l.exports[path]) })
	return l
}

// Place gives a position in the project's source with its path in the tree.
func (l *Loader) Place(pos token.Pos) token.Position { return l.positions.PositionFor(pos, false) }

// FileAt returns the project's file that holds a position, or nil for one in a dependency.
func (l *Loader) FileAt(pos token.Pos) *ast.File {
	for _, file := range l.parsed[path.Dir(l.Place(pos).Filename)] {
		if file.FileStart <= pos && pos <= file.FileEnd {
			return file
		}
	}
	return nil
}

// Folders returns the project's folders for an import path: several, if it has copies of a module.
func (l *Loader) Folders(importPath string) (folders []string) {
	for prefix := importPath; prefix != "." && prefix != "/" && folders == nil; prefix = path.Dir(prefix) {
		for _, root := range l.modules[prefix] {
			if dir := path.Join(root, strings.TrimPrefix(importPath, prefix)); len(l.tree.In(dir)) > 0 {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}

// folderOf takes the copy that is nearest to the importing folder, and gives "" for a dependency.
func (l *Loader) folderOf(importPath, from string) (nearest string) {
	shared := func(dir string) (n int) {
		for a, b := dir+"/", from+"/"; n < min(len(a), len(b)) && a[n] == b[n]; {
			n++
		}
		return n
	}
	for _, dir := range l.Folders(importPath) {
		if nearest == "" || shared(dir) > shared(nearest) {
			nearest = dir
		}
	}
	return nearest
}

// parse returns a folder's files, those of a -race build for this platform first, so that their declarations win.
func (l *Loader) parse(dir string) []*ast.File {
	if files, ok := l.parsed[dir]; ok {
		return files
	}
	target := build.Default
	target.BuildTags, target.JoinPath = []string{"race"}, path.Join
	target.OpenFile = func(name string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(l.tree.Text(name))), nil
	}
	var files, others []*ast.File
	for _, name := range l.tree.In(dir) {
		if syntax.LanguageOf(name) != syntax.Go {
			continue
		}
		file, _ := parser.ParseFile(l.positions, name, l.tree.Text(name), parser.SkipObjectResolution)
		if built, _ := target.MatchFile(dir, path.Base(name)); built {
			files = append(files, file)
		} else {
			others = append(others, file)
		}
	}
	l.parsed[dir] = append(files, others...)
	return l.parsed[dir]
}

func (l *Loader) withoutTests(dir string) []*ast.File {
	return slices.DeleteFunc(slices.Clone(l.parse(dir)), func(file *ast.File) bool { return syntax.IsTestPath(l.Place(file.FileStart).Filename) })
}

// importing resolves the imports of one folder.
type importing struct {
	*Loader
	from string
}

func (i importing) Import(importPath string) (*types.Package, error) {
	dir := i.folderOf(importPath, i.from)
	if dir == "" {
		return i.compiled.Import(importPath)
	}
	if _, ok := i.imported[dir]; !ok {
		i.imported[dir] = types.NewPackage(importPath, "") // Stands in while an import cycle is followed.
		config := types.Config{Importer: importing{i.Loader, dir}, IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}}
		i.imported[dir], _ = config.Check(importPath, i.positions, i.withoutTests(dir), nil)
	}
	return i.imported[dir], nil
}

// Check returns the packages of a folder: its own, and that of its external tests.
func (l *Loader) Check(ctx context.Context, dir string) []*Package {
	if packages, ok := l.checked[dir]; ok {
		return packages
	}
	l.findExports(ctx, dir)
	byName := map[string][]*ast.File{}
	for _, file := range l.parse(dir) {
		byName[file.Name.Name] = append(byName[file.Name.Name], file)
	}
	var packages []*Package
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		info := &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
			Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{},
		}
		// Errors are expected where files for all platforms are mixed.
		config := types.Config{Importer: importing{l, dir}, FakeImportC: true, Error: func(error) {}}
		_, _ = config.Check("<checked>", l.positions, byName[name], info)
		packages = append(packages, &Package{byName[name], info})
	}
	l.checked[dir] = packages
	return packages
}

// findExports asks once for all that a folder needs, since an imported package is checked only once.
func (l *Loader) findExports(ctx context.Context, dir string) {
	missing := map[string]bool{}
	l.scanImports(dir, l.parse(dir), missing)
	if len(missing) == 0 {
		return
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, exportBudget-l.spent)
	defer cancel()
	found := goexport.Files(ctx, filepath.Join(l.tree.Root, dir), missing)
	l.spent += time.Since(began)
	for name := range missing {
		l.exports[name], l.Untyped = found[name], l.Untyped || found[name] == ""
	}
}

func (l *Loader) scanImports(dir string, files []*ast.File, missing map[string]bool) {
	for _, file := range files {
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			_, asked := l.exports[name]
			switch own := l.folderOf(name, dir); {
			case own != "" && !l.scanned[own]:
				l.scanned[own] = true
				l.scanImports(own, l.withoutTests(own), missing)
			case own == "" && !asked && name != "C" && name != "unsafe" && module.CheckImportPath(name) == nil:
				missing[name] = true
			}
		}
	}
}
