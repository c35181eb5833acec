package triage

// LocalRunPrefix starts the run_id that racedesk makes up outside CI.
const LocalRunPrefix = "local-"

// Run describes a run that no server has stored, by its record's word.
func (r *Record) Run() Run {
	return Run{
		Project: r.Project, Detector: r.Detector, Command: r.Command,
		Result: r.Result, Reasons: r.Reasons, RaceCount: r.RaceCount, FirstConflict: r.FirstConflict,
		Origin: Origin{
			Commit: r.Commit, TestedCommit: r.TestedCommit, Branch: r.Branch, PR: r.PR, RunID: r.RunID, Attempt: r.Attempt, Job: r.Job, Trust: r.Trust,
		},
	}
}
