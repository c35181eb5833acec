package brief

import (
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// tree is a project's source files. Each is parsed when it is first needed.
type tree struct {
	*sources.Tree
	parsed map[string]*source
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
	if s, ok := t.parsed[name]; ok {
		return s
	}
	text := t.Text(name)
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
	t.parsed[name] = s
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
	word = lazyregexp.New(`[\pL\pN\pM_]+`)
	// These match a line's tokens, joined by spaces.
	startsThread = lazyregexp.New(`(^|[{;] )go |\. Go \(|\bAfterFunc \(|\b(j?thread|Thread) (\w+ )?[({]|< std :: j?thread >|\b(async|pthread_create|thrd_create|spawn|spawn_blocking|submit) \(`)
	locks        = lazyregexp.New(`(\.|->) (R?(Un)?[Ll]ock|Unlock|RUnlock|TryR?Lock|(try_|un)?lock(_shared)?|Wait|wait(_for|_until|_while)?|Signal|Broadcast|notify_(one|all)|acquire|release) \(|\. (read|write) \( \)|` +
		`\b(lock_guard|unique_lock|scoped_lock|shared_lock|MutexLock|synchronized|std :: lock|pthread_(mutex|rwlock|spin|cond)_\w+)\b`)
	orders = lazyregexp.New(`<-|\b(atomic|memory_order\w*|Ordering|fence)\b|(\.|->) ([Ll]oad|[Ss]tore|[Ss]wap|CompareAndSwap|exchange|compare_exchange\w*|fetch_\w+|send|recv) \(`)
)

// linesWith returns the unit's lines whose code, without comments and strings, matches.
func (u *unit) linesWith(pattern *lazyregexp.Regexp) (found []int) {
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
