package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/job/schedule"
	"github.com/racedesk/racedesk/internal/text/plural"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

const (
	// keptOpen is how many commits stay built, since the last steps go back to the same few.
	keptOpen = 3
	// enoughHits of at most measuredRuns give the rate on the bad commit.
	enoughHits   = 5
	measuredRuns = 40
	// maxFirstSearch bounds the search for a plan on the bad commit.
	maxFirstSearch = 2 * time.Minute

	// Where the plan does not apply, a search of firstPlans plans takes its place, and twice as many at each of
	// maxSearches visits. searchMisses is the chance that one finds nothing although the race is there.
	firstPlans   = 10
	maxSearches  = 4
	searchMisses = 0.2
	// absentChance is that of a race being there after all, where one of its statements is not.
	absentChance = 0.001
)

// stop is a commit that is built.
type stop struct {
	at int
	*subject
	// plan is the one that subject was aimed with.
	plan *triage.Plan
}

func (b *bisector) stopAt(ctx context.Context, at int) (*stop, error) {
	var v *revision
	var err error
	if i := slices.IndexFunc(b.open, func(s *stop) bool { return s.at == at }); i >= 0 {
		v = b.open[i].revision
		b.open = slices.Delete(b.open, i, i+1)
	} else {
		if len(b.open) == keptOpen {
			b.open[0].revision.discard()
			b.open = b.open[1:]
		}
		b.options.races = []race{b.race}
		if v, err = openRevision(ctx, b.options, b.commits[at].Hash); err != nil {
			return nil, err
		}
	}
	s := &stop{at: at, plan: b.race.plan}
	if s.subject, err = v.aim(ctx, b.race); err != nil {
		v.discard()
		return nil, err
	}
	s.usual, b.open = b.usual, append(b.open, s)
	return s, nil
}

// try runs once. Where a statement of the plan was reworded, what stands in its place is paused.
func (b *bisector) try(ctx context.Context, s *stop) (attempt, error) {
	a, err := s.attempt(ctx, s.plan)
	if err == nil && len(a.result.Unplaced) > 0 && !s.loosely {
		s.loosely = true
		a, err = s.attempt(ctx, s.plan)
	}
	if a.result.Duration > 0 {
		b.result.Runs++
	}
	if b.usual = max(b.usual, s.usual); a.outcome == fired {
		b.race = race{conflict: a.conflict, commit: s.revision.commit}
		if s.plan != nil && s.program != nil {
			b.race.plan = new(s.carryPlan(s.plan))
		}
	}
	return a, err
}

// openBad spares no test from here on if the racing one then leaves out the race's code, as when it needs another's file.
func (b *bisector) openBad(ctx context.Context) (*stop, error) {
	bad := len(b.commits) - 1
	s, err := b.stopAt(ctx, bad)
	if err != nil || !s.revision.spared || s.program == nil || s.hasShown() {
		return s, err
	}
	if a, err := s.attempt(ctx, nil); err != nil || a.outcome == fired || !s.missesASide(a) {
		return s, err
	}
	s.revision.discard()
	b.open, b.options.onlyRacing = nil, false
	return b.stopAt(ctx, bad)
}

