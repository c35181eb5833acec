package verdicts

import (
	"errors"
	"math"
	"slices"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// headReach is how many of a pull request's runs are searched for a force-push.
const headReach = 500

// PullCommits lists a pull request's head, and then its other commits that have had runs, newest first.
// GitHub's word on the head holds, unless a run has come since it was given.
func PullCommits(tx *store.Tx, project triage.Project, number int) ([]string, error) {
	listed, listErr := tx.PullCommits(project, number, store.Page{Limit: math.MaxInt})
	runs, runsErr := tx.PullRuns(project, number, headReach)
	known, open, err := tx.OpenPull(project, number)
	if err := errors.Join(listErr, runsErr, err); err != nil || len(listed.Items) == 0 {
		return nil, err
	}
	head := known.Head
	if !open || len(runs) > 0 && runs[0].ReceivedAt.After(known.HeadSeenAt) {
		head = triage.PullHead(listed.Items, runs)
	}
	others := slices.DeleteFunc(listed.Items, func(commit string) bool { return triage.SameCommit(commit, head) })
	return slices.Insert(others, 0, head), nil
}
