package serverless

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// RaceAnnotation gives the annotation by which a job that could not add its check tells a rerun of its race.
// An annotation takes no token, so a fork's job can leave one too.
func (s JobResult) RaceAnnotation() (note views.Annotation, raced bool) {
	// A hash comes back from GitHub as it was written, which a job's name may not.
	job := sha256.Sum256([]byte(s.Run.Job))
	note = views.Annotation{
		Level: "failure", Title: fmt.Sprintf("racedesk found a race (job %x)", job[:6]),
		Message: "It also fails every later attempt of this job on this commit.",
	}
	return note, slices.ContainsFunc(s.Run.Reasons, func(reason triage.Reason) bool { return reason.Code == triage.CodeFinding })
}

// unpostedRaces looks for the RaceAnnotation of an earlier attempt.
func (p Poster) unpostedRaces(ctx context.Context, own JobResult, listed github.CommitChecks) ([]triage.Reason, error) {
	note, raced := own.RaceAnnotation()
	if own.Run.Attempt < 2 || raced {
		return nil, nil
	}
	found, err := p.Repo.JobAnnotated(ctx, listed, note.Title)
	if !found {
		return nil, err
	}
	return []triage.Reason{{
		Code: triage.CodeFinding, Message: own.Run.Job + ": an earlier attempt reported a race",
		Remedy: "That attempt's step summary shows it. Fix or suppress it in a new commit.",
	}}, nil
}

// decideAlone gives the verdict of a job that could not ask GitHub for its other runs.
func decideAlone(own JobResult, cause error) triage.CommitVerdict {
	evidence := triage.CommitEvidence{Commit: own.Run.Commit, Runs: []triage.Run{own.Run}}
	if own.Run.Attempt > 1 {
		evidence.Unread = []triage.Reason{{
			Code: triage.CodeArtifactMissing, Message: "the earlier attempts, which may have reported a race, could not be read: " + cause.Error(),
			Remedy: "Run the job again when GitHub answers. If it denies access, give the job the permission `checks: write`.",
		}}
	}
	return triage.DecideCommit(evidence)
}
