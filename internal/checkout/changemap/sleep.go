package changemap

import (
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
	"github.com/racedesk/racedesk/triage"
)

// SleepWarnings warns of each sleep that the change adds, outside tests, to a function on the
// stacks of a conflict. A conflict may be from this run or from the base.
func SleepWarnings(change *diff.Change, checkout triage.Checkout, conflicts []parsers.Conflict) []string {
	if change == nil || len(conflicts) == 0 {
		return nil
	}
	var warnings []string
	for _, file := range change.Files {
		if syntax.LanguageOf(file.Path) == 0 || syntax.IsTestPath(file.Path) {
			continue
		}
		code := file.Code()
		for _, sleep := range code.AddedSleeps() {
			function, ok := code.New.FunctionAt(sleep.First)
			if !ok || function.Test {
				continue
			}
			beside := func(frame parsers.Frame) bool {
				path, own := checkout.Own(frame)
				// Lines move between commits, so the function is known by its name.
				return own && (path == file.Path || path == file.OldPath) && names(frame, function)
			}
			if i := slices.IndexFunc(conflicts, func(c parsers.Conflict) bool { return hasFrame(c, beside) }); i >= 0 {
				warnings = append(warnings, fmt.Sprintf("%s:%d adds a sleep to %s, beside a known conflict (%s). "+
					"A sleep makes a race rarer and does not end it: order the two sides with a lock, a channel or a join.",
					file.Path, code.New.Tokens[sleep.First].Line, function.Name, triage.Title(conflicts[i])))
			}
		}
	}
	return warnings
}

func names(frame parsers.Frame, function syntax.Function) bool {
	symbol := syntax.Parse(syntax.C, []byte(frame.Function))
	return slices.ContainsFunc(symbol.Tokens, func(t syntax.Token) bool { return t.Text == function.BareName() || "~"+t.Text == function.BareName() })
}

func hasFrame(conflict parsers.Conflict, matches func(parsers.Frame) bool) bool {
	return slices.ContainsFunc(conflict.Accesses, func(access parsers.Access) bool {
		return slices.ContainsFunc(access.Stack, matches) || slices.ContainsFunc(access.Creation, matches)
	})
}
