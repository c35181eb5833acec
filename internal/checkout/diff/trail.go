package diff

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// Trail follows lines of code from one version to another, through renames, moves and edits.
// It is not for concurrent use.
type Trail struct {
	// files are those of the version that lines are followed from. One that is the same in both is nil.
	files map[string]*trailFile
	// loose are the lines that only the other version has.
	loose []*trailLine
}

type trailFile struct {
	other string
	edits []edit
}

// edit has the lines from first on, and those that stand in their place in the other version.
type edit struct {
	first int
	text  []string
	other []*trailLine
}

type trailLine struct {
	path, text string
	number     int
	tokens     []string
}

// Fate is what has become of a line.
type Fate int

// The fates.
const (
	// Kept is the same code, wherever it now is.
	Kept Fate = iota
	// Edited has a line that is like it, or stands in its place.
	Edited
	Gone
)

// Follow reads the trail from a commit, or from the working tree if from is "", to another commit.
// If the two are the same, every line stays where it is.
func Follow(ctx context.Context, repo *git.Repo, from, to string) (*Trail, error) {
	commits, names, err := []string{to, from}, []string(nil), error(nil)
	if from == "" {
		commits = commits[:1]
		names, err = repo.Files(ctx)
	} else {
		names, err = repo.FilesAt(ctx, from)
	}
	t := &Trail{files: map[string]*trailFile{}}
	for _, name := range names {
		t.files[name] = nil
	}
	if err != nil || from == to {
		return t, err
	}
	patch, err := repo.Diff(ctx, commits...)
	if err != nil {
		return nil, err
	}
	patched, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return nil, fmt.Errorf("read the diff against %s: %w", to, err)
	}
	for _, entry := range patched {
		t.add(entry)
	}
	if from == "" {
		err = t.addUntracked(ctx, repo)
	}
	return t, err
}

// add reads an entry backwards: its new side is the one that lines are followed from.
func (t *Trail) add(entry *gitdiff.File) {
	file := &trailFile{other: entry.OldName}
	for _, fragment := range entry.TextFragments {
		e := edit{first: int(fragment.NewPosition)}
		if fragment.NewLines == 0 {
			e.first++
		}
		for _, line := range fragment.Lines {
			if text := strings.TrimSpace(line.Line); line.Op == gitdiff.OpAdd {
				e.text = append(e.text, text)
			} else {
				e.other = append(e.other, &trailLine{path: entry.OldName, text: text, number: int(fragment.OldPosition) + len(e.other)})
			}
		}
		if file.edits = append(file.edits, e); syntax.LanguageOf(entry.OldName) != 0 {
			t.loose = append(t.loose, e.other...)
		}
	}
	if !entry.IsDelete {
		t.files[entry.NewName] = file
	}
}

func (t *Trail) addUntracked(ctx context.Context, repo *git.Repo) error {
	names, err := repo.Untracked(ctx)
	for _, name := range names {
		// What a build has made is in no commit, and may be in the other version's build too.
		delete(t.files, name)
	}
	for _, name := range WithoutBuildOutput(names) {
		if syntax.LanguageOf(name) == 0 {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(repo.Root, name))
		e := edit{first: 1}
		for line := range strings.Lines(string(text)) {
			e.text = append(e.text, strings.TrimSpace(line))
		}
		t.files[name] = &trailFile{edits: []edit{e}}
	}
	return err
}

// Keep leaves the lines of some files and folders where they are.
func (t *Trail) Keep(paths []string) {
	isKept := func(name string) bool {
		return slices.ContainsFunc(paths, func(kept string) bool { return strings.HasPrefix(name+"/", kept+"/") })
	}
	for name := range t.files {
		if isKept(name) {
			t.files[name] = nil
		}
	}
	t.loose = slices.DeleteFunc(t.loose, func(line *trailLine) bool { return isKept(line.path) })
}

// Path gives the file of the repository that a report's path ends in, or "". The report may be from another machine.
func (t *Trail) Path(file string) string {
	for file, more := path.Clean(file), true; more; _, file, more = strings.Cut(file, "/") {
		if _, known := t.files[file]; known {
			return file
		}
	}
	return ""
}

