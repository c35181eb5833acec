package runner

import (
	"context"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// retest gives the base the tests of the change, since its own may never have looked for the race.
// Clean runs of the base stand only if those do not show it there.
func (p *pair) retest(ctx context.Context, plan *triage.Plan) (err error) {
	tests, data, split := p.changedTests(ctx)
	copied, alters := slices.Concat(tests, data), len(tests)+len(split.written) > 0
	if p.found || p.Base.Runs == 0 || !alters && len(data) == 0 || alters && (triage.ProofChange{}).InTests(p.race.conflict, p.record.Checkout) {
		return nil
	}
	if p.retested == nil {
		options := p.options
		options.same, options.edit = copied, func(tree *git.Repo) error {
			if err := tree.CopyPaths(p.repo, copied); err != nil {
				return err
			}
			return split.apply(ctx, tree, p.baseCommit)
		}
		p.say("the change alters tests or adds data: building them on the base commit")
		if p.retested, err = openRevision(ctx, options, p.baseCommit); err != nil {
			return err
		}
	}
	on, err := p.retested.aim(ctx, p.race)
	if err != nil {
		return err
	}
	p.onRetested = on
	var rate triage.Hits
	for rate.Hits == 0 && rate.Runs < p.Base.Runs && (rate.Runs == 0 || p.hasTimeFor(on)) {
		a, err := on.attempt(ctx, plan)
		switch {
		case err != nil:
			return err
		case a.outcome == fired:
			rate.Hits++
		case a.missed() || a.unreached():
		case p.hasOnlyNewTests():
			p.Detail = "but the base has all of its code and not its test, and with the tests of the change " + a.detail
			return nil
		default:
			return nil
		}
		rate.Runs++
	}
	p.Base = rate
	return nil
}

// changedTests gives the files of the change that serve tests, and the base's Rust files with the change's tests in them.
// data are the files that it adds which the base's tests may have had as untracked ones.
func (c *comparer) changedTests(ctx context.Context) (copied, data []string, split variant) {
	var recipes []string
	tracked, _ := c.repo.EditedPaths(ctx, c.baseCommit)
	for _, name := range tracked {
		switch file := c.change.File(name); {
		case servesTests(name, file):
			copied = append(copied, name)
		case isData(name) && !c.repo.Has(ctx, c.baseCommit, name):
			data = append(data, name)
		case syntax.LanguageOf(name) == 0 && c.record.Detector == string(parsers.TSan):
			// A new test of C or C++ is built only by the makefile that names it.
			recipes = append(recipes, name)
		case file != nil && file.OldPath != "":
			if _, tests := file.SplitTests(); tests != nil && !slices.Equal(tests.Text, tests.OldText) {
				split.write(file.OldPath, diff.WithTestsOf(file.OldText, file.Text))
			}
		}
	}
	if len(copied) > 0 {
		copied = append(copied, recipes...)
	}
	return copied, data, split
}

// hasOnlyNewTests reports whether the base lacks lines of the race's stacks, and all of those are in tests.
func (p *pair) hasOnlyNewTests() bool {
	gone := slices.DeleteFunc(framesOf(p.race.conflict), func(frame parsers.Frame) bool {
		_, _, fate := p.onBase.trail.Line(ownPath(p.onBase.trail, frame), frame.Line)
		return fate != diff.Gone
	})
	return len(gone) > 0 && !slices.ContainsFunc(gone, func(frame parsers.Frame) bool { return !frames.IsTest(frame) })
}
