package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// challenge searches a parent of the commit that is about to be named. That commit may only have taken away
// what hid the race from the plan in hand, such as a log line.
func (b *bisector) challenge(ctx context.Context, at int) (string, error) {
	s, err := b.stopAt(ctx, at)
	if err != nil {
		return "", err
	}
	if s.program != nil && s.lacksAccess() {
		return b.absent(at), nil
	}
	found, plans, err := b.shortSearch(ctx, s)
	switch {
	case err != nil:
		return "", err
	case s.hasShown():
		return b.adopt(s, found.Plan, false), nil
	case found.AllRuns == 0:
		return "nothing there can be paused", nil
	}
	b.chances.Doubt(at, searchMisses)
	return plural.Count(plans, "other plan") + " did not fire", nil
}

// retest gives the tests of the commit that is about to be named to its parent, whose own may never have looked
// for the race. It sets Problem if they show it there.
func (b *bisector) retest(ctx context.Context, culprit int) error {
	commit, parent := b.commits[culprit].Hash, b.commits[b.parents[culprit][0]].Hash
	tests, recipes, err := b.changedTests(ctx, parent, commit)
	if err != nil || len(tests) == 0 {
		return err
	}
	trail, err := diff.Follow(ctx, b.options.repo, b.race.commit, b.race.commit)
	if err != nil || liesInTests(trail, b.race.conflict) {
		return err
	}
	b.voice.say("%s alters tests: building them on its parent", triage.Abbreviate(commit))
	options, copied := b.options, slices.Concat(tests, recipes)
	options.races, options.same = []race{b.race}, slices.Concat(b.options.same, copied)
	options.edit = func(tree *git.Repo) (err error) {
		for _, name := range copied {
			err = errors.Join(err, tree.RestorePath(ctx, commit, name))
		}
		return errors.Join(err, b.options.edit(tree))
	}
	v, err := openRevision(ctx, options, parent)
	if err != nil {
		return err
	}
	defer v.discard()
	s, err := v.aim(ctx, b.race)
	// Twice the batch misses a race that is there once in 100 times.
	for left := 2 * b.chances.Batch(); err == nil && left > 0 && !s.hasShown(); left-- {
		var a attempt
		if a, err = s.attempt(ctx, b.race.plan); a.result.Duration > 0 {
			b.result.Runs++
		}
		if !a.missed() {
			break
		}
	}
	if err == nil && s.hasShown() {
		var flags strings.Builder
		for _, name := range copied {
			if options.repo.Has(ctx, b.commits[len(b.commits)-1].Hash, name) {
				flags.WriteString(" --with " + printable.ShellWord(b.fromDir(name)))
			}
		}
		b.result.Problem = fmt.Sprintf("the tests of %.12s show the race on its parent too: it is older, or they misuse the code", commit)
		if flags.Len() > 0 {
			b.result.Problem += ". To look further back, add" + flags.String()
		}
	}
	return err
}

// changedTests gives the files that serve tests and, for C and C++, those that may say how to build them.
func (b *bisector) changedTests(ctx context.Context, parent, commit string) (tests, recipes []string, err error) {
	names, err := b.options.repo.PathsBetween(ctx, parent, commit)
	for _, name := range names {
		switch {
		case slices.ContainsFunc(b.options.same, func(with string) bool { return strings.HasPrefix(name+"/", with+"/") }):
		case servesTests(name, nil):
			tests = append(tests, name)
		case syntax.LanguageOf(name) == 0 && !triage.IsProse(name) && b.Conflict.Detector == parsers.TSan:
			recipes = append(recipes, name)
		}
	}
	return tests, recipes, err
}

// liesInTests reports whether a test's own code is one side of the race. A failed check lies in a test wherever the defect does.
func liesInTests(trail *diff.Trail, conflict parsers.Conflict) bool {
	return !conflict.Detector.Info().TestFailure && conflict.Kind != parsers.ModelAssertion && slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool {
		site, found := frames.Site(access.Stack)
		return found && syntax.IsTestPath(ownPath(trail, site))
	})
}

// fromDir spells a path of the repository as --with takes it.
func (b *bisector) fromDir(name string) string {
	relative, _ := filepath.Rel(b.voice.Dir, filepath.Join(b.options.repo.Root, name))
	return relative
}
