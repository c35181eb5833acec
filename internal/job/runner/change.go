package runner

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/changemap"
	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func (r *run) mapsChange() bool { return r.Base != "" || r.policy.RequireChangeMap }

// mapChange records which changed lines ran, if --base or the policy asks for that.
func (r *run) mapChange(ctx context.Context, seen detection) {
	switch {
	case !r.mapsChange():
	case r.baseErr != nil:
		r.record.Change = changemap.NoBase(r.baseRev, r.baseErr)
	default:
		r.record.Change = changemap.Build(ctx, changemap.Input{
			Change: r.change, Detectors: seen.detectors, GoSpans: goSpans(seen.reached),
			LCOV: r.LCOV, Dir: r.Dir, Policy: r.policy, Job: r.Origin.Job,
		})
	}
}

// goPlan has the changed Go functions record what they run.
func goPlan(change *diff.Change) gobuild.Plan {
	plan := gobuild.Plan{Root: change.Root}
	for _, file := range changemap.GoFiles(change) {
		plan.Files = append(plan.Files, gobuild.File{Path: file.Path, Package: file.Package, Lines: file.Lines})
	}
	return plan
}

func goSpans(reached gobuild.Reached) func(string, []byte) []changemap.Span {
	return func(path string, text []byte) (spans []changemap.Span) {
		for _, span := range reached.Spans(path, text) {
			spans = append(spans, changemap.Span(span))
		}
		return spans
	}
}

// flagAddedRules marks the suppression rules that the change brings or alters, for the reviewer.
func (r *run) flagAddedRules(ctx context.Context) {
	if r.baseCommit == "" {
		return
	}
	if r.rulesPath != "" {
		before := r.rulesOnBase(ctx, r.shown(r.rulesPath))
		for _, rule := range r.rules {
			if !slices.ContainsFunc(before, func(old suppressions.Rule) bool { return sameRule(old, rule) }) {
				r.record.AddedRules = append(r.record.AddedRules, rule.Name())
			}
		}
	}
	onBase := map[string][]suppressions.Rule{}
	for i, native := range r.record.Exclusions {
		if native.Kind != triage.ExcludedBySuppression || native.Reason == "" || r.change.File(native.Path) == nil {
			continue
		}
		if _, read := onBase[native.Path]; !read {
			onBase[native.Path] = r.rulesOnBase(ctx, native.Path)
		}
		known := slices.ContainsFunc(onBase[native.Path], func(old suppressions.Rule) bool { return old.Pattern == native.Name })
		if !known || slices.Contains(r.record.AddedRules, native.Name) {
			r.record.Exclusions[i].ReasonAdded = true
		}
	}
}

// rulesOnBase gives none for a file that the base lacks or cannot read, which flags every rule.
func (r *run) rulesOnBase(ctx context.Context, path string) []suppressions.Rule {
	if filepath.IsAbs(path) {
		// A file outside the repository is no part of the change.
		return r.rules
	}
	text, _ := r.repo.Show(ctx, r.baseCommit, path)
	file, _ := suppressions.Read(text)
	return file.Rules
}

func sameRule(a, b suppressions.Rule) bool {
	a.Line, b.Line = 0, 0
	return reflect.DeepEqual(a, b)
}
