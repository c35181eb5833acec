// Package changemap works out which changed lines a workload reached, and which of those that it
// missed touch concurrency.
package changemap

import (
	"context"
	"fmt"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// Input is a change, and what is known of the code that ran.
type Input struct {
	Change *diff.Change
	// Detectors are those of the job. Code that none of them watches is left out.
	Detectors []parsers.Detector
	// GoSpans says what ran of one of the files that GoFiles names.
	GoSpans func(path string, text []byte) []Span
	// LCOV are paths of coverage files. A relative one starts at Dir, the command's folder.
	LCOV   []string
	Dir    string
	Policy Policy
	Job    string
}

// Policy is what the project's policy says about a change map.
type Policy interface {
	// LeavesToOthers reports whether another job answers for reaching the path.
	LeavesToOthers(job, path string) bool
	// Waive marks the gaps that are accepted.
	Waive(gaps []triage.Gap)
}

// NoBase is the map of a run whose base commit could not be had.
func NoBase(rev string, cause error) *triage.ChangeMap {
	// This depth is what --unshallow means, which a whole clone would refuse. A clone of one branch needs the refspec.
	return &triage.ChangeMap{Missing: fmt.Sprintf("the change against %s is unknown: %v. Fetch the base and the history that leads to it with "+
		"`git fetch --depth=2147483647 origin '+refs/heads/*:refs/remotes/origin/*'`, or `fetch-depth: 0` in actions/checkout, "+
		"and name a branch as origin/BRANCH", rev, cause)}
}

// Build maps the change, and applies the policy's waivers.
func Build(ctx context.Context, in Input) *triage.ChangeMap {
	traced, err := readLCOV(in)
	if err != nil {
		return &triage.ChangeMap{Missing: err.Error()}
	}
	result := &triage.ChangeMap{}
	types := newTypeChecker(in.Change)
	for _, file := range in.Change.Files {
		m := mapper{path: file.Path}
		switch language := syntax.LanguageOf(file.Path); {
		case !language.SeenBy(in.Detectors) || in.Policy.LeavesToOthers(in.Job, file.Path):
			continue
		case language == syntax.Go:
			if !isCoverable(file) {
				continue
			}
			m.code = file.Code()
			m.coverage = newGoCoverage(m.code.New, in.GoSpans(file.Path, file.Text))
			m.analyse = func(old bool) touches { return types.touches(ctx, file, old) }
		default:
			m.code = file.Code()
			lines := lineCoverage{m.code.New, traced[file.Path]}
			m.coverage = lines
			// Teams strip tests from their LCOV files, so a test's absence says nothing.
			m.ignores = func(f syntax.Function) bool {
				return !lines.measures(f.Span) && (f.Test || syntax.IsTestPath(file.Path))
			}
			m.analyse = func(old bool) touches { return nativeTouches(in.Change.Root, file, old) }
			if len(in.LCOV) == 0 && len(m.functions()) > 0 {
				return &triage.ChangeMap{Missing: fmt.Sprintf("%s changed, and no LCOV file says which of its lines ran. %s", file.Path, lcovRemedy)}
			}
		}
		if m.addTo(result); ctx.Err() != nil {
			return &triage.ChangeMap{Missing: "the job was cancelled"}
		}
	}
	in.Policy.Waive(result.Gaps)
	return result
}
