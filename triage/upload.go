package triage

import "fmt"

// Receipt is what a server knows of a run besides its evidence.
type Receipt struct {
	// Origin is what the run was uploaded for.
	Origin Origin
	// Answered is the stored run, where its verdict is only shown again. What was answered stands,
	// even if a later racedesk would read the logs otherwise.
	Answered *Run
}

// DecideUpload is Decide for a run that a server took in. A LogProblem with no record stands for
// a run whose evidence is known to have existed, and is lost.
func DecideUpload(evidence Evidence, receipt Receipt) Verdict {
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
	verdict.Result = ResultOf(verdict.Reasons)
	return verdict
}

// NewCommitRemedy is the way forward when an earlier run of a commit cannot be read.
const NewCommitRemedy = "A clean rerun cannot show that the earlier run had no race. Look for one in its job's log, " +
	"and then push a new commit: git commit --allow-empty -m 'Run the race jobs again' && git push"
