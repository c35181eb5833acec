package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// A comment is built from whole parts and never cut, so no fence or character is left open.
const (
	// commentBytes leaves room for hidden markers below the 60,000 bytes that are safe on GitHub.
	commentBytes = 59_000
	// jobsBytes bounds the list of jobs, and sectionBytes each list below the conflicts, which get the rest.
	jobsBytes    = 14_000
	sectionBytes = 3_500
)

var resultMarks = map[triage.Result]string{triage.Passed: "✅", triage.Failed: "❌", triage.Incomplete: "⚠️"}

// Comment gives the pull request's comment, in Markdown of at most 59,000 bytes.
func Comment(report Report) string {
	report = report.inOrder()
	var head, tail markdown
	head.paragraph("## %s racedesk: %s", resultMarks[report.Verdict.Result], report.Verdict.Result)
	head.paragraph("%s. %s", capitalised(report.statement()), report.commits())
	head.listWithin(jobsBytes, report.jobs(), report.restAdvice())

	for _, section := range []struct {
		heading string
		items   []string
	}{
		{"Proofs of a fix", report.proofs()},
		{"Other reports", report.each(reportsElsewhere)},
		{"Failed tests", report.each(failedTests)},
		{"Missing evidence", append(report.missingJobs(), report.each(missingEvidence)...)},
		{"Changed lines that never ran", report.each(report.linesNotRun)},
		{"Changed lines not seen with a second thread, which proves little", report.each(linesWithNoSecondThread)},
		{"Suppressions", report.each(func(run ReportedRun) []string { return packetSuppressions(run.Verdict) })},
		{"What this change excuses by itself", report.each(ownExcuses)},
		{"Warnings", report.each(func(run ReportedRun) []string { return mdEach(run.Verdict.Warnings, mdText) })},
	} {
		if len(section.items) > 0 {
			tail.paragraph("### %s", section.heading)
			tail.listWithin(sectionBytes, section.items, report.restAdvice())
		}
	}
	return strings.TrimSuffix(head.String()+report.conflicts(commentBytes-head.Len()-tail.Len())+tail.String(), "\n")
}

// listWithin writes the items that fit in that many bytes, and counts the others.
func (m *markdown) listWithin(budget int, items []string, advice string) {
	left := 0
	for _, item := range items {
		if item = "- " + item + "\n"; len(item) > budget {
			left++
			continue
		}
		m.WriteString(item)
		budget -= len(item)
	}
	if left > 0 {
		fmt.Fprintf(&m.Builder, "- **%s more left out** for lack of room. %s\n", grouped(left), advice)
	}
	m.WriteString("\n")
}

func (r Report) restAdvice() string {
	return "See " + mdLink("the full evidence", r.URL) + "."
}

func (r Report) statement() string {
	if r.Verdict.Waiting() {
		return "a required job has not reported, so this commit cannot pass yet"
	}
	whole := triage.Verdict{Result: r.Verdict.Result, Reasons: r.Verdict.Reasons}
	for _, run := range r.Runs {
		if len(run.Verdict.Findings)+len(run.Verdict.NativeHits) > 0 {
			whole.Findings, whole.NativeHits = run.Verdict.Findings, run.Verdict.NativeHits
		}
	}
	if len(r.Runs) > 0 && !slices.ContainsFunc(r.Runs, func(run ReportedRun) bool { return !run.Verdict.Record.WithoutDetector() }) {
		whole.Record = r.Runs[0].Verdict.Record
	}
	return whole.Statement()
}

func (r Report) commits() string {
	text := "Commit " + r.commitLink(r.Verdict.Commit)
	if i := slices.IndexFunc(r.Runs, func(run ReportedRun) bool { return run.tested() != run.Run.Commit }); i >= 0 {
		text += ", tested as the merge " + r.commitLink(r.Runs[i].tested())
	}
	return text + "."
}

