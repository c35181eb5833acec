package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/text/plural"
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
// for the race. It sets exposing if they show it there.
func (b *bisector) retest(ctx context.Context, culprit int) error {
	commit, parent := b.commits[culprit].Hash, b.commits[b.parents[culprit][0]].Hash
	tests, data, err := b.changedTests(ctx, parent, commit)
	if err != nil || len(tests)+len(data) == 0 {
		return err
	}
	trail, err := diff.Follow(ctx, b.options.repo, b.race.commit, b.race.commit)
	if err != nil || len(tests) > 0 && liesInTests(trail, b.race.conflict) {
		return err
	}
	tests = append(tests, data...)
	b.voice.say("%s alters tests or adds data: building them on its parent", triage.Abbreviate(commit))
	options, take := b.options, takeFrom(ctx, commit, tests)
	options.races, options.same = []race{b.race}, slices.Concat(b.options.same, tests)
	options.edit = func(tree *git.Repo) error { return errors.Join(take(tree), b.options.edit(tree)) }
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
		b.exposing = &exposure{commit: b.named(culprit), parent: parent, options: options}
	}
	return err
}

// exposure is a commit whose tests show the race on its parent. options build any commit with those tests.
type exposure struct {
	commit  triage.NamedCommit
	parent  string
	options revisionOptions
}

// furtherBack gives the search of the commits before the exposing one. Its Problem is set if there are none.
func (b *bisector) furtherBack(ctx context.Context) (*bisector, error) {
	next, by := newBisector(b.BisectOptions), b.exposing
	next.voice, next.options, next.race, next.usual, next.result = b.voice, by.options, b.race, b.usual, b.result
	next.Bad, next.result.ExposedBy = triage.Abbreviate(by.parent), cmp.Or(b.result.ExposedBy, &by.commit)
	// The commit may be on a branch that began before the good one.
	good, err := b.options.repo.MergeBase(ctx, b.commits[0].Hash, by.parent)
	if err != nil {
		good = by.parent
	}
	if good != b.commits[0].Hash {
		next.Good = triage.Abbreviate(good)
	}
	if good == by.parent {
		next.result.Problem = next.olderThanGood()
		return next, ctx.Err()
	}
	b.voice.say("%s only exposed the race: going further back with its tests", triage.Abbreviate(by.commit.Commit))
	between, err := b.options.repo.Between(ctx, good, by.parent)
	next.arrange(good, between)
	return next, err
}

// takeFrom gives the edit that makes files and folders what they are at a commit.
func takeFrom(ctx context.Context, commit string, names []string) func(*git.Repo) error {
	return func(tree *git.Repo) (err error) {
		for _, name := range names {
			if tree.Has(ctx, commit, name) || tree.Has(ctx, "HEAD", name) {
				err = errors.Join(err, tree.RestorePath(ctx, commit, name))
			}
		}
		return err
	}
}

// changedTests gives the files that serve tests and, for C and C++, those that may say how to build them.
// data are the files that the commit adds which the parent's tests may have had as untracked ones.
func (b *bisector) changedTests(ctx context.Context, parent, commit string) (tests, data []string, err error) {
	var recipes []string
	names, err := b.options.repo.PathsBetween(ctx, parent, commit)
	for _, name := range names {
		switch {
		case slices.ContainsFunc(b.options.same, func(with string) bool { return strings.HasPrefix(name+"/", with+"/") }):
		case servesTests(name, nil):
			tests = append(tests, name)
		case isData(name) && !b.options.repo.Has(ctx, parent, name):
			data = append(data, name)
		case isData(name) && b.Conflict.Detector == parsers.TSan:
			recipes = append(recipes, name)
		}
	}
	if len(tests) == 0 {
		return nil, data, err
	}
	return append(tests, recipes...), data, err
}

// liesInTests reports whether a test's own code is one side of the race. A failed check lies in a test wherever the defect does.
func liesInTests(trail *diff.Trail, conflict parsers.Conflict) bool {
	return !conflict.Detector.Info().TestFailure && conflict.Kind != parsers.ModelAssertion && slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool {
		site, found := frames.Site(access.Stack)
		return found && syntax.IsTestPath(ownPath(trail, site))
	})
}