// establish has the race fire on the bad commit, and says how often it does. It sets Problem if it does not.
func (b *bisector) establish(ctx context.Context) (triage.Hits, error) {
	bad, earlier := len(b.commits)-1, b.result.Runs
	first := slices.IndexFunc(b.parents, func(parents []int) bool { return parents != nil })
	b.voice.say("%s to search; building the tests of --bad %s", plural.Count(len(b.commits)-first, "commit"), triage.Abbreviate(b.commits[bad].Hash))
	s, err := b.openBad(ctx)
	if err != nil {
		return triage.Hits{}, err
	}
	var rate triage.Hits
	var last attempt
	switch {
	case s.plan != nil:
		if rate, last, err = b.measure(ctx, s, 2*enoughHits); err != nil || rate.Hits > 0 {
			return rate, err
		}
		b.voice.say("the plan does not fire there: %s", cmp.Or(last.detail, rate.String()))
	case s.program != nil:
		// A race that fires every time needs no plan.
		for last.outcome = fired; last.outcome == fired && rate.Runs < enoughHits && err == nil; {
			last, err = b.try(ctx, s)
			rate.Hits, rate.Runs = rate.Hits+1, rate.Runs+1
		}
		if err != nil || last.outcome == fired {
			return rate, err
		}
	}
	// A plain run may have shown the race, and named this commit's lines.
	if s, err = b.stopAt(ctx, bad); err != nil {
		return rate, err
	}
	told := time.Now()
	found, err := s.search(ctx, min(maxFirstSearch, b.Budget/4), func(so schedule.Search) {
		if time.Since(told) > progressEvery {
			told = time.Now()
			b.voice.say("searching for a plan: %d tried in %d runs, best so far %s", so.Runs, so.AllRuns, so.Best)
		}
	})
	if b.result.SearchRuns, b.result.Runs = b.result.SearchRuns+found.AllRuns+b.result.Runs-earlier, earlier; err != nil {
		return rate, err
	}
	s.plan = found.Plan
	if rate, last, err = b.measure(ctx, s, measuredRuns); err != nil {
		return rate, err
	}
	switch {
	case rate.Hits > 0 && b.Conflict.Detector == parsers.Loom:
		// Loom tries every schedule, so each run tells as much as many would.
		return triage.Hits{Hits: 99, Runs: 99}, nil
	case rate.Hits > 0:
		if found.Plan != nil {
			rate.Hits, rate.Runs = rate.Hits+found.Plan.Rate.Hits, rate.Runs+found.Plan.Rate.Runs
		}
		b.voice.say("the race fires there in %s", rate)
	case last.outcome == unbuilt:
		_, _ = io.WriteString(b.voice.Progress, s.revision.output)
		sayLacking(ctx, b.voice.say, b.options.repo, b.voice.Out, b.options.ignored)
		return rate, fmt.Errorf("on --bad %s, %s. A worktree holds only committed files: have the command or --build build the tests", b.Bad, last.detail)
	default:
		sayLacking(ctx, b.voice.say, b.options.repo, b.voice.Out, b.options.ignored)
		b.result.Problem = fmt.Sprintf("the race could not be made to fire on --bad %s: %s", b.Bad, cmp.Or(last.detail,
			"it showed in none of "+plural.Count(b.result.SearchRuns+b.result.Runs, "run")+". Check that the commit has it, and that the command selects its test"))
	}
	return rate, nil
}

// measure stops at enough hits, which is one where a search has measured the rate.
func (b *bisector) measure(ctx context.Context, s *stop, runs int) (rate triage.Hits, last attempt, err error) {
	wanted := enoughHits
	if b.Conflict.Detector == parsers.Loom {
		wanted, runs = 1, 1
	} else if s.plan != nil && s.plan == s.found {
		wanted = 1
	}
	for lost := 0; rate.Hits < wanted && rate.Runs < runs && lost <= maxAborted && err == nil; {
		switch last, err = b.try(ctx, s); {
		case last.outcome == fired && err == nil:
			rate.Hits, rate.Runs = rate.Hits+1, rate.Runs+1
		case last.missed() || last.unreached():
			rate.Runs++
		default:
			lost++
		}
	}
	return rate, last, err
}

// visit tests a commit until it shows the race or has had a batch of runs, and says what it saw.
func (b *bisector) visit(ctx context.Context, at int) (string, error) {
	s, err := b.stopAt(ctx, at)
	if err != nil {
		return "", err
	}
	if s.find(s.revision.first).outcome == fired {
		b.chances.Observe(at, true)
		return "it fired", nil
	}
	for left, lost := b.chances.Batch(), 0; left > 0; {
		a, err := b.try(ctx, s)
		switch {
		case err != nil:
			return "", err
		case a.outcome == fired:
			b.chances.Observe(at, true)
			return "it fired", nil
		case a.outcome == unbuilt:
			return b.skip(at, a.detail), nil
		case a.outcome == notApplied && s.lacksAccess():
			return b.absent(at), nil
		case a.missed() || s.isUntested(a):
			b.untested[at] = s.isUntested(a)
			b.chances.Observe(at, false)
			left--
		case a.outcome == notApplied:
			return b.searchAt(ctx, s, a.detail)
		case lost == maxAborted:
			return b.skip(at, a.detail), nil
		default:
			lost++
		}
	}
	if b.untested[at] {
		return "no test reaches the racing code", nil
	}
	delete(b.untested, at)
	return plural.Count(b.chances.Runs(at).Runs, "clean run"), nil
}

