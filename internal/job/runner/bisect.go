package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// BisectOptions describe a search for the commit that brought a race. Of Job, the command, its folder and its environment count.
type BisectOptions struct {
	Job       Options
	Good, Bad string
	Conflict  parsers.Conflict
	// Reported is the commit of the report. If the clone lacks it, the report's lines are taken for Bad's.
	Reported string
	// Plan is a plan's file. Build is a shell command that runs once on each commit, and With are paths that each takes from Bad.
	Plan, Build string
	With        []string
	Budget      time.Duration
}

// bisector is the state of one call of Bisect.
type bisector struct {
	BisectOptions
	// voice has the job's resolved paths, and prints progress.
	voice   *run
	options revisionOptions
	// commits begin with the good one and those of its ancestors at which merged branches began. parents are indexes into them.
	commits []git.Commit
	parents [][]int
	chances *triage.Bisection
	result  triage.Culprit
	// race is as the oldest commit that has shown it has it, which is the nearest to all that are left.
	race race
	// usual is the longest that a run has taken.
	usual time.Duration
	// open are the commits that stay built, the one last used at the end.
	open []*stop
	// skipped says why for each such commit, and untested holds those whose tests do not reach the race's code.
	skipped  map[int]string
	untested map[int]bool
	searches map[int]int
	// challenged holds the commits that have been searched for another plan, or lack the racing code.
	challenged map[int]bool
	// exposing is set if the search ends on a commit whose tests show the race on its parent.
	exposing *exposure
	// settled is true once the search has ended by itself, with nothing against its answer.
	settled bool
}

func newBisector(options BisectOptions) *bisector {
	return &bisector{BisectOptions: options, skipped: map[int]string{}, untested: map[int]bool{}, searches: map[int]int{}, challenged: map[int]bool{}}
}

func (b *bisector) discard() {
	for _, each := range b.open {
		each.revision.discard()
	}
	b.open = nil
}

// Bisect never touches the working tree. When ctx or the budget ends, it gives the range that is left.
func Bisect(ctx context.Context, options BisectOptions) (triage.Culprit, error) {
	b := newBisector(options)
	b.result.Title, b.result.Fingerprint = triage.Title(b.Conflict), triage.Fingerprint(b.Conflict)
	if err := b.prepare(ctx); err != nil {
		return b.result, err
	}
	defer func() { b.discard() }()
	limited, cancel := context.WithTimeout(ctx, b.Budget)
	defer cancel()
	err := b.search(limited)
	for err == nil && b.exposing != nil {
		b.discard()
		if b, err = b.furtherBack(limited); err == nil && b.result.Problem == "" {
			err = b.search(limited)
		}
	}
	switch {
	case ctx.Err() != nil:
		b.result.Problem = "it was interrupted"
	case limited.Err() != nil:
		b.result.Problem = "the budget of " + b.Budget.String() + " ran out: give it more with --budget"
	case err != nil:
		return b.result, err
	}
	if b.chances != nil {
		b.conclude()
	}
	return b.result, nil
}

func (b *bisector) prepare(ctx context.Context) error {
	if len(b.Job.Command) == 0 {
		return errors.New("no command to run: put it after --")
	}
	b.voice = &run{Options: b.Job}
	if err := b.voice.resolvePaths(); err != nil {
		return err
	}
	repo, err := git.Open(ctx, b.voice.Dir)
	if err != nil {
		return fmt.Errorf("a bisection goes through commits: %w", err)
	}
	rules, err := policy.Read(repo.Root)
	if err != nil {
		return err
	}
	if b.voice.redactor, err = redact.New(rules.Redact, redact.EnvSecrets(b.Job.Env)); err != nil {
		return err
	}
	if err := b.readRange(ctx, repo); err != nil {
		return err
	}
	bad := b.commits[len(b.commits)-1].Hash
	b.race, b.result.Project = race{conflict: b.Conflict, commit: bad}, repo.Project(ctx)
	if reported, err := repo.Resolve(ctx, b.Reported); err == nil && triage.IsCommitHash(b.Reported) {
		b.race.commit = reported
	}
	if b.Plan != "" {
		plan, err := ReadPlan(probe.From(b.voice.Dir, b.Plan))
		if err != nil {
			return err
		}
		b.race.plan = &plan
	}
	b.options = revisionOptions{repo: repo, job: b.voice.Options, build: b.Build, onlyRacing: true}
	b.options.same, b.options.ignored, err = pathsOf(ctx, repo, b.voice.Dir, b.With, bad, b.Bad)
	b.options.edit = takeFrom(ctx, bad, b.options.same)
	return err
}

