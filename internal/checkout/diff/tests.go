package diff

import (
	"bytes"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// testItem is a test module or a test function of a Rust file, on the lines from first to last.
type testItem struct {
	// path is its name below the modules around it.
	path        string
	first, last int
}

// testItems lists those of the tokens from first up to end.
func testItems(file *syntax.File, first, end int, prefix string) (items []testItem) {
	for i, start := first, first; i < end; i++ {
		closing := max(i, file.MatchingBracket(i))
		if file.Text(i) == ";" || file.Text(i) == "[" && file.Text(i-1) == "!" {
			start = closing + 1
		}
		if file.Text(i) != "{" {
			i = closing
			continue
		}
		span, name := syntax.Span{First: start, Last: closing}, file.Text(i-1)
		item := testItem{prefix + name, file.Tokens[start].Line, file.Tokens[closing].EndLine}
		at := slices.IndexFunc(file.Functions, func(f syntax.Function) bool { return f.Test && span.Holds(f.Body) })
		switch module := file.Text(i-2) == "mod"; {
		case at < 0:
		case file.Functions[at].Body == i:
			item.path = file.Functions[at].Name
			items = append(items, item)
		case module && (strings.Contains(name, "test") || file.Has(syntax.Span{First: start, Last: i}, "test", "loom")):
			items = append(items, item)
		case module:
			items = append(items, testItems(file, i+1, closing, item.path+"::")...)
		}
		i, start = closing, closing+1
	}
	return items
}

func testsIn(text []byte) (items []testItem, lines [][]byte) {
	file := syntax.Parse(syntax.Rust, text)
	return testItems(file, 0, len(file.Tokens), ""), bytes.SplitAfter(append(slices.Clip(text), '\n'), []byte("\n"))
}

// WithTestsOf gives one version of a Rust file with the tests of another in place of its own.
func WithTestsOf(code, tests []byte) []byte {
	own, lines := testsIn(code)
	wanted, theirs := testsIn(tests)
	for _, item := range own {
		clear(lines[item.first-1 : item.last])
	}
	for _, item := range wanted {
		text := bytes.Join(theirs[item.first-1:item.last], nil)
		if i := slices.IndexFunc(own, func(other testItem) bool { return other.path == item.path }); i >= 0 {
			lines[own[i].first-1] = append(lines[own[i].first-1], text...)
		} else if !strings.Contains(item.path, "::") {
			lines = append(lines, text)
		}
	}
	return bytes.Join(lines, nil)
}

// SplitTests gives a Rust file's code and its tests apart, to be classified. tests is nil if the file has none.
func (f *File) SplitTests() (code, tests *File) {
	if syntax.LanguageOf(f.Path) != syntax.Rust {
		return f, nil
	}
	only := func(text []byte) (kept []byte) {
		items, lines := testsIn(text)
		for _, item := range items {
			kept = append(kept, bytes.Join(lines[item.first-1:item.last], nil)...)
		}
		return kept
	}
	tests = &File{Path: f.Path, OldPath: f.OldPath, Text: only(f.Text), OldText: only(f.OldText)}
	if len(tests.Text)+len(tests.OldText) == 0 {
		return f, nil
	}
	return &File{Path: f.Path, OldPath: f.OldPath, Text: WithTestsOf(f.Text, nil), OldText: WithTestsOf(f.OldText, nil)}, tests
}

// OldTestLines gives the first and the last line that each test module or test of a Rust file had on the base.
func (f *File) OldTestLines() (ranges [][2]int) {
	items, _ := testsIn(f.OldText)
	for _, item := range items {
		ranges = append(ranges, [2]int{item.first, item.last})
	}
	return ranges
}

// KeepsModel reports whether a Rust file still starts its threads, uses its cells and asserts, all in the order that it did.
// joins has its joins count too.
func (f *File) KeepsModel(joins bool) bool {
	steps := func(file *syntax.File) (steps []string) {
		for _, token := range file.Tokens {
			if slices.Contains([]string{"spawn", "with", "with_mut"}, token.Text) || joins && token.Text == "join" ||
				token.IsWord() && strings.HasPrefix(token.Text, "assert") {
				steps = append(steps, token.Text)
			}
		}
		return steps
	}
	now := steps(f.Code().New)
	for _, step := range steps(f.Code().Old) {
		at := slices.Index(now, step)
		if at < 0 {
			return false
		}
		now = now[at+1:]
	}
	return true
}

// EditsOldLine reports whether a line of the base is in a function that the change edits or removes.
func (f *File) EditsOldLine(line int) bool {
	if syntax.LanguageOf(f.Path) == 0 {
		return false
	}
	code := f.Code()
	old, found := code.Old.FunctionAt(code.Old.On(line, line).First)
	named := func(function syntax.Function) bool { return function.Name == old.Name }
	return found && (slices.ContainsFunc(code.Functions, named) || !slices.ContainsFunc(code.New.Functions, named))
}