func (b *bisector) absent(at int) string {
	b.chances.Doubt(at, absentChance)
	b.challenged[at] = true
	return "the racing code is not there"
}

func (b *bisector) skip(at int, why string) string {
	b.chances.Skip(at)
	b.skipped[at] = why
	return "skipped, since " + why
}

// searchAt looks for another plan, where the one in hand cannot be placed or is not reached.
func (b *bisector) searchAt(ctx context.Context, s *stop, why string) (string, error) {
	if b.searches[s.at] == maxSearches {
		return b.skip(s.at, why), nil
	}
	found, plans, err := b.shortSearch(ctx, s)
	switch {
	case err != nil:
		return "", err
	case s.hasShown():
		return b.adopt(s, found.Plan, true), nil
	case found.SitesReached == 0:
		return b.skip(s.at, why), nil
	}
	b.chances.Doubt(s.at, searchMisses)
	return why + ", and " + plural.Count(plans, "other plan") + " did not fire", nil
}

func (b *bisector) shortSearch(ctx context.Context, s *stop) (found schedule.Search, plans int, err error) {
	plans = firstPlans << b.searches[s.at]
	b.searches[s.at], b.challenged[s.at] = b.searches[s.at]+1, true
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err = s.search(limited, b.Budget, func(so schedule.Search) {
		if so.Runs > plans || so.Best.Hits >= enoughHits {
			cancel()
		}
	})
	b.result.Runs += found.AllRuns
	return found, plans, cmp.Or(ctx.Err(), err)
}

// adopt goes on from a commit on which a search has had the race fire. A lone report may have left no plan.
func (b *bisector) adopt(s *stop, plan *triage.Plan, oldRunsCount bool) string {
	b.chances.Observe(s.at, true)
	if plan == nil {
		return "it fired"
	}
	b.chances.Replan(plan.Rate, oldRunsCount)
	b.race = race{conflict: s.conflict, plan: plan, commit: s.revision.commit}
	return "it fired under a new plan"
}

// sitesOf gives the frame that stands for each access.
func (s *subject) sitesOf() (sites []parsers.Frame) {
	for _, access := range s.conflict.Accesses {
		if site, found := frames.Site(access.Stack); found && site.File != "" {
			sites = append(sites, site)
		}
	}
	return sites
}

// lacksAccess is true if the revision has nothing like the statement of one side.
func (s *subject) lacksAccess() bool {
	return slices.ContainsFunc(s.sitesOf(), func(site parsers.Frame) bool { return site.Line == 0 })
}

// isUntested is true for a run that never entered the function of one side, or that had no test to run.
func (s *subject) isUntested(a attempt) bool {
	if a.outcome != notApplied || len(a.result.Unplaced) > 0 {
		return false
	}
	if s.program == nil {
		return len(s.revision.programs) > 0 || s.revision.record.ExitCode == 0 && s.revision.record.Tests != nil && s.revision.record.Tests.Run == 0
	}
	return s.missesASide(a)
}

func (s *subject) missesASide(a attempt) bool {
	return a.result.Duration > 0 && slices.ContainsFunc(s.sitesOf(), func(frame parsers.Frame) bool {
		site, found := s.program.Locate(frame)
		return found && !slices.ContainsFunc(a.result.Trace, func(e schedule.Event) bool { return e.Site != nil && e.Site.Function == site.Function })
	})
}