// readRange puts the good commit first, where it stands for all that it holds.
func (b *bisector) readRange(ctx context.Context, repo *git.Repo) error {
	good, err := repo.Resolve(ctx, b.Good)
	if err != nil {
		return fmt.Errorf("--good: %w", err)
	}
	bad, err := repo.Resolve(ctx, b.Bad)
	if err != nil {
		return fmt.Errorf("--bad: %w", err)
	}
	switch shared, err := repo.MergeBase(ctx, good, bad); {
	case err != nil:
		return fmt.Errorf("%s and %s have no common ancestor in this clone. If it is shallow, run: git fetch --unshallow", b.Good, b.Bad)
	case good == bad:
		return errors.New("--good and --bad are the same commit")
	case shared == bad:
		return fmt.Errorf("--bad %s is older than --good %s: bisect finds the commit that brought a race", b.Bad, b.Good)
	case shared != good:
		return fmt.Errorf("--good %s is not an ancestor of --bad %s. They part at: --good %.12s", b.Good, b.Bad, shared)
	}
	between, err := repo.Between(ctx, good, bad)
	b.arrange(good, between)
	return err
}

func (b *bisector) arrange(good string, between []git.Commit) {
	index := map[string]int{good: 0}
	for _, commit := range between {
		index[commit.Hash] = -1
	}
	b.commits = []git.Commit{{Hash: good}}
	for _, commit := range between {
		for _, parent := range commit.Parents {
			if _, known := index[parent]; !known {
				index[parent], b.commits = len(b.commits), append(b.commits, git.Commit{Hash: parent})
			}
		}
	}
	b.parents = make([][]int, len(b.commits))
	for _, commit := range between {
		var parents []int
		for _, parent := range commit.Parents {
			parents = append(parents, index[parent])
		}
		if parents == nil {
			// The root of another history, which was merged.
			parents = []int{0}
		}
		index[commit.Hash], b.commits, b.parents = len(b.commits), append(b.commits, commit), append(b.parents, parents)
	}
}

func (b *bisector) search(ctx context.Context) error {
	known, err := b.establish(ctx)
	if err != nil || b.result.Problem != "" {
		return err
	}
	b.chances = triage.NewBisection(b.parents, known)
	b.chances.Observe(len(b.commits)-1, true)
	// The good commit comes first, so that a wrong one costs no search.
	for at, test := 0, b.visit; test != nil; at, test = b.next() {
		seen, err := test(ctx, at)
		if err != nil {
			return err
		}
		suspects, _ := b.chances.Suspects()
		suspects = slices.DeleteFunc(suspects, b.chances.IsOutside)
		b.voice.say("%s: %s; %s likely, after %s", triage.Abbreviate(b.commits[at].Hash), seen, plural.Count(len(suspects), "commit"), plural.Count(b.result.Runs, "run"))
	}
	if culprit, found := b.culprit(); found {
		err = b.retest(ctx, culprit)
	}
	b.settled = err == nil
	return err
}

// next gives the commit to test and the way to test it, which is nil at the end.
func (b *bisector) next() (int, func(context.Context, int) (string, error)) {
	if culprit, found := b.culprit(); found {
		inherited := b.chances.Inherited()
		for _, parent := range b.parents[culprit] {
			if !b.challenged[parent] && !inherited[parent] {
				return parent, b.challenge
			}
		}
	}
	if at, more := b.chances.Next(); more {
		return at, b.visit
	}
	return 0, nil
}

// culprit gives the one commit that the runs point to. It must have shown the race itself.
func (b *bisector) culprit() (int, bool) {
	suspects, _ := b.chances.Suspects()
	if len(suspects) != 1 {
		return 0, false
	}
	return suspects[0], !b.chances.IsOutside(suspects[0]) && b.chances.Fired(suspects[0])
}

func (b *bisector) conclude() {
	suspects, confidence := b.chances.Suspects()
	b.result.Confidence = confidence
	switch culprit, found := b.culprit(); {
	case b.chances.Fired(0):
		b.result.Problem, b.result.Confidence = b.olderThanGood(), 0
	case found && b.settled:
		b.result.NamedCommit, b.result.Problem = b.named(culprit), ""
		b.result.Untested = slices.ContainsFunc(b.parents[culprit], func(at int) bool { return b.untested[at] })
	default:
		why := "the commits that would tell these apart could not be tested"
		if len(suspects) == 0 || len(suspects) == 1 && b.skipped[culprit] == "" {
			why = "separate branches show the race, and no commit that they share: give each as --bad"
		}
		b.result.Problem = cmp.Or(b.result.Problem, why)
		for _, at := range suspects {
			if b.chances.IsOutside(at) {
				// The race may be older than the range.
				b.result.Confidence -= b.chances.Chances()[at]
				continue
			}
			b.result.Suspects = append(b.result.Suspects, triage.Suspect{NamedCommit: b.named(at), Skipped: b.skipped[at]})
		}
	}
}

func (b *bisector) olderThanGood() string {
	if b.result.ExposedBy != nil {
		return "with those tests --good " + b.Good + " has it too. It is older than that, or they misuse the code"
	}
	return "--good " + b.Good + " has the race too: name an older commit"
}

func (b *bisector) named(at int) triage.NamedCommit {
	return triage.NamedCommit{Commit: b.commits[at].Hash, Author: b.commits[at].Author, Subject: b.commits[at].Subject}
}
