package changemap

import (
	"context"
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/goexport"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// checkedPackage stands for the path of the package being checked, and is no valid import path.
const checkedPackage = "<changed>"

// typeChecker checks each package of a change once as it is, and once as it was.
type typeChecker struct {
	change    *diff.Change
	positions *token.FileSet
	folders   map[string]*goFolder
	checked   map[checkKey]*checkedFiles
}

// goFolder is a folder's files other than tests, and what they import.
type goFolder struct {
	files    map[string]*ast.File
	importer types.Importer
}

type checkKey struct {
	dir, name string
	old       bool
	// first is a file that must win over its twins for other platforms, if the package has such.
	first string
}

// checkedFiles is one version of a package.
type checkedFiles struct {
	files  map[string]*ast.File
	finder goFinder
	// shadowed are the files with a declaration that another file has too.
	shadowed map[string]bool
}

func newTypeChecker(change *diff.Change) *typeChecker {
	return &typeChecker{change: change, positions: token.NewFileSet(), folders: map[string]*goFolder{}, checked: map[checkKey]*checkedFiles{}}
}

// touches finds the concurrent code in the base's or the working tree's version of a file.
func (c *typeChecker) touches(ctx context.Context, file *diff.File, old bool) touches {
	text, tokens := file.Text, file.Code().New
	if old {
		text, tokens = file.OldText, file.Code().Old
	}
	place := filepath.Join(c.change.Root, file.Path)
	clause, _ := parser.ParseFile(token.NewFileSet(), place, text, parser.PackageClauseOnly)
	key := checkKey{dir: filepath.Dir(place), name: clause.Name.Name, old: old}
	checked := c.check(ctx, key)
	if checked.shadowed[place] {
		key.first = place
		checked = c.check(ctx, key)
	}

	found := touches{}
	for pos, what := range checked.finder.touchesIn(checked.files[place]) {
		at := c.positions.PositionFor(pos, false)
		line := tokens.On(at.Line, at.Line)
		for i := line.First; i <= line.Last; i++ {
			if tokens.Tokens[i].Line == at.Line && tokens.Tokens[i].Column == at.Column {
				found[i] = what
			}
		}
	}
	return found
}

func (c *typeChecker) check(ctx context.Context, key checkKey) *checkedFiles {
	if checked, ok := c.checked[key]; ok {
		return checked
	}
	folder := c.folder(ctx, key.dir)
	checked := &checkedFiles{files: maps.Clone(folder.files), shadowed: map[string]bool{}}
	for _, file := range c.change.Files {
		text := file.Text
		if key.old {
			text = file.OldText
		}
		if place := filepath.Join(c.change.Root, file.Path); filepath.Dir(place) == key.dir && syntax.LanguageOf(place) == syntax.Go && isCoverable(file) {
			checked.files[place], _ = parser.ParseFile(c.positions, place, text, parser.SkipObjectResolution)
		}
	}
	var files []*ast.File
	for _, name := range slices.Sorted(maps.Keys(checked.files)) {
		if file := checked.files[name]; name == key.first {
			files = slices.Insert(files, 0, file)
		} else if file.Name.Name == key.name {
			files = append(files, file)
		}
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	// Errors are expected: files for all platforms are mixed, and an old version may no longer fit.
	config := types.Config{Importer: folder.importer, FakeImportC: true, Error: func(err error) {
		if cause, ok := errors.AsType[types.Error](err); ok && (strings.Contains(cause.Msg, "redeclared") || strings.Contains(cause.Msg, "already declared")) {
			checked.shadowed[c.positions.PositionFor(cause.Pos, false).Filename] = true
		}
	}}
	_, _ = config.Check(checkedPackage, c.positions, files, info)
	checked.finder = newGoFinder(info, files)
	if key.first == "" {
		c.checked[key] = checked
	}
	return checked
}

func (c *typeChecker) folder(ctx context.Context, dir string) *goFolder {
	if folder, ok := c.folders[dir]; ok {
		return folder
	}
	folder := &goFolder{files: map[string]*ast.File{}}
	// The base's version of a file may import these where the package no longer does.
	imports := map[string]bool{"sync": true, "sync/atomic": true}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if syntax.LanguageOf(name) != syntax.Go || syntax.IsTestPath(name) {
			continue
		}
		if file, err := parser.ParseFile(c.positions, name, nil, parser.SkipObjectResolution); err == nil {
			folder.files[name] = file
			for _, spec := range file.Imports {
				path, _ := strconv.Unquote(spec.Path.Value)
				imports[path] = path != "C"
			}
		}
	}
	exports := goexport.Files(ctx, dir, imports)
	folder.importer = importer.ForCompiler(c.positions, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})
	c.folders[dir] = folder
	return folder
}
