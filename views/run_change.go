package views

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/triage"
)

// rowsUnfolded is how many files, gaps or exclusions a run's page shows before it folds the rest away.
const rowsUnfolded = 15

// changeSummary says in a sentence how much of the change ran.
func changeSummary(record *triage.Record) string {
	switch {
	case record == nil || record.Change == nil:
		return "The change was not checked: this run does not say which changed lines ran."
	case record.Change.Missing != "":
		return "The change was not checked: which changed lines ran is unknown."
	case len(record.Change.Files)+len(record.Change.Gaps) == 0:
		return "No changed line carries code."
	}
	var ran, notRan, waived int
	for _, file := range record.Change.Files {
		ran, notRan = ran+len(file.Ran), notRan+len(file.NotRan)
	}
	for _, gap := range record.Change.Gaps {
		if gap.Waiver != "" {
			waived++
		}
	}
	summary := linesRan(ran, notRan) + "."
	if gaps := len(record.Change.Gaps); gaps > 0 {
		summary += " Code that touches concurrency never ran at " + counted(gaps, "place") + ", " + grouped(waived) + " waived."
	}
	return summary
}

func linesRan(ran, notRan int) string {
	return grouped(ran) + " of " + counted(ran+notRan, "changed line") + " ran"
}

// changeTone warns of what a verdict alone would hide. A run that is of no pull request may have no change to check.
func changeTone(detail RunDetail) tone {
	record := detail.Verdict.Record
	switch {
	case record == nil || record.Change == nil:
		if detail.Run.PR > 0 {
			return warn
		}
	case record.Change.Missing != "", len(record.Change.Gaps) > 0, slices.ContainsFunc(record.Change.Files, leftOut):
		return warn
	}
	return plain
}

func leftOut(file triage.ChangedFile) bool { return len(file.NotRan) > 0 }

// addition is an excuse that a change brings for itself.
type addition struct{ what, subject, reason string }

// additions lists what a reviewer must approve, because nobody else has.
func additions(record *triage.Record) (added []addition) {
	if record == nil {
		return nil
	}
	for _, rule := range record.AddedRules {
		added = append(added, addition{what: "The suppression", subject: rule})
	}
	for _, exclusion := range record.Exclusions {
		if exclusion.ReasonAdded {
			added = append(added, addition{"A reason for excluding", exclusion.Name, exclusion.Reason})
		}
	}
	for _, gap := range cmp.Or(record.Change, &triage.ChangeMap{}).Gaps {
		if gap.WaiverAdded {
			added = append(added, addition{"A waiver for", placeAt(gap.Path, gap.Line), gap.Waiver})
		}
	}
	return added
}

func placeAt(path string, line int) string {
	if line > 0 {
		return path + ":" + strconv.Itoa(line)
	}
	return path
}

// urgentFirst keeps the order within each half.
func urgentFirst[T any](items []T, urgent func(T) bool) []T {
	rest := slices.DeleteFunc(slices.Clone(items), urgent)
	return append(slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !urgent(item) }), rest...)
}

func unwaived(gap triage.Gap) bool { return gap.Waiver == "" }
