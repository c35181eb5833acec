package suppressions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func notesOf(words string) Notes { return Notes{Text: strings.ReplaceAll(words, " ", "\n")} }

func TestEditsOfTheNotesKeepWhatOthersWrote(t *testing.T) {
	for _, c := range []struct{ stored, seen, typed, want string }{
		{"a b", "a b", "b a c c", "b a c c"},
		{"theirs", "", "mine", "theirs mine"},
		{"a theirs", "a", "a mine", "a mine theirs"},
		{"mi theirs", "mi", "mine", "mine theirs"},
		{"b", "a b", "a b c", "b c"},
		{"a b theirs", "a b", "a", "a theirs"},
		{"a theirs", "a theirs", "", ""},
		{"1 agreed", "", "2 agreed", "1 agreed 2 agreed"},
		{"1 no no", "no", "not", "1 no not"},
		{"1 no 2 no 3 no", "2 no", "2 not", "1 no 2 not 3 no"},
		{"1 no 2 no", "1 no 2 no", "1 2 no", "1 2 no"},
	} {
		got := notesOf(c.stored)
		for range 2 {
			var err error
			if got, err = got.Edit(NotesEdit{Editor: "page", Seen: notesOf(c.seen), Typed: notesOf(c.typed)}); err != nil || got.Text != notesOf(c.want).Text {
				t.Errorf("%+v gave %q, %v", c, got.Text, err)
			}
		}
	}
	if got, _ := (Notes{Chair: "the host"}).Edit(NotesEdit{Typed: notesOf("a")}); got.Chair != "the host" {
		t.Error("a page that was loaded before the chair was named dropped the name")
	}
	if _, err := (Notes{}).Edit(NotesEdit{Typed: notesOf(strings.Repeat("a ", maxNotes))}); err == nil {
		t.Error("notes past the limit were taken")
	}
}

// With two letters, one person's unfinished line is often another's whole note.
func TestNotesThatAreTypedAtOnceAreAllKept(t *testing.T) {
	for seed := range uint64(200) {
		random, stored := rand.New(rand.NewPCG(seed, 0)), Notes{}
		save := func(edit NotesEdit) {
			var err error
			if stored, err = stored.Edit(edit); err != nil {
				t.Fatal(err)
			}
		}
		editors := make([]NotesEdit, 3)
		var sent []NotesEdit
		for range 60 {
			who := random.IntN(len(editors))
			editor := &editors[who]
			editor.Editor, editor.Number = fmt.Sprint(who), editor.Number+1
			editor.Typed.Text += []string{"a", "b", "\n"}[random.IntN(3)]
			// A request may be lost, late or repeated.
			sent = append(sent, *editor)
			save(sent[max(0, len(sent)-1-random.IntN(5))])
		}
		var want []string
		for _, editor := range editors {
			save(editor)
			want = append(want, editor.Typed.lines()...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(stored.lines())), slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: %q were typed, and %q are kept", seed, want, stored.lines())
		}
	}
}
