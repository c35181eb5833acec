package diff

import (
	"slices"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// Code is a source file on both sides of a change. Edits to comments and layout are not in it.
type Code struct {
	New, Old *syntax.File
	// Lines are the lines of New whose code is new, in order.
	Lines []int
	// Removals are the code of Old that is gone.
	Removals []Removal
	// Functions are those of New that gained or lost code.
	Functions []syntax.Function
}

// Removal is code that a function lost, where the function itself remains.
type Removal struct {
	// Old are the tokens in Code.Old, and At is the token of Code.New that now stands in their place.
	Old syntax.Span
	At  int
}

// Code compares the two sides of a source file. It is not for concurrent use.
func (f *File) Code() *Code {
	if f.code != nil {
		return f.code
	}
	language := syntax.LanguageOf(f.Path)
	code := &Code{New: syntax.Parse(language, f.Text), Old: syntax.Parse(language, f.OldText)}
	if f.OldPath != "" && (syntax.LanguageOf(f.OldPath) != language || language == syntax.Go && !syntax.IsOwnGoPath(f.OldPath)) {
		// Before its renaming the file was never built.
		code.compare(hunk{1, 0, 1, countLines(f.Text)})
	} else {
		for _, h := range f.aligned(code) {
			code.compare(h)
		}
	}
	code.Lines = slices.Compact(code.Lines)
	for _, function := range code.New.Functions {
		if code.Edits(function.Span) {
			code.Functions = append(code.Functions, function)
		}
	}
	f.code = code
	return code
}

// aligned returns the hunks, unless the code between them differs too, as it does when a change
// opens or closes a comment around lines that it leaves alone. Then the file is one hunk.
func (f *File) aligned(code *Code) []hunk {
	whole := hunk{1, countLines(f.OldText), 1, countLines(f.Text)}
	oldNext, next := 1, 1
	for _, h := range append(slices.Clone(f.hunks), hunk{oldFirst: whole.oldLast + 1, first: whole.last + 1}) {
		if len(code.Old.In(code.Old.On(oldNext, h.oldFirst-1))) != len(code.New.In(code.New.On(next, h.first-1))) {
			return []hunk{whole}
		}
		oldNext, next = h.oldLast+1, h.last+1
	}
	return f.hunks
}

// compare takes in a hunk, less the lines at either end whose tokens are the same on both sides.
func (c *Code) compare(h hunk) {
	old, now := c.Old.On(h.oldFirst, h.oldLast), c.New.On(h.first, h.last)
	if sameText(c.Old.In(old), c.New.In(now)) {
		return
	}
	for old.First <= old.Last && now.First <= now.Last {
		if a, b := lineAt(c.Old, old.First, old), lineAt(c.New, now.First, now); sameText(a, b) {
			old.First, now.First = old.First+len(a), now.First+len(b)
		} else if a, b := lineAt(c.Old, old.Last, old), lineAt(c.New, now.Last, now); sameText(a, b) {
			old.Last, now.Last = old.Last-len(a), now.Last-len(b)
		} else {
			break
		}
	}
	for _, token := range c.New.In(now) {
		c.Lines = append(c.Lines, token.Line)
	}
	for _, before := range c.Old.Functions {
		lost := syntax.Span{First: max(old.First, before.First), Last: min(old.Last, before.Last)}
		// A function that went as a whole leaves nothing to run.
		if lost.First > lost.Last || lost == before.Span && now.First > now.Last {
			continue
		}
		for _, after := range c.New.Functions {
			if after.Name == before.Name && after.First <= max(now.Last, now.First-1) && now.First <= after.Last {
				c.Removals = append(c.Removals, Removal{Old: lost, At: max(now.First, after.Body)})
				break
			}
		}
	}
}

// lineAt returns the tokens of the span that share a line with the one at index.
func lineAt(file *syntax.File, index int, within syntax.Span) []syntax.Token {
	line := file.On(file.Tokens[index].Line, file.Tokens[index].Line)
	return file.In(syntax.Span{First: max(line.First, within.First), Last: min(line.Last, within.Last)})
}

func sameText(a, b []syntax.Token) bool {
	return slices.EqualFunc(a, b, func(x, y syntax.Token) bool { return x.Text == y.Text })
}

// Edits reports whether a span of New gained or lost code.
func (c *Code) Edits(span syntax.Span) bool {
	if span.First > span.Last {
		return false
	}
	next, _ := slices.BinarySearch(c.Lines, c.New.Tokens[span.First].Line)
	return next < len(c.Lines) && c.Lines[next] <= c.New.Tokens[span.Last].Line ||
		slices.ContainsFunc(c.Removals, func(r Removal) bool { return span.Holds(r.At) })
}
