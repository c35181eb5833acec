package suppressions

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

const (
	maxNotes = 64 << 10
	// maxEditors is how many editors' last edits are kept. An earlier editor says itself what it last saved.
	maxEditors = 16
)

// Notes are what people have written down in the open meeting.
type Notes struct {
	// Text has a note on each line.
	Text  string `json:"text,omitempty"`
	Chair string `json:"chair,omitempty"`
	// Latest holds the last edit of each recent editor, oldest first.
	Latest []NotesEdit `json:"latest,omitempty"`
}

// NotesEdit is a change to the notes, made in one editor: one load of a page.
type NotesEdit struct {
	Editor string `json:"editor"`
	// Number rises with each edit in the editor, since requests can overtake each other.
	Number int `json:"number"`
	// Seen is what the editor held when it was loaded, or at the last save that it knows of.
	Seen  Notes `json:"-"`
	Typed Notes `json:"typed"`
}

func (n Notes) lines() (lines []string) {
	for line := range strings.Lines(n.Text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

var bullet = lazyregexp.New(`^[-*•](\s+|$)`)

// Items gives the notes one by one, without the bullets that people put before them.
func (n Notes) Items() (items []string) {
	for _, line := range n.lines() {
		if line = bullet.ReplaceAllString(line, ""); line != "" {
			items = append(items, line)
		}
	}
	return items
}

// Edit merges an edit into the notes. What others have written or deleted meanwhile stays so. An edit that comes
// twice, or after a later one, changes nothing.
func (n Notes) Edit(edit NotesEdit) (Notes, error) {
	base, latest := edit.Seen, slices.Clone(n.Latest)
	if at := slices.IndexFunc(latest, func(last NotesEdit) bool { return last.Editor == edit.Editor }); at >= 0 {
		if edit.Number < latest[at].Number {
			return n, nil
		}
		base = latest[at].Typed
		latest = slices.Delete(latest, at, at+1)
	}
	if edit.Editor != "" {
		latest = append(latest, edit)
	}
	if edit.Typed.Chair != base.Chair {
		n.Chair = strings.TrimSpace(edit.Typed.Chair)
	}
	n.Text = strings.Join(mergeLines(base.lines(), edit.Typed.lines(), n.lines()), "\n")
	if len(n.Text)+len(n.Chair) > maxNotes {
		return Notes{}, refusal.Invalid.Errorf("the notes are longer than %d KiB, so they were not saved: shorten them", maxNotes>>10)
	}
	n.Latest = latest[max(0, len(latest)-maxEditors):]
	return n, nil
}
