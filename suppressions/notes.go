package suppressions

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/refusal"
)

const maxNotes = 64 << 10

// Notes are what people have written down in the open meeting.
type Notes struct {
	// Text has a note on each line.
	Text  string `json:"text,omitempty"`
	Chair string `json:"chair,omitempty"`
}

func (n Notes) lines() (lines []string) {
	for line := range strings.Lines(n.Text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

var bullet = regexp.MustCompile(`^[-*•](\s+|$)`)

// Items gives the notes one by one, without the bullets that people put before them.
func (n Notes) Items() (items []string) {
	for _, line := range n.lines() {
		if line = bullet.ReplaceAllString(line, ""); line != "" {
			items = append(items, line)
		}
	}
	return items
}

// Edit makes the edit that turned seen into typed, line by line. What others have written or deleted
// since seen was read stays so, and the same edit made twice changes nothing more.
func (n Notes) Edit(seen, typed Notes) (Notes, error) {
	if typed.Chair != seen.Chair {
		n.Chair = strings.TrimSpace(typed.Chair)
	}
	// A line may stand more than once, so each is told apart by its count.
	type line struct {
		text string
		nth  int
	}
	number := func(notes Notes) (lines []line, has map[line]bool) {
		counts, has := map[string]int{}, map[line]bool{}
		for _, text := range notes.lines() {
			counts[text]++
			lines, has[line{text, counts[text]}] = append(lines, line{text, counts[text]}), true
		}
		return lines, has
	}
	_, wasSeen := number(seen)
	mine, isTyped := number(typed)
	stored, isStored := number(n)
	// Each line of the others keeps its place behind the last line before it that the editor has too.
	theirs, previous := map[line][]string{}, line{}
	for _, line := range stored {
		if isTyped[line] {
			previous = line
		} else if !wasSeen[line] {
			theirs[previous] = append(theirs[previous], line.text)
		}
	}
	merged := slices.Clone(theirs[line{}])
	for _, line := range mine {
		if isStored[line] || !wasSeen[line] {
			merged = append(append(merged, line.text), theirs[line]...)
		}
	}
	if n.Text = strings.Join(merged, "\n"); len(n.Text)+len(n.Chair) > maxNotes {
		return Notes{}, refusal.Invalid.Errorf("the notes are longer than %d KiB, so they were not saved: shorten them", maxNotes>>10)
	}
	return n, nil
}
