package changemap

import (
	"context"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/racedesk/racedesk/internal/diff"
	"github.com/racedesk/racedesk/internal/goexport"
	"github.com/racedesk/racedesk/internal/syntax"
)

// checkedPackage stands for the path of the package being checked, and is no valid import path.
const checkedPackage = "<changed>"

// typeChecker checks one version of a file together with the rest of its package.
type typeChecker struct {
	root      string
	positions *token.FileSet
	folders   map[string]*goFolder
}

// goFolder is a folder's files other than tests, and what they import.
type goFolder struct {
	files    map[string]*ast.File
	names    []string
	importer types.Importer
}

func newTypeChecker(root string) *typeChecker {
	return &typeChecker{root: root, positions: token.NewFileSet(), folders: map[string]*goFolder{}}
}

// touches finds the concurrent code in the base's or the working tree's version of a file.
func (c *typeChecker) touches(ctx context.Context, file *diff.File, old bool) touches {
	text, tokens := file.Text, file.Code().New
	if old {
		text, tokens = file.OldText, file.Code().Old
	}
	place := filepath.Join(c.root, file.Path)
	target, _ := parser.ParseFile(c.positions, place, text, parser.SkipObjectResolution)
	folder := c.folder(ctx, filepath.Dir(place))
	// The file comes first, so that its declarations win over those for other platforms.
	files := []*ast.File{target}
	for _, name := range folder.names {
		if other := folder.files[name]; name != place && other.Name.Name == target.Name.Name {
			files = append(files, other)
		}
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	// Errors are expected: files for all platforms are mixed, and an old version may no longer fit.
	config := types.Config{Importer: folder.importer, FakeImportC: true, Error: func(error) {}}
	_, _ = config.Check(checkedPackage, c.positions, files, info)

	found := touches{}
	for pos, what := range goTouches(info, files) {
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
			folder.files[name], folder.names = file, append(folder.names, name)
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
