package exclusions

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// source is a file's text, and its tokens if it is code.
type source struct {
	path   string
	text   []byte
	parsed *syntax.File
}

func newSource(name string, text []byte) source {
	file := source{path: name, text: bytes.Clone(text)}
	if language := syntax.LanguageOf(name); language != 0 {
		file.parsed = syntax.Parse(language, text)
	}
	return file
}

// tree is the few files of a project that a search for plain words could not rule out.
type tree struct {
	root  string
	paths []string

	goFiles, attributed, buildFiles, skippers []source
	macros                                    map[string]macro
}

func readTree(ctx context.Context, in Input) (*tree, error) {
	t := &tree{root: in.Root}
	var err error
	if in.Repo != nil {
		t.paths, err = in.Repo.Files(ctx)
	} else {
		t.paths, err = walk(in.Root)
	}
	if err != nil {
		return nil, err
	}
	t.paths = slices.Compact(slices.Sorted(slices.Values(diff.WithoutBuildOutput(t.paths))))
	t.each(func(name string) bool { return syntax.LanguageOf(name) != 0 || isBuildFile(name) }, t.sort)
	t.followMacros()
	return t, nil
}

// maxWalk ends the search when racedesk is run outside a project, such as in a home folder.
const maxWalk = 100_000

func walk(root string) ([]string, error) {
	var paths []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(paths) == maxWalk:
			return fs.SkipAll
		case err != nil && name == ".":
			return err
		case err != nil, entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			paths = append(paths, name)
		}
		return nil
	})
	return paths, err
}

// each reads the wanted files through one buffer, so visit must copy what it keeps. A file that
// cannot be read, such as a deleted one, cannot be compiled either.
func (t *tree) each(wanted func(name string) bool, visit func(name string, text []byte)) {
	var buffer bytes.Buffer
	for _, name := range t.paths {
		if !wanted(name) {
			continue
		}
		file, err := os.Open(filepath.Join(t.root, name))
		if err != nil {
			continue
		}
		buffer.Reset()
		_, err = buffer.ReadFrom(file)
		_ = file.Close()
		if err == nil {
			visit(name, buffer.Bytes())
		}
	}
}

func holdsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func (t *tree) sort(name string, text []byte) {
	keepIf := func(wanted bool, list *[]source) {
		if wanted {
			*list = append(*list, newSource(name, text))
		}
	}
	switch syntax.LanguageOf(name) {
	case syntax.Go:
		keepIf(syntax.IsOwnGoPath(name) && (holdsAny(text, "go:norace") || raceConstraint(text) > 0), &t.goFiles)
	case syntax.C:
		keepIf(holdsAny(text, "_sanitize", "NO_SANITIZE"), &t.attributed)
		keepIf(holdsAny(text, "GTEST_SKIP", "DISABLED_", "SKIP("), &t.skippers)
	case syntax.Rust:
		keepIf(holdsAny(text, "sanitize"), &t.attributed)
		keepIf(holdsAny(text, "[ignore", ", ignore", ",ignore"), &t.skippers)
	default:
		keepIf(holdsAny(text, "sanitize"), &t.buildFiles)
	}
}

func isBuildFile(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(strings.ToLower(base), "makefile") ||
		slices.Contains([]string{"GNUmakefile", "CMakeLists.txt", "CMakePresets.json", "BUILD", "meson.build", "SConstruct", "justfile"}, base) ||
		slices.Contains([]string{".cmake", ".mk", ".sh", ".bazel", ".bazelrc", ".bzl", ".gn", ".gni", ".ac", ".am", ".yml", ".yaml"}, path.Ext(base))
}