// Line gives where a line is in the other version. For one that is gone it gives the file, if that is there.
func (t *Trail) Line(name string, number int) (string, int, Fate) {
	file, shift := t.files[name], 0
	if file == nil {
		return name, number, Kept
	}
	for _, e := range file.edits {
		if at := number - e.first; at < 0 {
			break
		} else if at < len(e.text) {
			found, fate := t.find(e, at, file.other)
			return found.path, found.number, fate
		}
		shift += len(e.other) - len(e.text)
	}
	if file.other == "" {
		return "", 0, Gone
	}
	return file.other, number + shift, Kept
}

// alike is the percentage of tokens that an edited line shares with what it was.
const alike = 66

func (t *Trail) find(e edit, at int, file string) (*trailLine, Fate) {
	wanted := &trailLine{path: file, text: e.text[at], number: e.first + at}
	if len(e.other) > 0 {
		wanted.number = e.other[min(at, len(e.other)-1)].number
	}
	near, nearShare := wanted.closest(e.other)
	far, farShare := wanted.closest(t.loose)
	switch {
	case nearShare > 100:
		return near, Kept
	case farShare > 100:
		return far, Kept
	case nearShare >= alike:
		return near, Edited
	case farShare >= alike:
		return far, Edited
	case near != nil:
		return near, Edited
	}
	if kin, _ := wanted.closest(slices.DeleteFunc(slices.Clone(t.loose), wanted.isUnrelatedTo)); kin != nil {
		return kin, Edited
	}
	return &trailLine{path: file}, Gone
}

var identifier = lazyregexp.New(`[\pL\pN_]+`)

// isUnrelatedTo is false for a short statement that was wrapped or joined with others, or had one name replaced.
// Either leaves it few of its tokens, which closest has read.
func (l *trailLine) isUnrelatedTo(other *trailLine) bool {
	if l.isPartOf(other) || other.isPartOf(l) {
		return false
	}
	shape := func(line *trailLine) string { return squeezed(identifier.ReplaceAllString(line.text, "_")) }
	if len(l.tokens) < 2 || len(l.tokens) != len(other.tokens) || shape(l) != shape(other) {
		return true
	}
	renamed, theirs := map[[2]string]bool{}, identifier.FindAllString(other.text, -1)
	for i, name := range identifier.FindAllString(l.text, -1) {
		if name != theirs[i] {
			renamed[[2]string{name, theirs[i]}] = true
		}
	}
	return len(renamed) > 1
}

func (l *trailLine) isPartOf(whole *trailLine) bool {
	lacked := func(word string) bool { return !slices.Contains(whole.tokens, word) && identifier.MatchString(word) }
	return len(l.tokens) > 1 && !slices.ContainsFunc(l.tokens, lacked) && identifier.MatchString(l.text) && strings.Contains(squeezed(whole.text), squeezed(l.text))
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), "") }

// closest gives the line that is most like l, and the percentage of tokens that they share, or 101 for the same text.
func (l *trailLine) closest(lines []*trailLine) (best *trailLine, share int) {
	var least []int
	for _, other := range lines {
		cost := []int{-l.likeness(other), 0, max(other.number-l.number, l.number-other.number)}
		if other.path != l.path {
			cost[1] = 1
		}
		if best == nil || slices.Compare(cost, least) < 0 {
			best, share, least = other, -cost[0], cost
		}
	}
	return best, share
}

var token = lazyregexp.New(`[\pL\pN_]+|[^\s\pL\pN_]+`)

func (l *trailLine) likeness(other *trailLine) int {
	if l.text == other.text {
		return 101
	}
	for _, each := range []*trailLine{l, other} {
		if each.tokens == nil {
			each.tokens = slices.Compact(slices.Sorted(slices.Values(token.FindAllString(each.text, -1))))
		}
	}
	shared := 0
	for _, word := range l.tokens {
		if _, found := slices.BinarySearch(other.tokens, word); found {
			shared++
		}
	}
	return 200 * shared / (len(l.tokens) + len(other.tokens))
}
