package changemap

import (
	"cmp"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// GoFile is a changed Go file, with the first and the last line of each changed function.
type GoFile struct {
	Path, Package string
	Lines         [][2]int
}

// Span is a statement or a body in a Go file. Spans nest, and the innermost says whether a place ran.
type Span struct {
	Start, End token.Position
	Ran        bool
}

// GoFiles names the changed functions, which are to record what they run.
func GoFiles(change *diff.Change) (files []GoFile) {
	for _, file := range change.Files {
		if syntax.LanguageOf(file.Path) != syntax.Go || !isCoverable(file) || len(file.Code().Functions) == 0 {
			continue
		}
		planned := GoFile{Path: file.Path, Package: importPath(change.Root, path.Dir(file.Path))}
		for _, function := range file.Code().Functions {
			tokens := file.Code().New.Tokens
			planned.Lines = append(planned.Lines, [2]int{tokens[function.First].Line, tokens[function.Last].Line})
		}
		files = append(files, planned)
	}
	return files
}

var neverBuilt = lazyregexp.New(`(?m)^//go:build ignore\s*$`)

// isCoverable is false for tests, and for files that no test can reach.
func isCoverable(file *diff.File) bool {
	return !syntax.IsTestPath(file.Path) && syntax.IsOwnGoPath(file.Path) && !neverBuilt.Match(file.Text)
}

func importPath(root, folder string) string {
	for dir, below := folder, ""; ; dir, below = path.Dir(dir), path.Join(path.Base(dir), below) {
		if text, err := os.ReadFile(filepath.Join(root, dir, "go.mod")); err == nil {
			return path.Join(modfile.ModulePath(text), below)
		}
		if dir == "." {
			return folder
		}
	}
}

// goCoverage says of each token of a file whether the innermost statement or body around it ran.
type goCoverage []reach

func newGoCoverage(file *syntax.File, spans []Span) goCoverage {
	index := func(line, column int) int {
		i, _ := slices.BinarySearchFunc(file.Tokens, 0, func(token syntax.Token, _ int) int {
			return cmp.Or(token.Line-line, token.Column-column)
		})
		return i
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start.Offset-b.Start.Offset, b.End.Offset-a.End.Offset) })
	tokens := make(goCoverage, len(file.Tokens))
	for _, span := range spans {
		for i, end := index(span.Start.Line, span.Start.Column), index(span.End.Line, span.End.Column); i < end; i++ {
			tokens[i] = reachOf(span.Ran)
		}
	}
	return tokens
}

func reachOf(ran bool) reach {
	if ran {
		return reached
	}
	return missed
}

func (c goCoverage) entered(function syntax.Function) bool { return c[function.Body] == reached }

func (c goCoverage) at(token int) reach { return c[token] }

func (goCoverage) around(int, syntax.Function) reach { return unmeasured }
