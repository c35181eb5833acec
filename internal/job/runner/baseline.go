package runner

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/checkout/changemap"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// inconclusive are the reasons for which a base run may have missed a race that the base has.
var inconclusive = []triage.Code{
	triage.CodeNotInstrumented, triage.CodeBuildFailed, triage.CodeTimeout, triage.CodeCrashed,
	triage.CodeNothingRan, triage.CodeMarkerMissing,
}

// compareWithBase records what the base commit reports, and warns of sleeps beside any known conflict.
func (r *run) compareWithBase(ctx context.Context, conflicts []parsers.Conflict) {
	if r.change != nil {
		r.record.Warnings = append(r.record.Warnings, changemap.SleepWarnings(r.change, r.record.Checkout, conflicts)...)
	}
	switch {
	case r.Baseline:
		verdict, err := r.runBase(ctx)
		r.record.Baseline = baselineOf(r.baseCommit, verdict, err)
		r.warnOfSleeps(verdict)
	case r.StoredBaseline != nil && len(conflicts) > 0 && ctx.Err() == nil:
		// Without it the findings are marked unknown, and fail all the same.
		r.record.Baseline, _ = r.StoredBaseline(ctx, &r.record)
	}
}

func (r *run) warnOfSleeps(base triage.Verdict) {
	var conflicts []parsers.Conflict
	for _, finding := range base.Findings {
		conflicts = append(conflicts, finding.Conflict)
	}
	if len(conflicts) == 0 {
		return
	}
	for _, warning := range changemap.SleepWarnings(r.change, base.Checkout, conflicts) {
		if !slices.Contains(r.record.Warnings, warning) {
			r.record.Warnings = append(r.record.Warnings, warning)
		}
	}
}

// runBase runs the same command on the base commit, in a temporary worktree.
func (r *run) runBase(ctx context.Context) (triage.Verdict, error) {
	if r.baseErr != nil {
		return triage.Verdict{}, r.baseErr
	}
	tree, remove, err := r.repo.Worktree(ctx, r.baseCommit)
	if err != nil {
		return triage.Verdict{}, err
	}
	defer remove()
	r.say("running the command on the base commit %.*s", triage.ShortCommit, r.baseCommit)
	return Run(ctx, Options{
		Command: rebasePaths(r.Command, r.root, tree.Root), Binaries: rebasePaths(r.Binaries, r.root, tree.Root),
		Dir: filepath.Join(tree.Root, r.record.Directory), Out: filepath.Join(r.scratch, "base"),
		Env: r.Env, Timeout: r.Timeout, Marker: r.record.Marker, NoReruns: true, Origin: triage.Origin{Job: r.Origin.Job},
		detectOnly: true,
	})
}

// rebasePaths points the paths in words at another checkout, which would otherwise test the head again.
func rebasePaths(words []string, from, to string) []string {
	inRoot := regexp.MustCompile(`(^|[\s"'=:])` + regexp.QuoteMeta(from) + `($|[\s"';:/\\])`)
	result := make([]string, len(words))
	for i, word := range words {
		result[i] = inRoot.ReplaceAllString(word, "${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}")
	}
	return result
}

func baselineOf(commit string, base triage.Verdict, err error) *triage.Baseline {
	baseline := &triage.Baseline{Commit: commit, Comparable: err == nil}
	if err != nil {
		baseline.Detail = "the base commit could not be run: " + err.Error()
	}
	for _, finding := range base.Findings {
		if finding.Fingerprint != "" {
			baseline.Fingerprints = append(baseline.Fingerprints, finding.Fingerprint)
		}
	}
	for _, reason := range base.Reasons {
		if baseline.Comparable && slices.Contains(inconclusive, reason.Code) {
			baseline.Comparable, baseline.Detail = false, "on the base commit, "+reason.Message
		}
	}
	return baseline
}
