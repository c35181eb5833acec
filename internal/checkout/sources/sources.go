// Package sources lists a project's source files, reads them, and finds the one that a log means.
package sources

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxSize leaves out generated tables.
const maxSize = 2 << 20

// Tree is a project's source files. Each is read when it is first needed. Paths are relative to Root, with slashes.
type Tree struct {
	Root string
	// Files are the source files, and Modules the go.mod files.
	Files, Modules []string

	// workdir is the folder below Root that settles which of two like-named files is meant.
	workdir string
	byBase  map[string][]string
	byDir   map[string][]string
	texts   map[string]string
}

// Open lists the source below root, without vendored code and build folders.
func Open(root, workdir string) (*Tree, error) {
	t := &Tree{Root: root, workdir: workdir, byBase: map[string][]string{}, byDir: map[string][]string{}, texts: map[string]string{}}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case name == ".":
			return err
		case err != nil || entry.IsDir() && (base[0] == '.' || slices.Contains([]string{"vendor", "node_modules", "site-packages"}, base) || t.isBuildFolder(name)):
			return fs.SkipDir
		case !entry.Type().IsRegular(): // A link could lead out of the project.
		case base == "go.mod":
			t.Modules = append(t.Modules, name)
		case syntax.LanguageOf(name) != 0 || IsScript(name):
			t.Files = append(t.Files, name)
			t.byBase[base] = append(t.byBase[base], name)
			t.byDir[path.Dir(name)] = append(t.byDir[path.Dir(name)], name)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the source in %s: %w", root, err)
	}
	return t, nil
}

// isBuildFolder tells the output of cargo or Maven from a Go package of the same name.
func (t *Tree) isBuildFolder(dir string) bool {
	if path.Base(dir) != "target" {
		return false
	}
	entries, _ := fs.ReadDir(os.DirFS(t.Root), dir)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return syntax.LanguageOf(entry.Name()) != 0 })
}

// IsScript reports whether a file is in a language that stress tests are written in, and that is not parsed.
func IsScript(name string) bool {
	return slices.Contains([]string{".py", ".java", ".kt"}, path.Ext(name))
}

// Has reports whether a path is one of Files.
func (t *Tree) Has(name string) bool { return slices.Contains(t.byDir[path.Dir(name)], name) }

// In returns the files of one folder.
func (t *Tree) In(dir string) []string { return t.byDir[dir] }

// Text is empty for a file that cannot be read, is over 2 MiB, or lies outside Root.
func (t *Tree) Text(name string) string {
	content, ok := t.texts[name]
	if !ok {
		content = strings.ReplaceAll(string(text.Bytes(t.read(name))), "\r\n", "\n")
		t.texts[name] = content
	}
	return content
}

func (t *Tree) read(name string) []byte {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil
	}
	data, _ := root.ReadFile(name)
	return data
}

// Match returns the file whose path ends most like a path from a log, or "".
func (t *Tree) Match(file string) string {
	return t.Best(t.Matches(file), func(string) int { return 1 })
}

// Matches returns all files whose paths end most like a path from a log.
func (t *Tree) Matches(file string) (found []string) {
	file = path.Clean(frames.ToSlash(file))
	longest := 0
	for _, name := range t.byBase[path.Base(file)] {
		switch parts := SharedEnd(name, file); {
		case parts > longest:
			found, longest = []string{name}, parts
		case parts == longest:
			found = append(found, name)
		}
	}
	return found
}

// Best returns the file with the highest score above 0, and of equals the one nearest to the working folder.
func (t *Tree) Best(files []string, score func(string) int) (found string) {
	highest := 0
	for _, name := range files {
		points := 2 * score(name)
		if points > 0 && strings.HasPrefix(name, t.workdir+"/") {
			points++
		}
		if points > highest || points > 0 && points == highest && len(name) < len(found) {
			found, highest = name, points
		}
	}
	return found
}

// SharedEnd counts the elements in which two paths end alike.
func SharedEnd(a, b string) (parts int) {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	for parts < min(len(x), len(y)) && x[len(x)-1-parts] == y[len(y)-1-parts] {
		parts++
	}
	return parts
}

// Mentioning returns the files of a language that hold a text.
func (t *Tree) Mentioning(language syntax.Language, text string) []string {
	return slices.DeleteFunc(slices.Clone(t.Files), func(name string) bool {
		return syntax.LanguageOf(name) != language || !strings.Contains(t.Text(name), text)
	})
}
