package callsites

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/triage"
)

// sources finds the files that debug information names.
type sources struct {
	root string
	dirs []string
	// byName has nil for a file that is not to be paused.
	byName map[string]*source
}

type source struct {
	path string
	// file and folder are a place's File and Package.
	file, folder string
	// lines have no comments, and their string literals are empty. They are read at first use.
	lines []string
}

func newSources(root string, dirs []string) *sources {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &sources{root: root, dirs: append(slices.Clip(dirs), root), byName: map[string]*source{}}
}

var (
	// A call into the toolchain's headers, or into a test framework, belongs to the line that makes it.
	systemFile    = lazyregexp.New(`^/usr/(local/)?(include|lib\w*)/|/include/c\+\+/|/lib/(gcc|clang)/|^/rustc/`)
	frameworkFile = lazyregexp.New(`/(gtest|gmock|catch2|boost/test)/|/(gtest|gmock)[\w-]*\.cc$|/(doctest\.h|catch\.hpp|catch_amalgamated\.\w+)$`)
)

func (s *sources) find(name string) *source {
	found, known := s.byName[name]
	if known || name == "" {
		return found
	}
	s.byName[name] = nil
	for _, path := range s.candidates(name) {
		path, err := filepath.EvalSymlinks(path)
		if info, _ := os.Stat(path); err != nil || info == nil || !info.Mode().IsRegular() {
			continue
		}
		found = &source{path: path, file: filepath.Base(path), folder: filepath.Base(filepath.Dir(path))}
		if relative, err := filepath.Rel(s.root, path); err == nil && filepath.IsLocal(relative) {
			found.file, found.folder = filepath.ToSlash(relative), ""
		}
		if found.folder != "" && systemFile.MatchString(path) || frameworkFile.MatchString("/"+found.folder+"/"+found.file) {
			return nil
		}
		s.byName[name] = found
		break
	}
	return found
}

// candidates allows for -ffile-prefix-map, which replaces the start of a path.
func (s *sources) candidates(name string) (paths []string) {
	if filepath.IsAbs(name) {
		if paths = append(paths, name); systemFile.MatchString(name) {
			return paths
		}
	}
	for rest, more := name, true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, dir := range s.dirs {
			paths = append(paths, filepath.Join(dir, rest))
		}
	}
	return paths
}

// innermost returns the first line of a call that can be paused, if any.
func (s *sources) innermost(call *binaries.Call) (*source, binaries.Source) {
	for _, at := range call.Source {
		if found := s.find(at.File); found != nil && found.line(at.Line) != "" {
			return found, at
		}
	}
	return nil, binaries.Source{}
}

// literalOrComment matches numbers and characters too, since either may hold a quote.
var literalOrComment = lazyregexp.New(`(?s)//[^\n]*|/\*.*?\*/|\bR"\w*\(.*?\)\w*"|"(?:[^"\\\n]|\\.)*"|\b\d[\w']*|'(?:[^'\\\n]|\\.)*'`)

func (s *source) line(number int) string {
	if s.lines == nil {
		text, _ := os.ReadFile(s.path)
		s.lines = strings.Split(literalOrComment.ReplaceAllStringFunc(strings.ToValidUTF8(string(text), "?"), func(match string) string {
			breaks := strings.Repeat("\n", strings.Count(match, "\n"))
			switch match[0] {
			case '/':
				return " " + breaks
			case '"', 'R':
				return `""` + breaks
			}
			return match
		}), "\n")
		for i, line := range s.lines {
			s.lines[i] = strings.Join(strings.Fields(line), " ")
		}
	}
	if number < 1 || number > len(s.lines) {
		return ""
	}
	return s.lines[number-1]
}

const maxStatement = 100

func (s *source) place(key siteKey) triage.Place {
	text := s.line(key.line)
	if text = strings.ToValidUTF8(text[:min(len(text), maxStatement)], ""); key.after != "" {
		text += " /* after " + key.after + " */"
	}
	return triage.Place{File: s.file, Package: s.folder, Function: key.function, Statement: text, Line: key.line}
}

var (
	lambda    = lazyregexp.New(`::(\$_\d+|\{lambda|'lambda).*`)
	qualifier = lazyregexp.New(`\(anonymous namespace\)::|\[abi:\w+\]`)
)

// functionName leaves out what an edit elsewhere would change: parameters, and the numbers of lambdas.
func functionName(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, ".")
	if !strings.HasPrefix(symbol, "_Z") {
		name, _, _ := strings.Cut(symbol, "<")
		return name
	}
	name := demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.MaxLength(10))
	return lambda.ReplaceAllString(qualifier.ReplaceAllString(name, ""), "::lambda")
}
