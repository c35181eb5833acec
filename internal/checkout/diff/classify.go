package diff

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// yieldCalls give up the processor, which orders no more than a sleep does.
var yieldCalls = []string{"Gosched", "yield", "yield_now", "sched_yield", "onSpinWait", "spin_loop", "parkNanos"}

// Classify says what a change to a file amounts to. sleeps is true if it adds or alters sleeps,
// and more if it changes anything but those, what only they need, comments and layout.
func (f *File) Classify() (sleeps, more bool) {
	var old, now outline
	switch extension := path.Ext(f.Path); {
	case extension == ".py":
		old, now = pythonOutline(f.OldText), pythonOutline(f.Text)
	case extension == ".java" || extension == ".kt":
		old, now = tokenOutline(syntax.Parse(syntax.C, f.OldText)), tokenOutline(syntax.Parse(syntax.C, f.Text))
	case syntax.LanguageOf(f.Path) != 0:
		old, now = tokenOutline(f.Code().Old), tokenOutline(f.Code().New)
	default:
		return false, !bytes.Equal(f.Text, f.OldText)
	}
	sleeps = len(now.sleeps) > 0 && len(now.sleeps) >= len(old.sleeps) && !slices.Equal(old.all, now.all) &&
		(!slices.Equal(old.sleeps, now.sleeps) || slices.Equal(old.rest, now.rest))
	if sleeps {
		return true, !slices.Equal(old.rest, now.rest)
	}
	return false, !slices.Equal(old.all, now.all)
}

// LosesAssertions reports whether a Rust file is left with fewer assert macros than it had.
func (f *File) LosesAssertions() bool {
	count := func(file *syntax.File) (n int) {
		for i, token := range file.Tokens {
			if strings.Contains(token.Text, "assert") && file.Text(i+1) == "!" {
				n++
			}
		}
		return n
	}
	return syntax.LanguageOf(f.Path) == syntax.Rust && count(f.Code().New) < count(f.Code().Old)
}

// outline is a file's code: all of it, each of its sleeps, and the rest without imports.
type outline struct{ all, sleeps, rest []string }

var (
	pythonSleep  = lazyregexp.New(`^\s*(?:await\s+)?(?:\w+\.)*(?:sleep|sched_yield)\(.*\)$`)
	pythonImport = lazyregexp.New(`^\s*(?:from \S+ )?import `)
	pythonRemark = lazyregexp.New(`\s*(?:#[^"']*)?$`)
)

// pythonOutline goes by lines, since indentation alone can move a statement under a lock.
func pythonOutline(text []byte) (o outline) {
	for line := range strings.Lines(string(text)) {
		line = pythonRemark.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
		if line == "" || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		o.all = append(o.all, line)
		if pythonSleep.MatchString(line) {
			o.sleeps = append(o.sleeps, line)
		} else if !pythonImport.MatchString(line) {
			o.rest = append(o.rest, line)
		}
	}
	return o
}

// sieve marks the tokens of a file that are there for its sleeps.
type sieve struct {
	*syntax.File
	dropped []bool
	sleeps  []string
}

func tokenOutline(file *syntax.File) (o outline) {
	s := &sieve{File: file, dropped: make([]bool, len(file.Tokens))}
	s.dropImports()
	s.dropCalls(slices.Concat(sleepCalls, yieldCalls))
	s.dropSleepers()
	s.dropWrappers()
	s.dropDurations()
	for i, token := range file.Tokens {
		if o.all = append(o.all, token.Text); !s.dropped[i] && token.Text != ";" {
			o.rest = append(o.rest, token.Text)
		}
	}
	o.sleeps = s.sleeps
	return o
}

func (s *sieve) drop(first, last int) {
	for i := first; i <= min(last, len(s.dropped)-1); i++ {
		s.dropped[i] = true
	}
}

func (s *sieve) line(index int) syntax.Span { return s.On(s.Tokens[index].Line, s.Tokens[index].Line) }

func (s *sieve) dropImports() {
	for i, token := range s.Tokens {
		switch {
		case token.Text == "import" && s.Text(i+1) == "(":
			s.drop(i, s.MatchingBracket(i+1))
		case token.Text == "throws" && s.Text(i+1) == "InterruptedException":
			s.drop(i, i+1)
		case s.line(i).First != i:
		case token.Text == "import", token.Text == "use", token.Text == "#" && s.Text(i+1) == "include",
			token.Text == "using" && s.Text(i+1) == "namespace":
			s.drop(i, s.line(i).Last)
		}
	}
}

