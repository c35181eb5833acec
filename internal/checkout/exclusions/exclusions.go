// Package exclusions finds what a project keeps from its race detector, and says which of that a
// change must give a reason for.
package exclusions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

const (
	concernAdded  = "this change adds it"
	concernCovers = "it covers changed code"
)

// Input is the tree to look through, and the command that runs in it.
type Input struct {
	Root string
	// Repo is nil outside a repository, and Change is nil with no base.
	Repo   *git.Repo
	Change *diff.Change
	// Command and Env may name ignore lists.
	Command, Env []string
}

// Scan is a search for exclusions that goes on while the command runs.
type Scan struct {
	Input
	done chan struct{}
	tree *tree
	err  error
}

// Start begins to read the tree in the background.
func Start(ctx context.Context, in Input) *Scan {
	scan := &Scan{Input: in, done: make(chan struct{})}
	go func() {
		defer close(scan.done)
		// A run that is cancelled still writes its evidence.
		scan.tree, scan.err = readTree(context.WithoutCancel(ctx), in)
	}()
	return scan
}

// Finish returns the exclusions that the probes reported and those in the source that the
// detectors watch, each with its concern.
func (s *Scan) Finish(detectors []parsers.Detector, reported []triage.Exclusion) ([]triage.Exclusion, error) {
	<-s.done
	if s.err != nil {
		return nil, fmt.Errorf("look for exclusions in the source: %w", s.err)
	}
	all := slices.Clone(reported)
	tests := newTestIndex(s, detectors)
	for i := range all {
		if all[i].Kind == triage.ExcludedBySkip {
			tests.judge(&all[i])
		}
	}
	var found []triage.Exclusion
	if syntax.Go.SeenBy(detectors) {
		found = s.judge(s.tree.goFiles, goMarks)
	}
	if syntax.C.SeenBy(detectors) {
		found = slices.Concat(found, s.attributes(), s.buildFlags(), tests.disabled(all))
	}
	slices.SortStableFunc(found, func(a, b triage.Exclusion) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	return append(all, found...), nil
}

// mark is an exclusion as it stands in one version of a source file.
type mark struct {
	kind triage.ExclusionKind
	// name is empty for a mark that is named after its file.
	name   string
	line   int
	covers syntax.Span
	// declares is the function that a prototype hides, wherever its body is.
	declares string
	// byNewMacro is true when the change is what makes the mark's macro an exclusion.
	byNewMacro bool
}

// judge compares each file's marks with those on the base, so that moving one does not add it.
func (s *Scan) judge(files []source, marksOf func(source) []mark) []triage.Exclusion {
	var found []triage.Exclusion
	for _, file := range files {
		changed := s.Change.File(file.path)
		var before []mark
		if changed != nil {
			file = source{file.path, changed.Text, changed.Code().New}
			before = marksOf(source{file.path, changed.OldText, changed.Code().Old})
		}
		for _, m := range marksOf(file) {
			exclusion := triage.Exclusion{Kind: m.kind, Name: cmp.Or(m.name, file.path), Path: file.path, Line: m.line}
			was := slices.IndexFunc(before, func(old mark) bool { return old.kind == m.kind && old.name == m.name })
			switch {
			case m.byNewMacro || changed != nil && was < 0:
				exclusion.Concern = concernAdded
			case changed != nil && changed.Code().Edits(m.covers), m.declares != "" && s.changesFunction(m.declares):
				exclusion.Concern = concernCovers
			}
			if was >= 0 {
				before = slices.Delete(before, was, was+1)
			}
			found = append(found, exclusion)
		}
	}
	return found
}

// changedFunction is a function that the change edits.
type changedFunction struct {
	syntax.Function
	path string
}

func (s *Scan) changedFunctions(language syntax.Language) []changedFunction {
	if s.Change == nil {
		return nil
	}
	var functions []changedFunction
	for _, file := range s.Change.Files {
		if syntax.LanguageOf(file.Path) == language {
			for _, function := range file.Code().Functions {
				functions = append(functions, changedFunction{function, file.Path})
			}
		}
	}
	return functions
}

func (s *Scan) changesFunction(bareName string) bool {
	return slices.ContainsFunc(s.changedFunctions(syntax.C), func(f changedFunction) bool { return f.BareName() == bareName })
}
