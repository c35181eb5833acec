package triage

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

const (
	// excerptReach is how many lines are kept on each side of the line of an access.
	excerptReach   = 4
	maxExcerptLine = 200
	// maxSourceFrames bounds the frames of one conflict whose source is shown.
	maxSourceFrames = 12
)

// Excerpt is a few lines of one of the project's files.
type Excerpt struct {
	File string `json:"file"`
	// Line is the line that a frame names, and Start the number of the first line of Text.
	Line  int    `json:"line"`
	Start int    `json:"start"`
	Text  string `json:"text"`
}

// Source holds the excerpts for some frames.
type Source []Excerpt

// ExcerptAround takes the excerpt around a line from the text of a file, which must be decoded and redacted already.
func ExcerptAround(file, text string, line int) (Excerpt, bool) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if line < 1 || line > len(lines) || strings.ContainsRune(text, 0) {
		return Excerpt{}, false
	}
	start := max(1, line-excerptReach)
	lines = lines[start-1 : min(len(lines), line+excerptReach)]
	for i, text := range lines {
		lines[i] = strings.ToValidUTF8(strings.TrimRight(text, " \t\r"), "\ufffd")
		if utf8.RuneCountInString(lines[i]) > maxExcerptLine {
			lines[i] = string([]rune(lines[i])[:maxExcerptLine]) + "…"
		}
	}
	return Excerpt{File: file, Line: line, Start: start, Text: strings.Join(lines, "\n")}, true
}

// usable turns away what ExcerptAround would not have made, since a record may come from anywhere.
func (e Excerpt) usable() bool {
	lines := strings.Count(e.Text, "\n") + 1
	return e.Start > 0 && e.Line >= e.Start && e.Line-e.Start < lines &&
		lines <= 2*excerptReach+1 && len(e.Text) <= lines*utf8.UTFMax*(maxExcerptLine+2)
}

// At returns the excerpt for a frame.
func (s Source) At(checkout Checkout, frame parsers.Frame) (Excerpt, bool) {
	file, own := checkout.Own(frame)
	at := slices.IndexFunc(s, func(e Excerpt) bool { return own && e.Line == frame.Line && e.File == file && e.usable() })
	if at < 0 {
		return Excerpt{}, false
	}
	return s[at], true
}

// For returns the excerpts that one conflict needs.
func (s Source) For(checkout Checkout, conflict parsers.Conflict) Source {
	var needed Source
	for _, frame := range checkout.SourceFrames(conflict) {
		if excerpt, ok := s.At(checkout, frame); ok && !slices.Contains(needed, excerpt) {
			needed = append(needed, excerpt)
		}
	}
	return needed
}

// SourceFrames gives the frames whose source a reader needs: of each access, the innermost in the
// project's own code.
func (c Checkout) SourceFrames(conflict parsers.Conflict) []parsers.Frame {
	var found []parsers.Frame
	for i, stack := range collidingStacks(conflict) {
		frame, ok := c.OwnFrame(stack)
		if !ok && i < len(conflict.Accesses) {
			frame, ok = c.OwnFrame(conflict.Accesses[i].Creation)
		}
		if ok && len(found) < maxSourceFrames {
			found = append(found, frame)
		}
	}
	return found
}

// AccessSite gives the frame that stands for one of a conflict's accesses.
func AccessSite(conflict parsers.Conflict, access int) (parsers.Frame, bool) {
	if stacks := collidingStacks(conflict); access < len(stacks) {
		return frames.Site(stacks[access])
	}
	return parsers.Frame{}, false
}
