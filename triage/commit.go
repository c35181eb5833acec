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
	// Missing are those of Reasons that belong to none of Runs.
	Missing []Reason `json:"-"`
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

// Pending reports whether nothing is wrong but jobs that may yet report.
func (v CommitVerdict) Pending() bool {
	return v.Waiting() && !slices.ContainsFunc(v.Runs, func(run CommitRun) bool { return run.Result != Passed })
}

// CommitEvidence is all that a commit's verdict rests on.
type CommitEvidence struct {
	Commit   string
	Runs     []Run
	Required []string
	// Unmapped holds the runs that are known to have made no change map.
	Unmapped map[ID]bool
	// Awaited names the CI runs whose evidence has yet to be fetched.
	Awaited []string
	// Unread says why runs that took place are not among Runs. No rerun makes up for them.
	Unread []Reason
	// Removed is true if clean runs of the commit were removed as old.
	Removed bool
}

// DecideCommit gives the verdict of a commit from all of its runs.
func DecideCommit(evidence CommitEvidence) CommitVerdict {
	verdict := CommitVerdict{
		Commit: evidence.Commit, Result: Passed, Reasons: []Reason{}, Required: append([]string{}, evidence.Required...), Runs: []CommitRun{},
	}
	var reported []string
	for _, run := range evidence.Runs {
		if slices.ContainsFunc(evidence.Runs, func(other Run) bool { return evidence.replaces(other, run) }) {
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
	verdict.Missing = slices.Concat(evidence.Unread, evidence.missingJobs(reported))
	verdict.Result, verdict.Reasons = Worse(verdict.Result, ResultOf(verdict.Missing)), append(verdict.Reasons, verdict.Missing...)
	return verdict
}

func (e CommitEvidence) missingJobs(reported []string) []Reason {
	missing := MissingJobs(e.Required, reported)
	if len(e.Runs)+len(missing)+len(e.Awaited) == 0 {
		missing = []Reason{{
			Code: CodeJobMissing, Message: "no job has a run for this commit",
			Remedy: "Run the race jobs, and upload their evidence with this commit.",
		}}
	}
	if e.Removed {
		for i := range missing {
			missing[i].Message += "; the commit's earlier runs were clean, and have been removed as old"
		}
	}
	for _, name := range e.Awaited {
		missing = append(missing, Reason{
			Code: CodeJobMissing, Message: "the evidence of workflow run " + name + " could not be fetched yet",
			Remedy: "The server fetches it when the workflow has ended. If that fails it tries again, and its page of deliveries says why.",
		})
	}
	return missing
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

// replaces reports whether other is a later try of r's job. A finding is never replaced,
// and no run of the project's own by an outsider's.
func (e CommitEvidence) replaces(other, r Run) bool {
	switch {
	case hasCode(r.Reasons, CodeFinding), !r.SameJob(other), other.Trust.Untrusted() && !r.Trust.Untrusted():
		return false
	case r.RunID == other.RunID:
		// Runs of one attempt are the legs of a matrix, and all count.
		return max(other.Attempt, 1) > max(r.Attempt, 1) && e.repeatsLeg(other, r)
	case !r.sameCommand(other):
		// Two workflows may each have a job of one name.
		return false
	case r.PR != other.PR, hasCode(r.Reasons, CodeChangeNotReached) && e.Unmapped[other.ID]:
		// A push and each pull request of one commit test other merges, and are held to other bases.
		return false
	default:
		// With no name, nothing says that the two are one job.
		return r.Job != "" && other.firstOfItsJob(e.Runs) > r.firstOfItsJob(e.Runs)
	}
}

// repeatsLeg reports whether later's attempt ran r again. Where the legs of a matrix share a name,
// only their commands and their number can show that.
func (e CommitEvidence) repeatsLeg(later, r Run) bool {
	var legs, laterLegs, unpassed, repeats int
	for _, run := range e.Runs {
		if run.RunID != r.RunID || !r.SameJob(run) {
			continue
		}
		switch max(run.Attempt, 1) {
		case max(r.Attempt, 1):
			if legs++; r.sameCommand(run) && run.Result != Passed {
				unpassed++
			}
		case later.Attempt:
			if laterLegs++; r.sameCommand(run) {
				repeats++
			}
		}
	}
	return laterLegs >= legs || repeats >= max(unpassed, 1)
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
