package triage

import "slices"

// CommitVerdict is the verdict over all jobs and attempts of one commit.
type CommitVerdict struct {
	Commit  string   `json:"commit"`
	Result  Result   `json:"result"`
	Reasons []Reason `json:"reasons"`
	// Required names the jobs that the commit must have a run of.
	Required []string `json:"required_jobs"`
	// Runs are those that count: no later attempt has replaced them.
	Runs []CommitRun `json:"runs"`
}

// CommitRun is a run that counts towards a commit's verdict.
type CommitRun struct {
	ID      ID     `json:"id"`
	Job     string `json:"job,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Result  Result `json:"result"`
}

// Waiting reports whether the verdict is held up by jobs that may yet report.
func (v CommitVerdict) Waiting() bool {
	return v.Result == Incomplete && hasCode(v.Reasons, CodeJobMissing)
}

// DecideCommit gives the verdict of a commit from all of its runs.
func DecideCommit(commit string, runs []Run, required []string) CommitVerdict {
	verdict := CommitVerdict{
		Commit: commit, Result: Passed, Reasons: []Reason{}, Required: append([]string{}, required...), Runs: []CommitRun{},
	}
	var reported []string
	for _, run := range runs {
		if slices.ContainsFunc(runs, func(other Run) bool { return run.replacedBy(other, runs) }) {
			continue
		}
		reported = append(reported, run.Job)
		verdict.Runs = append(verdict.Runs, CommitRun{ID: run.ID, Job: run.Job, Attempt: run.Attempt, Result: run.Result})
		verdict.Result = Worse(verdict.Result, run.Result)
		for _, reason := range run.Reasons {
			reason.Message = run.label() + ": " + reason.Message
			verdict.Reasons = append(verdict.Reasons, reason)
		}
	}
	missing := MissingJobs(required, reported)
	if len(runs) == 0 && len(missing) == 0 {
		missing = []Reason{{
			Code: CodeJobMissing, Message: "no job has a run for this commit",
			Remedy: "Run the race jobs, and upload their evidence with this commit.",
		}}
	}
	if len(missing) > 0 {
		verdict.Result, verdict.Reasons = Worse(verdict.Result, Incomplete), append(verdict.Reasons, missing...)
	}
	return verdict
}

// Worse returns the result that is further from passing.
func Worse(a, b Result) Result {
	switch {
	case a == Failed || b == Failed:
		return Failed
	case a == Passed && b == Passed:
		return Passed
	default:
		return Incomplete
	}
}

// SameJob reports whether a later run is of r's job. Jobs with no name go by their command. What r
// lacks, as a bare log or a broken build does, cannot differ.
func (r Run) SameJob(later Run) bool {
	return r.Job == later.Job && (r.Detector == "" || r.Detector == later.Detector) && (r.Job != "" || r.sameCommand(later))
}

func (r Run) sameCommand(later Run) bool {
	return len(r.Command) == 0 || slices.Equal(r.Command, later.Command)
}

// replacedBy reports whether other is a later try of the same job. A finding is never replaced,
// and no run of the project's own by an outsider's.
func (r Run) replacedBy(other Run, all []Run) bool {
	switch {
	case hasCode(r.Reasons, CodeFinding), !r.SameJob(other), other.Trust.Foreign() && !r.Trust.Foreign():
		return false
	case r.RunID == other.RunID:
		// Runs of one attempt are the legs of a matrix, and all count.
		return max(other.Attempt, 1) > max(r.Attempt, 1)
	case !r.sameCommand(other):
		// Two workflows may each have a job of one name.
		return false
	default:
		// With no name, nothing says that the two are one job.
		return r.Job != "" && other.firstOfItsJob(all) > r.firstOfItsJob(all)
	}
}

// firstOfItsJob orders CI runs by when the job first reported in them. Going by each upload's own
// arrival, a late one could make a ring of runs that replace each other, and leave none to count.
func (r Run) firstOfItsJob(all []Run) ID {
	first := r.ID
	for _, other := range all {
		if other.RunID == r.RunID && other.Job == r.Job {
			first = min(first, other.ID)
		}
	}
	return first
}

func (r Run) label() string {
	if r.Job == "" {
		return "run " + r.ID.String()
	}
	return r.Job + " (run " + r.ID.String() + ")"
}
