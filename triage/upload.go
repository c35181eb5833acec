package triage

import (
	"fmt"
	"slices"
)

// Receipt is what a server knows of a run besides its evidence.
type Receipt struct {
	// Origin is what the run was uploaded for.
	Origin Origin
	// Answered is the stored run, where its verdict is only shown again. What was answered stands,
	// even if a later racedesk would read the logs otherwise.
	Answered *Run
	// Previous is the stored run, where it is judged again after a change of its rules.
	Previous *Run
	// Unreadable says that the evidence of Previous cannot be read now.
	Unreadable bool
}

// DecideUpload is Decide for a run that a server took in. A LogProblem with no record stands for
// a run whose evidence is known to have existed, and is lost.
func DecideUpload(evidence Evidence, receipt Receipt) Verdict {
	if receipt.Unreadable {
		return decideUnreadable(*receipt.Previous)
	}
	verdict, record, origin := Decide(evidence), evidence.Record, receipt.Origin
	switch {
	case receipt.Answered != nil:
		verdict.Result, verdict.Reasons = receipt.Answered.Result, receipt.Answered.Reasons
		return verdict
	case evidence.LogProblem != "" && record == nil:
		verdict.Reasons = []Reason{{Code: CodeArtifactMissing, Message: evidence.LogProblem, Remedy: NewCommitRemedy}}
	case evidence.LogProblem != "" && len(evidence.Logs) > 0:
		verdict.Reasons = append(verdict.Reasons, Reason{
			Code: CodeArtifactMissing, Message: evidence.LogProblem, Remedy: "Upload the record together with the log that it names.",
		})
	case verdict.Result == Passed && IsCommitHash(record.Commit) &&
		!SameCommit(record.Commit, origin.Commit) && !SameCommit(record.Commit, origin.TestedCommit):
		verdict.Reasons = append(verdict.Reasons, Reason{
			Code:    CodeRecordMismatch,
			Message: fmt.Sprintf("the record is of commit %s, but was uploaded for %s", record.Commit, origin.Commit),
			Remedy:  "Leave the commit out of the upload, or run the job on that commit.",
		})
	}
	if receipt.Previous != nil {
		// A record that claimed to start in the future is not mended by that time coming.
		for _, reason := range receipt.Previous.Reasons {
			if reason.Code == CodeRecordMismatch && !slices.Contains(verdict.Reasons, reason) {
				verdict.Reasons = append(verdict.Reasons, reason)
			}
		}
	}
	verdict.Result = ResultOf(verdict.Reasons)
	return verdict
}

// decideUnreadable takes a pass back, since it may have rested on the rule that changed.
func decideUnreadable(run Run) Verdict {
	verdict := run.Brief()
	if run.Result == Passed {
		verdict.Result, verdict.Reasons = Incomplete, []Reason{{
			Code: CodeArtifactMissing, Message: "a suppression has changed, and the stored log cannot be read to judge the run again",
			Remedy: "The server keeps trying. If this stays, run the job again, and run 'racedesk check'.",
		}}
	}
	return verdict
}

// NewCommitRemedy is the way forward when an earlier run of a commit cannot be read.
const NewCommitRemedy = "A clean rerun cannot show that the earlier run had no race. Look for one in its job's log, " +
	"and then push a new commit: `git commit --allow-empty -m 'Run the race jobs again' && git push`."
