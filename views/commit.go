package views

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// CommitURL is the address of a commit's page.
func CommitURL(project, commit string) string {
	return "/commits/" + url.PathEscape(commit) + projectQuery(project)
}

// PullURL is the address of a pull request's page.
func PullURL(project string, number int) string {
	return "/pulls/" + strconv.Itoa(number) + projectQuery(project)
}

// CommitDetail is a commit with all its jobs. For a pull request it is the head.
type CommitDetail struct {
	Verdict triage.CommitVerdict
	// Runs are all runs of the commit, newest first, with those that a later attempt replaced.
	Runs []triage.Run
	// Removed is true if retention has removed runs of the commit.
	Removed bool
	Proofs  []triage.StoredProof
	// Evidence holds the runs whose logs were read for this page.
	Evidence map[triage.ID]RunDetail
	// Pull is the number of the pull request whose page this is, and Earlier are its other commits.
	Pull    int
	Earlier []triage.CommitVerdict
}

// commitJob is a job of a commit. A required one that has not reported has no run.
type commitJob struct {
	name     string
	required bool
	run      *triage.Run
}

func (d CommitDetail) title() string {
	if d.Pull > 0 {
		return "Pull request #" + strconv.Itoa(d.Pull)
	}
	return "Commit " + abbreviatedCommit(d.Verdict.Commit)
}

func (d CommitDetail) counts(run triage.Run) bool {
	return slices.ContainsFunc(d.Verdict.Runs, func(counted triage.CommitRun) bool { return counted.ID == run.ID })
}

// jobs puts what blocks the commit first.
func (d CommitDetail) jobs() []commitJob {
	var jobs []commitJob
	for _, run := range slices.Backward(d.Runs) {
		if d.counts(run) {
			jobs = append(jobs, commitJob{run.Job, slices.Contains(d.Verdict.Required, run.Job), &run})
		}
	}
	for _, name := range d.Verdict.Required {
		if !slices.ContainsFunc(jobs, func(job commitJob) bool { return job.name == name }) {
			jobs = append(jobs, commitJob{name: name, required: true})
		}
	}
	slices.SortStableFunc(jobs, func(a, b commitJob) int {
		return slices.Index(RunFilters, a.result()) - slices.Index(RunFilters, b.result())
	})
	return jobs
}

// RunsByUrgency returns the first few of the runs that count, in the order of the page.
func (d CommitDetail) RunsByUrgency(most int) []triage.Run {
	var runs []triage.Run
	for _, job := range d.jobs() {
		if job.run != nil && len(runs) < most {
			runs = append(runs, *job.run)
		}
	}
	return runs
}

func (d CommitDetail) replaced() []triage.Run {
	return slices.DeleteFunc(slices.Clone(d.Runs), d.counts)
}

func (d CommitDetail) statement() string {
	if d.Removed {
		return d.jobCounts() + " Its earlier runs were clean, and have been removed as old."
	}
	return d.jobCounts()
}

// jobCounts counts a job that has several runs once, under the worst of them.
func (d CommitDetail) jobCounts() string {
	counts, seen := map[string]int{}, map[string]bool{}
	for _, job := range d.jobs() {
		if !seen[job.name] {
			counts[job.label()]++
		}
		seen[job.name] = true
	}
	var parts []string
	for _, label := range []string{string(triage.Failed), string(triage.Incomplete), missingJob, string(triage.Passed)} {
		if counts[label] > 0 {
			parts = append(parts, counted(counts[label], "job")+" "+label)
		}
	}
	switch {
	case len(parts) == 0:
		return "No job has a run for this commit."
	case d.Verdict.Result == triage.Passed:
		return parts[0] + ". That covers only the workloads recorded below."
	}
	return strings.Join(parts, ", ") + "."
}

const missingJob = "missing"

func (j commitJob) result() triage.Result {
	if j.run == nil {
		return triage.Incomplete
	}
	return j.run.Result
}

func (j commitJob) label() string {
	if j.run == nil {
		return missingJob
	}
	return string(j.run.Result)
}

func (j commitJob) title() string {
	if j.name == "" {
		return "Unnamed job"
	}
	return visible(j.name)
}

// findingsOfJob is how many of a job's findings a commit's page lists. The run's page has them all.
const findingsOfJob = 20

// BlockingFirst puts the findings that no rule excuses first.
func BlockingFirst(findings []triage.Finding) []triage.Finding {
	return urgentFirst(findings, func(finding triage.Finding) bool { return !finding.Excused() })
}

// otherReasons leaves out the findings, which have cards of their own.
func otherReasons(detail RunDetail) []triage.Reason {
	return slices.DeleteFunc(slices.Clone(detail.Run.Reasons), func(reason triage.Reason) bool {
		return reason.Code == triage.CodeFinding && len(detail.Verdict.Findings) > 0
	})
}

func packetText(verdict triage.Verdict) (string, error) {
	var text strings.Builder
	err := Packet(&text, verdict)
	return visible(text.String()), err
}