// jobs gives each run with its scope, and below a job that no longer fails, the run in which it last did.
func (r Report) jobs() []string {
	var items []string
	shown := map[string]bool{}
	for _, run := range r.Runs {
		item := fmt.Sprintf("%s %s **%s**", resultMarks[run.Run.Result], mdLink(run.name(), run.URL), mdText(string(run.Run.Result)))
		if run.Run.Attempt > 1 {
			item += fmt.Sprintf(" in attempt %d", run.Run.Attempt)
		}
		if run.Verdict.Scope != "" {
			item += ". Scope: " + packetSentence(run.Verdict.Scope)
		}
		i := slices.IndexFunc(r.Earlier, func(earlier ReportedRun) bool { return earlier.Run.Job == run.Run.Job })
		if i >= 0 && !shown[run.Run.Job] && run.Run.Result != triage.Failed {
			item += "\n  - " + r.earlier(r.Earlier[i])
		}
		items, shown[run.Run.Job] = append(items, item), true
	}
	for _, earlier := range r.Earlier {
		if !shown[earlier.Run.Job] {
			items, shown[earlier.Run.Job] = append(items, r.earlier(earlier)+" It has no run for this commit."), true
		}
	}
	return items
}

func (r Report) earlier(run ReportedRun) string {
	const most = 3
	reasons := run.Run.Reasons
	text := fmt.Sprintf("Earlier, %s **%s** at %s", mdLink(run.name(), run.URL), mdText(string(run.Run.Result)), r.commitLink(run.Run.Commit))
	if triage.SameCommit(run.Run.Commit, r.Verdict.Commit) {
		text += fmt.Sprintf(" in attempt %d", max(1, run.Run.Attempt))
	}
	messages := mdEach(reasons[:min(len(reasons), most)], func(reason triage.Reason) string { return mdText(reason.Message) })
	if len(reasons) > most {
		messages = append(messages, "and more")
	}
	return text + ": " + cmp.Or(strings.Join(messages, "; "), "no reason was kept") + "."
}

// each gathers the items of all runs. One that several jobs share is given once, with their names.
func (r Report) each(itemsOf func(ReportedRun) []string) []string {
	var items []string
	runs := map[string][]ReportedRun{}
	for _, run := range r.Runs {
		for _, item := range itemsOf(run) {
			if runs[item] == nil {
				items = append(items, item)
			}
			runs[item] = append(runs[item], run)
		}
	}
	if len(r.Runs) == 1 {
		return items
	}
	return mdEach(items, func(item string) string { return item + " (" + jobNames(runs[item]) + ")" })
}

func jobNames(runs []ReportedRun) string {
	const most = 3
	names := slices.Compact(slices.Sorted(slices.Values(mdEach(runs, ReportedRun.name))))
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + counted(len(names)-most, "more job")
	}
	return strings.Join(names, ", ")
}

func reasonsWhere(reasons []triage.Reason, wanted func(triage.Code) bool) []string {
	return mdEach(reasons, func(reason triage.Reason) string {
		if !wanted(reason.Code) {
			return ""
		}
		return packetReason(reason)
	})
}

// reportsElsewhere covers a run that a server failed for a finding that its own log lacks.
func reportsElsewhere(run ReportedRun) []string {
	if slices.ContainsFunc(run.Verdict.Findings, func(f triage.Finding) bool { return !f.Excused() }) {
		return nil
	}
	return reasonsWhere(run.Run.Reasons, func(code triage.Code) bool { return code == triage.CodeFinding })
}

func failedTests(run ReportedRun) []string {
	return reasonsWhere(run.Run.Reasons, func(code triage.Code) bool { return code == triage.CodeTestFailed })
}

func missingEvidence(run ReportedRun) []string {
	reasons := withGapsCounted(run.Run.Reasons, run.Verdict.Record)
	return reasonsWhere(reasons, func(code triage.Code) bool { return code != triage.CodeTestFailed && code != triage.CodeFinding })
}

func (r Report) missingJobs() []string {
	return reasonsWhere(r.Verdict.Missing, func(triage.Code) bool { return true })
}

func ownExcuses(run ReportedRun) []string {
	if run.Verdict.Record == nil {
		return nil
	}
	return packetAdditions(run.Verdict.Record)
}

func (r Report) linesNotRun(run ReportedRun) []string {
	record := run.Verdict.Record
	if record == nil || record.Change == nil {
		return nil
	}
	return append(mdEach(record.Change.Gaps, packetGap), mdEach(record.Change.Files, func(file triage.ChangedFile) string {
		if len(file.NotRan) == 0 {
			return ""
		}
		return fmt.Sprintf("%s: %s (%d of %s).", r.lineLink(mdCode(file.Path), run, file.Path, slices.Min(file.NotRan)),
			mdLine(packetRanges(file.NotRan)), len(file.NotRan), counted(len(file.Ran)+len(file.NotRan), "changed line"))
	})...)
}
