package githubsync

import (
	"cmp"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// Receive stores the work that a webhook calls for, and says what became of it. The work is retried
// from the outbox, so a redelivery has nothing to add.
func (s *Sync) Receive(event github.Event) (outcome string, err error) {
	outcome = "accepted"
	err = s.Store.Update(func(tx *store.Tx) error {
		if tx.Handled("webhook " + event.Delivery) {
			outcome = "this delivery was accepted before"
			return nil
		}
		if event.Action == "closed" || event.Action == "reopened" {
			if err := s.tellWatchers(tx, issueKey(event.Repository.FullName, cmp.Or(event.Issue.Number, event.Pull.Number))); err != nil {
				return err
			}
		}
		// Anybody can install a public App, so a webhook makes no project.
		project, err := tx.Project(event.Repository.FullName)
		if errors.Is(err, store.ErrNotFound) {
			outcome = "the server has no project for this repository"
			return nil
		}
		if err == nil && event.Delivery != "" {
			err = tx.MarkHandled("webhook "+event.Delivery, s.Now())
		}
		return errors.Join(err, s.enqueueFor(tx, project, event))
	})
	return outcome, err
}

func (s *Sync) enqueueFor(tx *store.Tx, project triage.Project, event github.Event) error {
	switch event.Name + " " + event.Action {
	case "pull_request opened", "pull_request reopened", "pull_request synchronize", "pull_request closed", "pull_request edited":
		return tx.EnqueuePull(project, event.Pull.Number)
	case "workflow_run completed":
		if s.GitHub.IsApp() {
			return enqueueFetch(tx, project, event.Workflow.ID, event.Workflow.Commit)
		}
	case "merge_group checks_requested":
		return tx.Enqueue(project, store.DeliverCommit, event.MergeGroup.Commit, nil)
	case "check_run rerequested", "check_suite rerequested":
		commit := cmp.Or(event.CheckRun.Commit, event.CheckSuite.Commit)
		return errors.Join(tx.Enqueue(project, catchUp, "", nil), tx.Enqueue(project, store.DeliverCommit, commit, rerequest{Fresh: true}))
	case "issue_comment deleted":
		pull, open, err := tx.OpenPull(project, event.Issue.Number)
		if open && pull.Comment == event.Comment.ID {
			return tx.EnqueuePull(project, pull.Number)
		}
		return err
	}
	return nil
}

// tellWatchers asks all projects, since a rule may wait for an issue of another repository.
func (s *Sync) tellWatchers(tx *store.Tx, key string) error {
	projects, err := tx.Projects()
	for _, project := range projects {
		watched, failure := s.watchedIssues(tx, project, true)
		if err = errors.Join(err, failure); tx.OnGitHub(project) && slices.Contains(watched, key) {
			err = errors.Join(err, tx.Enqueue(project, followIssue, key, nil))
		}
	}
	return err
}
