package runner

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/racedesk/racedesk/internal/changemap"
	"github.com/racedesk/racedesk/internal/probe/gorace"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// mapChange records which changed lines ran, if --base or the policy asks for that.
func (r *run) mapChange(ctx context.Context, detectors []parsers.Detector) {
	if r.Base == "" && !r.policy.RequireChangeMap {
		return
	}
	if r.baseErr != nil {
		r.record.Change = changemap.NoBase(r.baseRev, r.baseErr)
		return
	}
	input := changemap.Input{
		Change: r.change, Detectors: detectors, LCOV: r.LCOV, Dir: r.Dir, Policy: r.policy, Job: r.Origin.Job,
	}
	if packages := changemap.GoPackages(r.change); len(packages) > 0 && slices.Contains(detectors, parsers.GoRace) {
		var err error
		if input.GoProfiles, err = r.coverGo(ctx, packages); err != nil {
			r.record.Change = &triage.ChangeMap{Missing: "the coverage pass gave no result (" + err.Error() +
				"); the command must build and run the tests each time that it is started"}
			return
		}
	}
	r.record.Change = changemap.Build(context.WithoutCancel(ctx), input)
}

func (r *run) coverGo(ctx context.Context, packages []string) ([]string, error) {
	if r.record.Ending != triage.Exited {
		return nil, errors.New("the first pass did not finish")
	}
	job, err := r.newJob(r.Command, nil)
	if err != nil {
		return nil, err
	}
	r.say("running the command again with coverage, to see which changed lines it reaches")
	return gorace.Cover(ctx, job, packages)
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
