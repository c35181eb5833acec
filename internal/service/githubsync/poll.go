package githubsync

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/store"
)

const (
	// commentsPerPoll bounds the requests that looking for deleted comments takes. They take turns.
	commentsPerPoll = 10
	// firstReach is how far back the first poll of a project looks for evidence.
	firstReach = 24 * time.Hour
	// pollOverlap allows for clocks that differ, and for artifacts that are listed late.
	pollOverlap = time.Hour
)

// Poll asks for each project to catch up with what no webhook told it.
func (s *Sync) Poll() error {
	return s.Store.Update(func(tx *store.Tx) error {
		projects, err := tx.Projects()
		for _, project := range projects {
			if tx.OnGitHub(project) {
				err = errors.Join(err, tx.Enqueue(project, catchUp, "", nil))
			}
		}
		return err
	})
}

func (t *task) catchUp() error {
	if err := t.learnDefaultBranch(); err != nil {
		return err
	}
	return cmp.Or(t.pollPulls(), t.pollComments(), t.pollArtifacts(), t.Store.Update(func(tx *store.Tx) error {
		issues, err := t.watchedIssues(tx, t.project, false)
		for _, issue := range issues {
			err = errors.Join(err, tx.Enqueue(t.project, followIssue, issue, nil))
		}
		return errors.Join(err, tx.Enqueue(t.project, readHistory, "", nil))
	}))
}

func (t *task) learnDefaultBranch() error {
	if t.project.DefaultBranch != "" {
		return nil
	}
	branch, err := t.repo.DefaultBranch(t.ctx)
	if err != nil {
		return err
	}
	return t.Store.Update(func(tx *store.Tx) (err error) {
		if t.project, err = tx.Project(t.project.Name); err != nil {
			return err
		}
		t.project.DefaultBranch = cmp.Or(t.project.DefaultBranch, branch)
		return tx.SaveProject(t.project)
	})
}

// pollPulls finds the pull requests that were opened, pushed to or closed.
func (t *task) pollPulls() error {
	open, err := t.repo.OpenPulls(t.ctx)
	if err != nil {
		return err
	}
	return t.Store.Update(func(tx *store.Tx) error {
		known, err := tx.OpenPulls(t.project)
		for _, pull := range known {
			if !slices.ContainsFunc(open, func(listed github.Pull) bool { return listed.Number == pull.Number }) {
				err = errors.Join(err, tx.EnqueuePull(t.project, pull.Number))
			}
		}
		for _, pull := range open {
			err = errors.Join(err, t.followHead(tx, pull))
		}
		return err
	})
}

// followHead writes nothing to a pull request that racedesk has nothing to say about, so that the
// first poll of a busy repository is quiet.
func (t *task) followHead(tx *store.Tx, pull github.Pull) error {
	known, _, err := tx.OpenPull(t.project, pull.Number)
	if err != nil || known.Head == pull.Head {
		return err
	}
	runs, err := tx.CommitRuns(t.project, pull.Head)
	if len(runs) > 0 || known.Comment != 0 {
		err = errors.Join(err, tx.EnqueuePull(t.project, pull.Number))
	}
	known.Number, known.Head, known.HeadSeenAt, known.Fork = pull.Number, pull.Head, t.Now(), pull.Fork
	return errors.Join(err, tx.SaveOpenPull(t.project, known))
}

func (t *task) pollComments() error {
	pulls, err := store.Read(t.Store, func(tx *store.Tx) ([]store.OpenPull, error) { return tx.OpenPulls(t.project) })
	pulls = slices.DeleteFunc(pulls, func(pull store.OpenPull) bool { return pull.Comment == 0 })
	slices.SortFunc(pulls, func(a, b store.OpenPull) int { return a.CommentSeenAt.Compare(b.CommentSeenAt) })
	for _, pull := range pulls[:min(len(pulls), commentsPerPoll)] {
		comment, err := t.repo.Comment(t.ctx, pull.Comment)
		if err == nil {
			err = t.Store.Update(func(tx *store.Tx) error {
				if pull.CommentSeenAt = t.Now(); comment.ID != 0 {
					return tx.SaveOpenPull(t.project, pull)
				}
				return tx.EnqueuePull(t.project, pull.Number)
			})
		}
		if err != nil {
			return err
		}
	}
	return err
}

// pollArtifacts lists artifacts and not workflow runs, because a rerun keeps its run's place in that list.
func (t *task) pollArtifacts() error {
	if !t.GitHub.IsApp() {
		return nil
	}
	now := t.Now()
	since, err := store.Read(t.Store, func(tx *store.Tx) (time.Time, error) { return tx.PolledAt(t.project) })
	if err != nil {
		return err
	}
	artifacts, err := t.repo.ArtifactsSince(t.ctx, cmp.Or(since, now.Add(-firstReach)).Add(-pollOverlap))
	if err != nil {
		return err
	}
	return t.Store.Update(func(tx *store.Tx) (err error) {
		for _, artifact := range slices.Backward(artifacts) {
			if !tx.Handled(artifactName(artifact.ID)) {
				err = errors.Join(err, enqueueFetch(tx, t.project, artifact.Workflow, artifact.Commit, artifact))
			}
		}
		return errors.Join(err, tx.SavePolledAt(t.project, now))
	})
}
