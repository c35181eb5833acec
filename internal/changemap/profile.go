package changemap

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/cover"

	"github.com/racedesk/racedesk/internal/diff"
	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/syntax"
)

// GoPackages returns the import paths of the packages whose functions changed, for -coverpkg.
// With none, there is no need for a coverage pass.
func GoPackages(change *diff.Change) []string {
	var packages []string
	for _, file := range change.Files {
		if syntax.LanguageOf(file.Path) == syntax.Go && isCoverable(file) && len(file.Code().Functions) > 0 {
			packages = append(packages, path.Dir(profileName(change.Root, file.Path)))
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

var neverBuilt = regexp.MustCompile(`(?m)^//go:build ignore\s*$`)

// isCoverable is false for tests, which Go does not measure, and for files that no test can reach.
func isCoverable(file *diff.File) bool {
	return !syntax.IsTestPath(file.Path) && syntax.IsOwnGoPath(file.Path) && !neverBuilt.Match(file.Text)
}

// profileName spells a file as a cover profile does: its package's import path, and its name.
func profileName(root, file string) string {
	for dir, below := path.Dir(file), path.Base(file); ; dir, below = path.Dir(dir), path.Join(path.Base(dir), below) {
		if text, err := os.ReadFile(filepath.Join(root, dir, "go.mod")); err == nil {
			return path.Join(modfile.ModulePath(text), below)
		}
		if dir == "." {
			return file
		}
	}
}

// readProfiles adds up the profiles of all test binaries.
func readProfiles(dir string, paths []string) (map[string][]cover.ProfileBlock, error) {
	type place struct {
		file  string
		block cover.ProfileBlock
	}
	indexes := map[place]int{}
	blocks := map[string][]cover.ProfileBlock{}
	for _, name := range paths {
		profiles, err := cover.ParseProfiles(probe.From(dir, name))
		if err != nil {
			return nil, fmt.Errorf("the coverage pass left a profile that cannot be read (%w). Run the job again", err)
		}
		for _, profile := range profiles {
			for _, block := range profile.Blocks {
				key := place{profile.FileName, block}
				key.block.Count = 0
				if i, seen := indexes[key]; seen {
					blocks[key.file][i].Count += block.Count
					continue
				}
				indexes[key] = len(blocks[key.file])
				blocks[key.file] = append(blocks[key.file], block)
			}
		}
	}
	return blocks, nil
}

// blockCoverage is Go's coverage of one file: blocks of statements, exact to the column.
type blockCoverage struct {
	file   *syntax.File
	blocks []cover.ProfileBlock
}

func startsAfter(block cover.ProfileBlock, token syntax.Token) bool {
	return block.StartLine > token.Line || block.StartLine == token.Line && block.StartCol > token.Column
}

func endsAfter(block cover.ProfileBlock, token syntax.Token) bool {
	return block.EndLine > token.Line || block.EndLine == token.Line && block.EndCol > token.Column
}

func reachOf(ran bool) reach {
	if ran {
		return reached
	}
	return missed
}

func (c blockCoverage) entered(function syntax.Function) bool {
	return slices.ContainsFunc(c.blocks, func(block cover.ProfileBlock) bool {
		return block.Count > 0 && startsAfter(block, c.file.Tokens[function.Body-1]) && !startsAfter(block, c.file.Tokens[function.Last])
	})
}

func (c blockCoverage) at(index int) reach {
	token := c.file.Tokens[index]
	var next *cover.ProfileBlock
	for i, block := range c.blocks {
		switch {
		case !startsAfter(block, token):
			if endsAfter(block, token) {
				return reachOf(block.Count > 0)
			}
		case block.StartLine == token.Line && (next == nil || block.StartCol < next.StartCol):
			next = &c.blocks[i]
		}
	}
	// The head of a case is in no block, and counts as run if its body does.
	if next != nil {
		return reachOf(next.Count > 0)
	}
	return unmeasured
}

// around judges by the next measured token, which serves a case whose head takes several lines.
func (c blockCoverage) around(index int, function syntax.Function) reach {
	for i := index + 1; i < function.Last && c.file.Text(i) != "}"; i++ {
		if reach := c.at(i); reach != unmeasured {
			return reach
		}
	}
	return unmeasured
}
