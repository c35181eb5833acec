// Package declarations finds the source's name for code that a report leaves unnamed, such as a
// Ginkgo spec. A compiler numbers such code, and its numbers change when more is added above.
package declarations

import (
	"slices"
	"strings"
	"sync"

	"github.com/racedesk/racedesk/internal/checkout/sources"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// declaration is a named stretch of a file. An inner one comes after the one around it.
type declaration struct {
	name        string
	first, last int
	// lambda is true for a C++ lambda that a variable outside any function holds.
	lambda bool
}

// Finder reads one checkout, and only once a conflict needs it.
type Finder struct {
	root string

	mu     sync.Mutex
	tree   *sources.Tree
	byFile map[string][]declaration
}

// In gives a finder for the checkout at root.
func In(root string) *Finder { return &Finder{root: root} }

// Name returns the conflict with the Within of its accesses filled in, which its fingerprint then rests on.
// A nil Finder names nothing.
func (f *Finder) Name(conflict parsers.Conflict) parsers.Conflict {
	if f == nil || conflict.Detector.Info().NamedByTest || len(conflict.Accesses) == 0 {
		return conflict
	}
	for i, stack := range triage.SiteStacks(conflict) {
		if len(stack) == 0 || stack[0].Line == 0 || frames.IsDependency(stack[0]) {
			continue
		}
		// Miri names the function of one access only, and which one depends on the schedule.
		_, unnamed := frames.Unnamed(stack)
		if unnamed = unnamed || conflict.Detector == parsers.Miri; !unnamed && !frames.IsLambda(stack[0]) {
			continue
		}
		if found := f.around(stack[0]); found.name != "" && (unnamed || found.lambda) {
			conflict.Accesses = slices.Clone(conflict.Accesses)
			conflict.Accesses[i].Within = found.name
		}
	}
	return conflict
}

func (f *Finder) around(frame parsers.Frame) declaration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byFile == nil {
		f.byFile = map[string][]declaration{}
		// Without the source, a fingerprint rests on the log alone.
		f.tree, _ = sources.Open(f.root, "")
	}
	all, known := f.byFile[frame.File]
	if !known && f.tree != nil {
		all = f.read(frame.File)
		f.byFile[frame.File] = all
	}
	for _, each := range slices.Backward(all) {
		if each.first <= frame.Line && frame.Line <= each.last {
			return each
		}
	}
	return declaration{}
}

func (f *Finder) read(printed string) (all []declaration) {
	files := f.tree.Matches(printed)
	if len(files) > 1 {
		files = slices.DeleteFunc(files, func(file string) bool { return !strings.HasSuffix("/"+frames.ToSlash(printed), "/"+file) })
	}
	if len(files) != 1 {
		return nil
	}
	language, text := syntax.LanguageOf(files[0]), f.tree.Text(files[0])
	if language == syntax.Go {
		return goClosures(text)
	}
	file := syntax.Parse(language, []byte(text))
	for _, function := range file.Functions {
		head := file.In(syntax.Span{First: function.First, Last: function.Body})
		equals := slices.IndexFunc(head, func(token syntax.Token) bool { return token.Text == "=" })
		all = append(all, declaration{
			name: function.Name, first: head[0].Line, last: file.Tokens[function.Last].Line,
			lambda: equals >= 0 && file.Text(function.First+equals+1) == "[",
		})
	}
	return all
}
