package views

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// CodeQuality writes GitLab's Code Quality report of what blocks a run. What is on no line of the repository is put in the log of that name.
func CodeQuality(w io.Writer, verdict triage.Verdict, logName string) error {
	issues := []qualityIssue{}
	// GitLab shows one issue of each fingerprint, and calls it new if the target branch lacks that. So it holds no line number.
	counts := map[string]int{}
	add := func(check, identity, severity string, note Annotation) {
		counts[identity]++
		issue := qualityIssue{
			Description: strings.Join(strings.Fields(note.Title+". "+note.Message), " "), CheckName: "racedesk/" + check, Severity: severity,
			Fingerprint: fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, identity, counts[identity]))),
		}
		issue.Location.Path, issue.Location.Lines.Begin = cmp.Or(note.Path, logName), max(note.Line, 1)
		issues = append(issues, issue)
	}
	for _, finding := range (Report{Runs: []ReportedRun{{Run: verdict.Record.Run(), Verdict: verdict}}}).blocking() {
		notes := finding.annotations()
		if len(notes) == 0 {
			notes = []Annotation{{Line: finding.Conflict.Lines.Start, Title: annotationTitle(triage.Title(finding.Conflict))}}
		}
		byPlace := func(a, b Annotation) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line) }
		slices.SortStableFunc(notes, byPlace)
		for _, note := range slices.CompactFunc(notes, func(a, b Annotation) bool { return byPlace(a, b) == 0 }) {
			add(string(finding.Conflict.Kind), finding.Fingerprint+" ", "critical", note)
		}
	}
	for _, note := range gapAnnotations(verdict.Record) {
		add(string(triage.CodeChangeNotReached), note.Path+" ", "major", note)
	}
	// An empty report would say that the target branch's races are fixed.
	if len(issues) == 0 && verdict.Result != triage.Passed {
		for _, reason := range verdict.Reasons[:min(len(verdict.Reasons), maxAnnotations)] {
			add(string(reason.Code), string(reason.Code)+" ", "major", Annotation{Title: "The run is " + string(verdict.Result), Message: mdLine(reason.Message)})
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(issues)
}
