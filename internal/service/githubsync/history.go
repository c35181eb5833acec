package githubsync

import (
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
)

// questionsPerPoll bounds the requests that placing fixes in the history takes.
const questionsPerPoll = 50

func (t *task) track(change func(*clusters.Tracker) error) error {
	return t.Store.Update(func(tx *store.Tx) error { return change(clusters.Open(tx, t.project, t.Now())) })
}

// noteMerge tells the clusters of a pull request that reached the default branch, perhaps squashed.
func (t *task) noteMerge(tx *store.Tx, pull github.Pull) error {
	if !triage.IsCommitHash(pull.MergedAs) || !slices.Contains(t.project.DefaultBranches(), pull.Base) {
		return nil
	}
	return clusters.Open(tx, t.project, t.Now()).Merged([]string{pull.Head}, pull.MergedAs)
}

// readHistory gives the clusters the default branch's CODEOWNERS, and the ancestry that no run showed.
func (t *task) readHistory() error {
	head, err := t.repo.BranchHead(t.ctx, t.project.DefaultBranches()[0])
	if err != nil {
		return err
	}
	var questions []clusters.Question
	var kept store.BranchFile
	err = t.Store.View(func(tx *store.Tx) (err error) {
		if kept, err = tx.Codeowners(t.project); err == nil {
			questions, err = clusters.Open(tx, t.project, t.Now()).Questions(head)
		}
		return err
	})
	if err == nil && kept.Commit != head {
		err = t.readCodeowners(head)
	}
	for _, question := range questions[:min(len(questions), questionsPerPoll)] {
		err = errors.Join(err, t.answer(question))
	}
	return err
}

func (t *task) readCodeowners(head string) error {
	text, err := t.repo.Codeowners(t.ctx, head)
	if err != nil {
		return err
	}
	return t.track(func(clusters *clusters.Tracker) error {
		return clusters.SetCodeowners(store.BranchFile{Text: string(text), Commit: head})
	})
}

// answer leaves a question open while GitHub does not know one of its commits.
func (t *task) answer(question clusters.Question) error {
	contains, err := t.repo.IsAncestor(t.ctx, question.Fix, question.Commit)
	if github.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return t.track(func(clusters *clusters.Tracker) error { return clusters.Answer(question, contains) })
}
