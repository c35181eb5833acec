package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// CheckOutput is what a check run shows.
type CheckOutput struct {
	// Title is plain text of racedesk's own, short enough for a commit status too.
	Title string
	// Summary is the comment's Markdown.
	Summary     string
	Annotations []Annotation
}

// Annotation is a note in plain text on one line of the head commit.
type Annotation struct {
	Path string
	Line int
	// Level is "failure" or "warning".
	Level          string
	Title, Message string
}

const (
	// maxAnnotations takes four requests to send. The summary counts all conflicts.
	maxAnnotations = 200
	// annotationTitleBytes is below GitHub's 255 characters.
	annotationTitleBytes = 250
)

// Check gives the check run of a commit, with an annotation on each access line of each conflict that blocks.
func Check(report Report) CheckOutput {
	report = report.inOrder()
	findings := report.blocking()
	output := CheckOutput{Title: checkTitle(report, findings), Summary: Comment(report)}
	for _, finding := range findings {
		more := finding.annotations()
		if len(output.Annotations)+len(more) > maxAnnotations {
			return output
		}
		output.Annotations = append(output.Annotations, more...)
	}
	for _, run := range report.Runs {
		for _, gap := range gapAnnotations(run.Verdict.Record) {
			if len(output.Annotations) < maxAnnotations && !slices.Contains(output.Annotations, gap) {
				output.Annotations = append(output.Annotations, gap)
			}
		}
	}
	return output
}

// ReasonAnnotations gives those of the runs' reasons that no annotation on a line stands for.
func ReasonAnnotations(report Report) (annotations []Annotation) {
	located := slices.ContainsFunc(report.blocking(), func(f reportedFinding) bool { return len(f.annotations()) > 0 })
	for _, run := range report.Runs {
		hasGaps := len(gapAnnotations(run.Verdict.Record)) > 0
		for _, reason := range run.Run.Reasons {
			if reason.Code == triage.CodeFinding && located || reason.Remedy == triage.GapRemedy && hasGaps {
				continue
			}
			annotations = append(annotations, Annotation{
				Level: "failure", Title: "racedesk: " + string(reason.Code), Message: strings.TrimSpace(reason.Message + "\n" + reason.Remedy),
			})
		}
	}
	return annotations
}

func checkTitle(report Report, findings []reportedFinding) string {
	result := capitalised(string(report.Verdict.Result))
	if len(findings) > 0 && report.Verdict.Result == triage.Failed {
		return result + " with " + conflictCounts(findings)
	}
	return result + ": " + report.statement()
}

func (f reportedFinding) annotations() []Annotation {
	var annotations []Annotation
	run, sites := f.runs[0], f.sites()
	sites = sites[:min(len(sites), maxSites)]
	sides := mdEach(sites, func(site triage.Site) string {
		return mdLine(strings.TrimSuffix(accessHeading(f.Conflict, site.Access)+" at "+run.Verdict.Checkout.Place(site.Frame), " at "))
	})
	for i, site := range sites {
		if site.Path == "" || site.Frame.Line <= 0 {
			continue
		}
		var lines []string
		for _, sentence := range f.Account().Sentences() {
			lines = append(lines, mdLine(string(sentence)))
		}
		lines = append(lines, sides[i]+".")
		for _, other := range slices.Delete(slices.Clone(sides), i, i+1) {
			lines = append(lines, "Conflicts with: "+other+".")
		}
		if f.Baseline != triage.UnknownNovelty {
			lines = append(lines, capitalised(packetNovelty[f.Baseline])+".")
		}
		line := site.Frame.Line
		if known, _ := run.accessLine(site); known.HeadLine > 0 {
			line = known.HeadLine
		} else if run.tested() != run.Run.Commit {
			lines = append(lines, fmt.Sprintf("Line numbers are those of the test merge %s.", mdLine(abbreviatedCommit(run.tested()))))
		}
		annotations = append(annotations, Annotation{
			Path: site.Path, Line: line, Level: "failure", Title: annotationTitle(triage.NamedTitle(f.Conflict)), Message: strings.Join(lines, "\n"),
		})
	}
	return annotations
}

func annotationTitle(text string) string {
	return printable.Truncate(mdLine(capitalised(text)), annotationTitleBytes)
}

func gapAnnotations(record *triage.Record) (annotations []Annotation) {
	if record == nil || record.Change == nil {
		return nil
	}
	for _, gap := range record.Change.Gaps {
		if gap.Waiver == "" && gap.Line > 0 {
			annotations = append(annotations, Annotation{
				Path: gap.Path, Line: gap.Line, Level: "warning", Title: "Changed concurrent code never ran",
				Message: mdLine("No test reached this code, which has " + gap.Touches + ". " + triage.GapRemedy),
			})
		}
	}
	return annotations
}
