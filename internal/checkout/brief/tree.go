package brief

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxSourceSize leaves out generated tables, which nobody could read in a brief.
const maxSourceSize = 2 << 20

// tree is a project's source files. Each is read and parsed when it is first needed.
type tree struct {
	root string
	// workdir is the folder below root that settles which of two like-named files is meant.
	workdir string
	files   []string
	modules []string
	texts   map[string]string
	sources map[string]*source
}

func openTree(root, workdir string) (*tree, error) {
	t := &tree{root: root, workdir: workdir, texts: map[string]string{}, sources: map[string]*source{}}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case name == ".":
			return err
		case err != nil || entry.IsDir() && (base[0] == '.' || slices.Contains([]string{"vendor", "node_modules", "target", "site-packages"}, base)):
			return fs.SkipDir
		case !entry.Type().IsRegular(): // A link could lead out of the project.
		case base == "go.mod":
			t.modules = append(t.modules, name)
		case syntax.LanguageOf(name) != 0 || isScript(name):
			t.files = append(t.files, name)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the source in %s: %w", root, err)
	}
	return t, nil
}

// isScript reports whether a file is in a language of stress tests that is only shown whole.
func isScript(name string) bool {
	return slices.Contains([]string{".py", ".java", ".kt"}, path.Ext(name))
}

// text is empty for a file that cannot be read.
func (t *tree) text(name string) string {
	content, ok := t.texts[name]
	if !ok {
		place := filepath.Join(t.root, name)
		if info, err := os.Stat(place); err == nil && info.Size() <= maxSourceSize {
			data, _ := os.ReadFile(place)
			content = strings.ReplaceAll(string(text.Bytes(data)), "\r\n", "\n")
		}
		t.texts[name] = content
	}
	return content
}

// match returns the file whose path ends most like a path from a log, or "".
func (t *tree) match(file string) string {
	file = path.Clean(frames.ToSlash(file))
	return t.best(t.files, func(name string) int {
		if path.Base(name) != path.Base(file) {
			return 0
		}
		return sharedEnd(name, file)
	})
}

// best returns the file with the highest score above 0, and of equals the one nearest to the working folder.
func (t *tree) best(files []string, score func(string) int) (found string) {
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

func sharedEnd(a, b string) (parts int) {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	for parts < min(len(x), len(y)) && x[len(x)-1-parts] == y[len(y)-1-parts] {
		parts++
	}
	return parts
}

// mentioning returns the files of a language that hold a text.
func (t *tree) mentioning(language syntax.Language, text string) []string {
	return slices.DeleteFunc(slices.Clone(t.files), func(name string) bool {
		return syntax.LanguageOf(name) != language || !strings.Contains(t.text(name), text)
	})
}

// source is a parsed file.
type source struct {
	*syntax.File
	path  string
	lines []string
	// functions leaves out those inside another.
	functions []*unit
}

// unit is a function, a declaration or a whole file: what a brief shows in one piece.
type unit struct {
	*source
	name        string
	first, last int
	test        bool
}

func (t *tree) source(name string) *source {
	if s, ok := t.sources[name]; ok {
		return s
	}
	text := t.text(name)
	s := &source{File: &syntax.File{}, path: name, lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	if language := syntax.LanguageOf(name); language != 0 && text != "" {
		s.File = syntax.Parse(language, []byte(text))
	} else {
		s.Tokens = syntax.Tokens(name, text)
	}
	end := -1
	for _, function := range s.Functions {
		if function.First > end {
			end = function.Last
			s.functions = append(s.functions, &unit{s, function.Name, s.Tokens[function.First].Line, s.Tokens[end].Line, function.Test || syntax.IsTestPath(name)})
		}
	}
	t.sources[name] = s
	return s
}

func (s *source) whole() *unit { return &unit{source: s, first: 1, last: len(s.lines)} }

func (s *source) functionAt(line int) *unit {
	for _, function := range s.functions {
		if function.holds(line) {
			return function
		}
	}
	return nil
}

// declarationAt returns the type that holds a line, or else that line alone.
func (s *source) declarationAt(line int) *unit {
	declaration := &unit{source: s, first: line, last: line}
	for i := s.On(line, line).Last; i >= 0; i-- {
		if open, end := s.Tokens[i], s.MatchingBracket(i); open.Text == "{" && s.Tokens[end].Line >= line {
			if !s.Has(s.On(open.Line, open.Line), "namespace", "mod", "extern") && s.Text(i-2) != "namespace" {
				declaration.first, declaration.last = s.Tokens[max(i-1, 0)].Line, s.Tokens[end].Line
			}
			break
		}
	}
	return declaration
}

func (u *unit) holds(line int) bool { return u.first <= line && line <= u.last }

func (u *unit) bareName() string { return u.name[strings.LastIndexAny(u.name, ".:")+1:] }

var (
	word = regexp.MustCompile(`[\pL\pN\pM_]+`)
	// These match a line's tokens, joined by spaces.
	startsThread = regexp.MustCompile(`(^|[{;] )go |\. Go \(|\bAfterFunc \(|\b(j?thread|Thread) (\w+ )?[({]|< std :: j?thread >|\b(async|pthread_create|thrd_create|spawn|spawn_blocking|submit) \(`)
	locks        = regexp.MustCompile(`(\.|->) (R?(Un)?[Ll]ock|Unlock|RUnlock|TryR?Lock|(try_|un)?lock(_shared)?|Wait|wait(_for|_until|_while)?|Signal|Broadcast|notify_(one|all)|acquire|release) \(|\. (read|write) \( \)|` +
		`\b(lock_guard|unique_lock|scoped_lock|shared_lock|MutexLock|synchronized|std :: lock|pthread_(mutex|rwlock|spin|cond)_\w+)\b`)
	orders = regexp.MustCompile(`<-|\b(atomic|memory_order\w*|Ordering|fence)\b|(\.|->) ([Ll]oad|[Ss]tore|[Ss]wap|CompareAndSwap|exchange|compare_exchange\w*|fetch_\w+|send|recv) \(`)
)

// linesWith returns the unit's lines whose code, without comments and strings, matches.
func (u *unit) linesWith(pattern *regexp.Regexp) (found []int) {
	for line := u.first; line <= u.last; line++ {
		var texts []string
		for _, token := range u.In(u.On(line, line)) {
			if !strings.ContainsAny(token.Text, "\"`") {
				texts = append(texts, token.Text)
			}
		}
		if pattern.MatchString(strings.Join(texts, " ")) {
			found = append(found, line)
		}
	}
	return found
}

func (u *unit) synchronises() bool { return u.linesWith(locks) != nil || u.linesWith(orders) != nil }
