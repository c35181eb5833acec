package runner

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/changemap"
	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// compareWithBase records what tells new races from old, and warns of sleeps beside any known conflict.
func (r *run) compareWithBase(ctx context.Context, seen detection) {
	conflicts := seen.conflicts
	r.warnOfSleeps(r.record.Checkout, conflicts)
	r.noteAddedAccesses(ctx, conflicts)
	switch races := r.unexcused(seen); {
	case r.Baseline && r.baseErr != nil:
		r.record.Baseline = &triage.Baseline{Detail: "the base commit could not be run: " + r.baseErr.Error()}
	case r.Baseline:
		if len(races) > 0 {
			r.record.Baseline = r.repeatOnBase(ctx, races)
		}
		r.lookBehindSleeps(ctx)
	case r.StoredBaseline != nil && len(conflicts) > 0 && ctx.Err() == nil:
		var fingerprints []string
		for _, each := range races {
			fingerprints = append(fingerprints, triage.Fingerprint(each.conflict))
		}
		// Without it the findings are marked unknown, and fail all the same.
		if r.record.Baseline, _ = r.StoredBaseline(ctx, &r.record, fingerprints); r.record.Baseline != nil {
			r.record.Baseline.Stored = true
			r.countOwnRun(r.record.Baseline.Comparisons)
		}
	}
}

// countOwnRun adds this run to a server's counts, which are from before its upload.
func (r *run) countOwnRun(comparisons []triage.Comparison) {
	for i := range comparisons {
		if c := &comparisons[i]; c.Base.Runs > 0 {
			if c.Head.Runs++; !r.record.Forced(c.Fingerprint) {
				c.Head.Hits++
			}
		}
	}
}

// maxCompared is how many of a run's races are looked for on the base.
const maxCompared = 50

// unexcused gives the races of the findings that no rule excuses.
func (r *run) unexcused(seen detection) (races []race) {
	if len(seen.conflicts) == 0 || !r.Baseline && r.StoredBaseline == nil {
		return nil
	}
	var log triage.Log
	for _, conflict := range seen.conflicts {
		log.Reports = append(log.Reports, triage.Report{Conflict: conflict, Fingerprint: triage.Fingerprint(conflict)})
	}
	folder := evidence.Run{Record: &r.record, Logs: []triage.Log{log}, Rules: r.rules, Registry: r.registry}
	for _, finding := range triage.Decide(folder.Evidence(time.Now())).Findings {
		if finding.Fingerprint != "" && !finding.Excused() && len(races) < maxCompared {
			found := seen.races[finding.Fingerprint]
			found.conflict = finding.Conflict
			races = append(races, found)
		}
	}
	return races
}

// noteAddedAccesses marks the accesses that the base has in no form. Where a line of the stack was
// only edited, as when code is moved into a helper and reworded, the access may be an old one.
func (r *run) noteAddedAccesses(ctx context.Context, conflicts []parsers.Conflict) {
	if !slices.ContainsFunc(r.record.AccessLines, func(line triage.AccessLine) bool { return line.Changed }) {
		return
	}
	trail, err := diff.Follow(ctx, r.repo, "", r.baseCommit)
	// An untracked file may be generated code, which the base has as well once it is built.
	untracked, unread := r.repo.Untracked(ctx)
	if err != nil || unread != nil {
		return
	}
	added := map[triage.AccessLine]bool{}
	for _, conflict := range conflicts {
		for _, site := range r.record.Checkout.Sites(conflict) {
			key := triage.AccessLine{Path: site.Path, Line: site.Frame.Line}
			if so, judged := added[key]; !judged || so {
				added[key] = !slices.Contains(untracked, site.Path) && isAdded(trail, site.Frame, site.Access.Stack)
			}
		}
	}
	for i, line := range r.record.AccessLines {
		r.record.AccessLines[i].Added = added[triage.AccessLine{Path: line.Path, Line: line.Line}]
	}
}

func isAdded(trail *diff.Trail, site parsers.Frame, stack []parsers.Frame) bool {
	has := func(frame parsers.Frame, wanted diff.Fate) bool {
		_, _, fate := trail.Line(ownPath(trail, frame), frame.Line)
		return fate == wanted
	}
	return has(site, diff.Gone) && !slices.ContainsFunc(stack, func(frame parsers.Frame) bool { return has(frame, diff.Edited) })
}

func (r *run) warnOfSleeps(checkout triage.Checkout, conflicts []parsers.Conflict) {
	for _, warning := range changemap.SleepWarnings(r.change, checkout, conflicts) {
		if !slices.Contains(r.record.Warnings, warning) {
			r.record.Warnings = append(r.record.Warnings, warning)
		}
	}
}

// lookBehindSleeps runs the whole command on the base if the change adds a sleep, which may hide a race from this run.
func (r *run) lookBehindSleeps(ctx context.Context) {
	if ctx.Err() != nil || !slices.ContainsFunc(r.change.Files, func(file *diff.File) bool {
		return syntax.LanguageOf(file.Path) != 0 && !syntax.IsTestPath(file.Path) && len(file.Code().AddedSleeps()) > 0
	}) {
		return
	}
	tree, remove, err := r.repo.Worktree(ctx, r.baseCommit)
	if err != nil {
		return
	}
	defer remove()
	r.say("the change adds a sleep: running the command on the base commit %.*s", triage.ShortCommit, r.baseCommit)
	options := r.movedTo(r.root, tree.Root)
	options.Out, options.Timeout = filepath.Join(r.scratch, "base"), r.baselineBudget()
	base, _ := Run(ctx, options)
	var conflicts []parsers.Conflict
	for _, finding := range base.Findings {
		conflicts = append(conflicts, finding.Conflict)
	}
	r.warnOfSleeps(base.Checkout, conflicts)
}

// rebasePaths points the paths in words at another checkout, which would otherwise test the head again.
func rebasePaths(words []string, from, to string) []string {
	inRoot := lazyregexp.New(`(^|[\s"'=:])` + regexp.QuoteMeta(from) + `($|[\s"';:/\\])`)
	result := make([]string, len(words))
	for i, word := range words {
		result[i] = inRoot.ReplaceAllString(word, "${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}")
	}
	return result
}