func (s *sieve) dropCalls(names []string) {
	for i, token := range s.Tokens {
		// Outside a select, which makes it a timeout, receiving from time.After is a sleep.
		waits := token.Text == "After" && s.Text(i-3) == "<-" && !s.Has(s.line(i), "case")
		// In Go, yield is an iterator's callback, and where it is called matters.
		if token.Text == "yield" && s.Language == syntax.Go {
			continue
		}
		if s.dropped[i] || s.Text(i+1) != "(" || !waits && !slices.Contains(names, token.Text) {
			continue
		}
		first, last := i, s.MatchingBracket(i+1)
		for first >= 2 && (s.Text(first-1) == "." || s.Text(first-1) == "::" || s.Text(first-1) == "->") && s.Tokens[first-2].IsWord() {
			first -= 2
		}
		if waits || s.Text(first-1) == "defer" {
			first--
		}
		if s.Text(last+1) == "." && s.Text(last+2) == "await" {
			last += 2
		}
		s.drop(first, last)
		var call strings.Builder
		for _, part := range s.In(syntax.Span{First: i, Last: last}) {
			call.WriteString(part.Text)
		}
		s.sleeps = append(s.sleeps, call.String())
	}
}

// onlySleeps reports whether the block that opens at index holds sleeps and nothing else.
func (s *sieve) onlySleeps(open int) bool {
	found := false
	for i := open + 1; i < s.MatchingBracket(open); i++ {
		if !s.dropped[i] && s.Text(i) != ";" {
			return false
		}
		found = found || s.dropped[i]
	}
	return found
}

// dropSleepers takes a function that only sleeps for a sleep.
func (s *sieve) dropSleepers() {
	var names []string
	for _, function := range s.Functions {
		if !function.Test && s.onlySleeps(function.Body) && s.Has(syntax.Span{First: function.First, Last: function.Body}, function.BareName()) {
			s.drop(function.First, function.Last)
			names = append(names, function.BareName())
		}
	}
	s.dropCalls(names)
}

// countedLoop matches the head of a loop that turns a fixed number of times. Any other loop around
// a sleep may wait for a condition, which does order two threads.
var countedLoop = lazyregexp.New(`^for (?:(?:\w+ := )?range \d+|\w+ in \d+ \.\. \d+|\(? ?(?:\w+ )?\w+ :?= \d+ ; \w+ <=? \d+ ; (?:\w+ \+\+|\+\+ \w+) ?\)?)$`)

// dropWrappers drops counted loops, and Java's try and catch, where they hold only sleeps.
func (s *sieve) dropWrappers() {
	for i, token := range slices.Backward(s.Tokens) {
		if token.Text != "{" || !s.onlySleeps(i) {
			continue
		}
		first, last := s.line(i).First, s.MatchingBracket(i)
		var head []string
		for _, part := range s.Tokens[first:i] {
			head = append(head, part.Text)
		}
		if countedLoop.MatchString(strings.Join(head, " ")) {
			s.drop(first, last)
		} else if s.Text(i-1) == "try" && s.Text(last+1) == "catch" && s.Text(last+2) == "(" && s.Text(s.MatchingBracket(last+2)+1) == "{" {
			s.drop(i-1, s.MatchingBracket(s.MatchingBracket(last+2)+1))
		}
	}
}

// dropDurations drops the declaration of a name that nothing but sleeps use.
func (s *sieve) dropDurations() {
	inSleeps, elsewhere := map[string]bool{}, map[string][]int{}
	for i, token := range s.Tokens {
		if s.dropped[i] {
			inSleeps[token.Text] = token.IsWord()
		} else {
			elsewhere[token.Text] = append(elsewhere[token.Text], i)
		}
	}
	for name, uses := range elsewhere {
		if inSleeps[name] && len(uses) == 1 && slices.Contains([]string{"=", ":=", ":"}, s.Text(uses[0]+1)) {
			s.drop(s.line(uses[0]).First, s.line(uses[0]).Last)
		}
	}
}
