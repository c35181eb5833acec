// Package sarif writes findings as SARIF 2.1.0, within the limits of GitHub's code scanning.
package sarif

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/racedesk/racedesk/internal/text/version"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

const (
	// MaxResults is how many results of a run GitHub keeps.
	MaxResults = 5000
	// maxPacked is the most that GitHub takes, after gzip.
	maxPacked = 10_000_000
	// maxProblems bounds the notifications.
	maxProblems = 100
)

// Log is what goes into a SARIF file.
type Log struct {
	Findings []Finding
	// Omitted counts the findings that were not kept.
	Omitted int
	// Problems say why the findings may not be all that there are.
	Problems []string
	// Job keeps the alerts of one job from closing another's.
	Job string
}

// Finding is a finding, with what is needed to place it.
type Finding struct {
	triage.Finding
	Checkout triage.Checkout
	// LogName stands in as the place of a conflict that has no source line.
	LogName string
}

// OfVerdict gives the Log of a run whose log has that name.
func OfVerdict(verdict triage.Verdict, logName string) Log {
	log := Log{Job: verdict.Record.Job}
	for _, finding := range verdict.Findings {
		log.Findings = append(log.Findings, Finding{finding, verdict.Checkout, logName})
	}
	for _, reason := range verdict.Reasons {
		if reason.Code != triage.CodeFinding && reason.Code != triage.CodeTestFailed {
			log.Problems = append(log.Problems, string(reason.Code)+": "+reason.Message)
		}
	}
	return log
}

// Write writes the document. If it must leave findings out, suppressed ones go first, and it says so.
func Write(w io.Writer, log Log) error { return write(w, log, maxPacked) }

func write(w io.Writer, log Log, limit int) error {
	rank := map[bool]int{true: 1}
	log.Findings = slices.SortedStableFunc(slices.Values(log.Findings), func(a, b Finding) int { return rank[a.Excused()] - rank[b.Excused()] })
	for kept := min(len(log.Findings), MaxResults); ; kept /= 2 {
		text, err := json.MarshalIndent(log.document(kept), "", "  ")
		if err != nil {
			return err
		}
		if kept == 0 || len(text) <= limit || packedSize(text) <= limit {
			// GitHub's runner obeys "##[" anywhere in a line. In JSON it can only be inside a string.
			_, err := w.Write(append(bytes.ReplaceAll(text, []byte("##["), []byte(`#\u0023[`)), '\n'))
			return err
		}
	}
}

func packedSize(text []byte) int {
	var packed bytes.Buffer
	// Whoever uploads the file may pack it no better than this.
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = packer.Write(text)
	_ = packer.Close()
	return packed.Len()
}

func (l Log) document(kept int) *sarif.Report {
	driver := sarif.NewToolComponent().WithName("racedesk").WithVersion(version.Number)
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver))
	if l.Job != "" {
		run.WithAutomationDetails(sarif.NewRunAutomationDetails().WithID("racedesk/" + l.Job + "/"))
	}
	described := map[parsers.Kind]bool{}
	for _, finding := range l.Findings[:kept] {
		run.Results = append(run.Results, finding.result())
		if kind := finding.Conflict.Kind; !described[kind] {
			described[kind] = true
			driver.AddRule(rule(kind))
		}
	}
	// Code scanning refuses an unsuccessful run. That would lose its results, but is right for one with
	// none, which would otherwise close every alert.
	call := sarif.NewInvocation().WithExecutionSuccessful(len(l.Problems) == 0 || kept > 0)
	notify := func(level, text string) {
		call.AddToolExecutionNotification(sarif.NewNotification().WithLevel(level).WithMessage(plain(text)))
	}
	for _, problem := range l.Problems[:min(len(l.Problems), maxProblems)] {
		notify("error", problem)
	}
	if left := len(l.Findings) - kept + l.Omitted; left > 0 {
		notify("warning", fmt.Sprintf("%d more findings are left out, to keep within GitHub's limits.", left))
	}
	report := sarif.NewReport()
	report.Schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	report.Runs = append(report.Runs, run.AddInvocation(call))
	return report
}

func rule(kind parsers.Kind) *sarif.ReportingDescriptor {
	name := triage.KindName(kind)
	return sarif.NewReportingDescriptor().WithID(string(kind)).
		WithShortDescription(sarif.NewMultiformatMessageString().WithText(strings.ToUpper(name[:1]) + name[1:])).
		WithFullDescription(sarif.NewMultiformatMessageString().WithText("A detector reported this while the tests ran: " + name + ".")).
		WithHelp(sarif.NewMultiformatMessageString().WithText("Fix it, or suppress it with an owner, a reason, a removal condition and an expiry."))
}
