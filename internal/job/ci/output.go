package ci

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// StopCommands keeps the Actions runner from obeying what is written to out, until resume is called.
// The token is fresh, and the job never sees it.
func (j Job) StopCommands(out io.Writer) (resume func()) {
	if !j.Actions {
		return func() {}
	}
	token := rand.Text()
	_, _ = fmt.Fprintf(out, "::stop-commands::%s\n", token)
	return func() { _, _ = fmt.Fprintf(out, "\n::%s::\n", token) }
}

// Report gives the report of one run, with links into this job's repository.
func (j Job) Report(run views.ReportedRun) views.Report {
	return views.Report{
		Verdict: triage.DecideCommit(triage.CommitEvidence{Commit: run.Run.Commit, Runs: []triage.Run{run.Run}}),
		Runs:    []views.ReportedRun{run}, RepositoryURL: j.RepositoryURL, URL: run.URL,
	}
}

// stepAnnotations is how many errors, and how many warnings, GitHub shows of one step.
const stepAnnotations = 10

// SplitAnnotations returns those that a step can show, and the rest.
func SplitAnnotations(all []views.Annotation) (shown, rest []views.Annotation) {
	counts := map[string]int{}
	for _, annotation := range all {
		if counts[annotation.Level]++; counts[annotation.Level] <= stepAnnotations {
			shown = append(shown, annotation)
		} else {
			rest = append(rest, annotation)
		}
	}
	return shown, rest
}

// Publish writes the report to out as annotations, and to the step summary if there is one.
func Publish(out io.Writer, summaryPath string, report views.Report) error {
	check := views.Check(report)
	shown, _ := SplitAnnotations(append(check.Annotations, views.ReasonAnnotations(report)...))
	for _, annotation := range shown {
		Annotate(out, annotation)
	}
	if summaryPath == "" {
		return nil
	}
	return appendSummary(summaryPath, "\n"+check.Summary)
}

var (
	dataEscapes     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate writes one workflow command. It drops errors, since no verdict depends on the log being read.
func Annotate(out io.Writer, annotation views.Annotation) {
	command, properties := "error", "title="+propertyEscapes.Replace(printable.Text(annotation.Title))
	if annotation.Level != "failure" {
		command = annotation.Level
	}
	if annotation.Path != "" {
		properties = fmt.Sprintf("file=%s,line=%d,%s", propertyEscapes.Replace(printable.Text(annotation.Path)), annotation.Line, properties)
	}
	_, _ = fmt.Fprintf(out, "::%s %s::%s\n", command, properties, dataEscapes.Replace(printable.Text(annotation.Message)))
}

// maxSummary is the size above which GitHub drops a step's whole summary.
const maxSummary = 1 << 20

// PublishProof adds a proof to the step summary, if there is one.
func PublishProof(summaryPath string, proof triage.Proof) error {
	if summaryPath == "" {
		return nil
	}
	return appendSummary(summaryPath, "\n"+views.ProofPacket(proof))
}

func appendSummary(path, text string) error {
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(text)) > maxSummary {
		return errors.New("it would pass GitHub's limit of 1 MiB, so give racedesk a step of its own")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
