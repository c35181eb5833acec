// Package diff holds a change: the files that differ between a base commit and the working tree,
// and the code in them that was edited.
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
	"github.com/racedesk/racedesk/parsers/syntax"
)

// maxOtherSize bounds the files read that are not source. Build files and ignore lists are far smaller.
const maxOtherSize = 1 << 20

// Change is the difference between a base commit and the working tree.
type Change struct {
	Root string
	// Files are sorted by path. A deleted file is left out: none of its code can run.
	Files []*File
}

// File is a file that the change adds, edits or renames.
type File struct {
	Path string
	// OldPath is its path on the base, or "" if it is new.
	OldPath       string
	Text, OldText []byte

	hunks []hunk
	code  *Code
}

// hunk replaces the lines from oldFirst to oldLast by those from first to last. Either range may be empty.
type hunk struct{ oldFirst, oldLast, first, last int }

// Load reads the change since a commit. Call it before running anything that writes to the tree.
func Load(ctx context.Context, repo *git.Repo, commit string) (*Change, error) {
	patch, err := repo.Diff(ctx, commit)
	if err != nil {
		return nil, err
	}
	patched, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return nil, fmt.Errorf("read the diff against %s: %w", commit, err)
	}
	change := &Change{Root: repo.Root}
	for _, entry := range patched {
		if entry.IsDelete {
			continue
		}
		file, err := change.add(entry.NewName)
		if err == nil && file != nil && !entry.IsNew {
			err = file.readBase(ctx, repo, commit, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	untracked, err := repo.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range WithoutBuildOutput(untracked) {
		if _, err := change.add(name); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(change.Files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	return change, nil
}

// WithoutBuildOutput drops what lies in a build folder of CMake or cargo that git was not told to ignore.
func WithoutBuildOutput(paths []string) []string {
	var folders []string
	for _, name := range paths {
		if folder, base := path.Split(name); folder != "" && (base == "CMakeCache.txt" || base == "CACHEDIR.TAG") {
			folders = append(folders, folder)
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder) })
	})
}

// add takes a file in as wholly new. It returns nil for one that cannot hold code or settings.
func (c *Change) add(name string) (*File, error) {
	place := filepath.Join(c.Root, name)
	isSource := syntax.LanguageOf(name) != 0
	info, err := os.Lstat(place)
	var text []byte
	if err == nil {
		if !info.Mode().IsRegular() || !isSource && info.Size() > maxOtherSize {
			return nil, nil
		}
		text, err = os.ReadFile(place)
	}
	if err != nil && isSource && !os.IsNotExist(err) {
		return nil, fmt.Errorf("read the changed file: %w", err)
	}
	if text == nil || !isSource && bytes.IndexByte(text, 0) >= 0 {
		return nil, nil
	}
	file := &File{Path: name, Text: text, hunks: []hunk{{1, 0, 1, countLines(text)}}}
	c.Files = append(c.Files, file)
	return file, nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) + 1 }

func (f *File) readBase(ctx context.Context, repo *git.Repo, commit string, entry *gitdiff.File) (err error) {
	f.OldPath = entry.OldName
	if !entry.IsBinary && f.undo(entry.TextFragments) {
		return nil
	}
	// An attribute such as -diff, or a filter, hides the hunks and must not hide the change.
	f.OldText, err = repo.Show(ctx, commit, f.OldPath)
	f.hunks[0].oldLast = countLines(f.OldText)
	return err
}

// undo rebuilds the base's text from the patch, which saves a git process for each file. It
// returns false if the patch does not fit the text.
func (f *File) undo(fragments []*gitdiff.TextFragment) bool {
	var hunks []hunk
	var old []byte
	lines := slices.Collect(bytes.Lines(f.Text))
	copied, shift := 0, 0
	for _, fragment := range fragments {
		var h hunk
		h.oldFirst, h.oldLast = lineRange(fragment.OldPosition, fragment.OldLines)
		h.first, h.last = lineRange(fragment.NewPosition, fragment.NewLines)
		if h.last > len(lines) || h.first <= copied || h.oldFirst != h.first+shift {
			return false
		}
		old = append(old, bytes.Join(lines[copied:h.first-1], nil)...)
		for _, line := range fragment.Lines {
			if line.Old() {
				old = append(old, line.Line...)
			}
		}
		hunks, copied, shift = append(hunks, h), h.last, h.oldLast-h.last
	}
	f.hunks, f.OldText = hunks, slices.Concat(old, bytes.Join(lines[copied:], nil))
	return true
}

// lineRange undoes the custom by which a diff places an empty range on the line before it.
func lineRange(position, count int64) (first, last int) {
	if count == 0 {
		position++
	}
	return int(position), int(position + count - 1)
}

// File returns the changed file at a path, or nil. A nil Change has none.
func (c *Change) File(name string) *File {
	if c == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(c.Files, name, func(f *File, name string) int { return strings.Compare(f.Path, name) }); found {
		return c.Files[i]
	}
	return nil
}
