package serverless

import (
	"context"
	"errors"
	"slices"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// maxRounds is the most jobs that a matrix has. Each further round takes news from one of them.
const maxRounds = 256

// comment writes for the pull request's head as it is now, so a late job of an old commit replaces nothing.
func (p Poster) comment(ctx context.Context, pull int, known github.CommitChecks) error {
	known, err := p.atHead(ctx, pull, known)
	for range maxRounds {
		if err != nil || len(known.Jobs) == 0 {
			return err
		}
		var comments []github.Comment
		if comments, err = p.Repo.JobComments(ctx, pull); err != nil {
			return err
		}
		var current github.Comment
		if len(comments) > 0 {
			current = comments[0]
		}
		old := readMark(current.Body)
		if len(comments) == 1 && old.covers(markOf(known)) {
			return nil
		}
		if old.Commit == known.Commit && !markOf(known).covers(old) {
			// The comment shows a job that is news to this one.
			if known, err = p.listAgain(ctx, pull, known); err != nil || len(known.Jobs) == 0 {
				return err
			}
		}
		if err = p.write(ctx, pull, known, current, old); github.IsNotFound(err) && current.ID != 0 {
			err = nil
			continue
		}
		// Jobs that finish together may each have made one.
		for _, extra := range comments[min(len(comments), 1):] {
			err = errors.Join(err, p.Repo.DeleteComment(ctx, extra.ID))
		}
		if err != nil {
			return err
		}
		written, mayHaveTwin := markOf(known), current.ID == 0 && len(known.Jobs) > 1
		if known, err = p.listAgain(ctx, pull, known); err == nil && written.covers(markOf(known)) && !mayHaveTwin {
			return nil
		}
	}
	return errors.New("the pull request kept changing while the comment was written")
}

func (p Poster) listAgain(ctx context.Context, pull int, old github.CommitChecks) (github.CommitChecks, error) {
	listed, err := p.Repo.CommitChecks(ctx, old.Commit)
	if err != nil {
		return listed, err
	}
	return p.atHead(ctx, pull, listed)
}

// atHead gives the checks of the pull request's head, which are most often those that it is given.
func (p Poster) atHead(ctx context.Context, number int, listed github.CommitChecks) (github.CommitChecks, error) {
	head, named := listed.Heads[number]
	if !named {
		pull, err := p.Repo.Pull(ctx, number)
		if err != nil {
			return listed, err
		}
		head = pull.Head
	}
	if head == listed.Commit {
		return listed, nil
	}
	return p.Repo.CommitChecks(ctx, head)
}

func (p Poster) write(ctx context.Context, number int, listed github.CommitChecks, current github.Comment, old mark) error {
	known := decodeAll(listed.Jobs, listed.Commit)
	var required []string
	for _, result := range known.jobs {
		required = append(required, result.Required...)
	}
	report := p.report(listed.Commit, known, slices.Compact(slices.Sorted(slices.Values(required))))
	for _, failed := range old.Failed {
		if failed.Commit != listed.Commit {
			report.Earlier = append(report.Earlier, failed.reported())
		}
	}
	if slices.ContainsFunc(report.Runs, lacksChange) {
		pull, err := p.Repo.Pull(ctx, number)
		if err != nil {
			return err
		}
		change, err := p.Repo.ChangedFiles(ctx, pull)
		if err != nil {
			return err
		}
		report.Change = &views.Change{Files: change.Files}
	}
	next := markOf(listed)
	next.Failed = latestFailures(slices.Concat(report.Runs, report.Earlier))
	return p.Repo.PutComment(ctx, number, current, next.text()+views.Comment(report))
}

// lacksChange reports whether a run has a conflict to show, and could not tell if the change touches its lines.
func lacksChange(run views.ReportedRun) bool {
	if record := run.Verdict.Record; record != nil && len(record.AccessLines) > 0 {
		return false
	}
	return slices.ContainsFunc(run.Verdict.Findings, func(finding triage.Finding) bool {
		return !finding.Excused() && slices.ContainsFunc(run.Verdict.Checkout.Sites(finding.Conflict), func(site triage.Site) bool { return site.Path != "" })
	})
}
