package runner

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// variant is the later commit with a part of the change taken back.
type variant struct {
	// undone are the files that are as on the earlier commit, and written those that have another text.
	undone  []string
	written map[string][]byte
}

func (v *variant) write(name string, text []byte) {
	if v.written == nil {
		v.written = map[string][]byte{}
	}
	v.written[name] = text
}

func (v *variant) apply(ctx context.Context, tree *git.Repo, earlier string) error {
	for _, name := range v.undone {
		if err := tree.RestorePath(ctx, earlier, name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.written)) {
		if err := os.WriteFile(filepath.Join(tree.Root, name), v.written[name], 0o644); err != nil {
			return err
		}
	}
	return nil
}

// classifyChange finds what the two sides differ in, and says at once if that cannot be a fix.
func (p *prover) classifyChange(ctx context.Context) error {
	tree, remove, err := p.repo.Worktree(ctx, p.proof.After.Commit)
	if err != nil {
		return err
	}
	defer remove()
	if p.change, err = diff.Load(ctx, tree, p.proof.Before.Commit); err != nil {
		return err
	}
	paths, err := tree.ChangedPaths(ctx, p.proof.Before.Commit)
	if err != nil {
		return err
	}
	for _, name := range paths {
		carried := slices.ContainsFunc(p.proof.With, func(with string) bool { return strings.HasPrefix(name+"/", with+"/") })
		switch file := p.change.File(name); {
		case name == policy.FileName || triage.IsProse(name):
		case !carried && isData(name) && !p.repo.Has(ctx, p.proof.After.Commit, name):
			// A test may still find it in the user's checkout, and pass at once in a worktree.
			p.classifyTests(name, nil)
		case !carried:
			p.classifyFile(name, file)
		case servesTests(name, file) && p.repo.Has(ctx, p.proof.Before.Commit, name) && !onlyGainsFunctions(file):
			p.replaced = append(p.replaced, name)
		}
	}
	// This comes last, as a file that was renamed is brought back under its old name first.
	for _, file := range p.change.Files {
		if _, split := p.earlierTests.written[file.Path]; split && file.OldPath != "" {
			p.laterTests.write(file.OldPath, diff.WithTestsOf(file.OldText, file.Text))
		}
	}
	if flaw, found := p.proof.Change.Objection(); found {
		p.say("%s The runs can only measure the failure rates.", flaw.Message)
	}
	return nil
}

// onlyGainsFunctions is true of a file whose earlier tests all run on the later commit as they were.
func onlyGainsFunctions(file *diff.File) bool {
	if file == nil || syntax.LanguageOf(file.Path) == 0 {
		return false
	}
	old, kept := file.Code().Old, 0
	// A constant or a table of cases may change with no function.
	for _, token := range file.Code().New.Tokens {
		if kept < len(old.Tokens) && old.Tokens[kept].Text == token.Text {
			kept++
		}
	}
	return kept == len(old.Tokens) && !slices.ContainsFunc(old.Functions, func(f syntax.Function) bool { return file.EditsOldLine(old.Tokens[f.Body].Line) })
}

// servesTests is also true of test data, and of a Go package of helpers for tests.
func servesTests(name string, file *diff.File) bool {
	helps := file != nil && syntax.LanguageOf(name) == syntax.Go && bytes.Contains(file.Text, []byte("*testing.T")) ||
		slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool { return folder == "testdata" || strings.HasPrefix(folder, "testutil") })
	return helps || syntax.IsTestPath(name)
}

// startsTests is true of a build file, and of a script that the command or its build names. Either can run the tests in a way that hides a race.
func (p *prover) startsTests(name string) bool {
	base := path.Base(name)
	named := func(arg string) bool {
		return slices.ContainsFunc(strings.Fields(arg), func(word string) bool { return path.Base(word) == base })
	}
	return slices.Contains([]string{"makefile", "gnumakefile", "cmakelists.txt", "justfile", "taskfile.yml"}, strings.ToLower(base)) || path.Ext(base) == ".mk" ||
		slices.Contains([]string{"", ".sh", ".bash"}, path.Ext(base)) && (named(p.Build) || slices.ContainsFunc(p.Each.Command, named))
}

// classifyTests takes a file as a part of the tests.
func (p *prover) classifyTests(name string, file *diff.File) {
	change := &p.proof.Change
	p.earlierTests.undone = append(p.earlierTests.undone, name)
	counted := change.Tests
	if p.classifyPart(name, file, file, &change.Tests); change.Tests > counted && p.startsTests(name) {
		change.BuildFiles = append(change.BuildFiles, name)
	}
	if file != nil && file.OldPath != "" && !syntax.IsTestPath(name) {
		// A race may lie in the helper itself.
		change.TestModules = append(change.TestModules, triage.LineRange{Path: file.OldPath, First: 1, Last: bytes.Count(file.OldText, []byte("\n")) + 1})
	}
}

// classifyFile takes a nil file for one that is deleted, or is not text.
func (p *prover) classifyFile(name string, file *diff.File) {
	change := &p.proof.Change
	if servesTests(name, file) || p.startsTests(name) {
		p.classifyTests(name, file)
		return
	}
	p.laterTests.undone = append(p.laterTests.undone, name)
	code := file
	if file != nil {
		var tests *diff.File
		if code, tests = file.SplitTests(); tests != nil {
			p.classifyPart(name, file, tests, &change.Tests)
			p.earlierTests.write(name, diff.WithTestsOf(file.Text, file.OldText))
			for _, lines := range file.OldTestLines() {
				change.TestModules = append(change.TestModules, triage.LineRange{Path: file.OldPath, First: lines[0], Last: lines[1]})
			}
		}
		if code.LosesAssertions() {
			change.FewerAssertions = append(change.FewerAssertions, name)
		}
	}
	p.classifyPart(name, file, code, &change.Code)
}

// classifyPart counts a file's code or its tests, if they changed by more than sleeps.
func (p *prover) classifyPart(name string, file, part *diff.File, count *int) {
	change, sleeps, more := &p.proof.Change, false, true
	if part != nil {
		sleeps, more = part.Classify()
	}
	if more {
		*count++
	}
	// A test that changes in other ways may well sleep, to provoke the schedule.
	if !sleeps || more && count == &change.Tests || slices.Contains(change.Sleeps, name) {
		return
	}
	change.Sleeps = append(change.Sleeps, name)
	if text, found := file.WithoutAddedSleeps(); found {
		p.withoutSleeps.write(name, text)
	}
}

// edits reports whether the change edits the function that holds a line of the earlier commit.
func (p *prover) edits(name string, line int) bool {
	return slices.ContainsFunc(p.change.Files, func(file *diff.File) bool { return file.OldPath == name && file.EditsOldLine(line) })
}
