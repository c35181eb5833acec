package githubsync

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/service/verdicts"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// earlierReach is how many of a pull request's runs are searched for failures that were repaired.
const earlierReach = 200

// rerequest is the payload of a check that a user asked to see again.
type rerequest struct {
	Fresh bool `json:"fresh"`
}

func (t *task) updatePull() error {
	number, _ := strconv.Atoi(t.delivery.Subject)
	pull, err := t.repo.Pull(t.ctx, number)
	if err != nil {
		return err
	}
	known, reported, err := t.notePull(pull)
	if err != nil || (!pull.Open && !reported) {
		return err
	}
	// Without the diff the verdict is only stricter, so it goes out while the diff is asked for again.
	change, noDiff := t.readChange(pull, reported)
	report, err := t.report(pull.Head, number)
	if err != nil {
		return err
	}
	report.Change = change
	failure := cmp.Or(t.putCheck(report), noDiff)
	if len(report.Runs)+len(report.Earlier) == 0 && known.Comment == 0 {
		return failure
	}
	if known.Comment, err = t.repo.UpsertComment(t.ctx, number, known.Comment, views.Comment(report)); err != nil || !pull.Open {
		return cmp.Or(failure, err)
	}
	known.CommentSeenAt = t.Now()
	return cmp.Or(failure, t.Store.Update(func(tx *store.Tx) error { return tx.SaveOpenPull(t.project, known) }))
}

// notePull stores a pull request's state, and reports whether its head has a run.
func (t *task) notePull(pull github.Pull) (known store.OpenPull, reported bool, err error) {
	err = t.Store.Update(func(tx *store.Tx) (err error) {
		runs, failure := tx.CommitRuns(t.project, pull.Head)
		if known, _, err = tx.OpenPull(t.project, pull.Number); err != nil || failure != nil {
			return errors.Join(err, failure)
		}
		known.Number, known.Head, known.Fork, reported = pull.Number, pull.Head, pull.Fork, len(runs) > 0
		known.HeadSeenAt = t.Now()
		if pull.Open {
			return tx.SaveOpenPull(t.project, known)
		}
		return errors.Join(tx.ForgetPull(t.project, pull.Number), t.noteMerge(tx, pull))
	})
	return known, reported, err
}

func (t *task) readChange(pull github.Pull, reported bool) (*views.Change, error) {
	if !reported {
		return nil, nil
	}
	change, err := t.repo.ChangedFiles(t.ctx, pull)
	if err != nil {
		return nil, err
	}
	return &views.Change{Files: change.Files}, t.Store.Update(func(tx *store.Tx) error { return tx.SaveChangedPaths(t.project, pull.Head, change.Paths()) })
}

// updateCommit leaves the head of a pull request to updatePull, whose check says more.
func (t *task) updateCommit() error {
	heads := false
	err := t.Store.Update(func(tx *store.Tx) error {
		pulls, err := tx.OpenPulls(t.project)
		for _, pull := range pulls {
			if triage.SameCommit(pull.Head, t.delivery.Subject) {
				heads, err = true, errors.Join(err, tx.Enqueue(t.project, store.DeliverPull, strconv.Itoa(pull.Number), t.rerequest()))
			}
		}
		return err
	})
	if err != nil || heads {
		return err
	}
	commit, err := t.repo.FullCommit(t.ctx, t.delivery.Subject)
	if err != nil {
		return err
	}
	report, err := t.report(commit, 0)
	if err != nil {
		return err
	}
	return t.putCheck(report)
}

// rerequest gives the delivery's payload if it is a rerequest, and else nil.
func (t *task) rerequest() any {
	var asked rerequest
	if json.Unmarshal(t.delivery.Payload, &asked) != nil || !asked.Fresh {
		return nil
	}
	return asked
}

func (t *task) putCheck(report views.Report) error {
	output := views.Check(report)
	check := github.Check{
		Commit: report.Verdict.Commit, State: stateOf(report.Verdict), Title: output.Title, Summary: output.Summary,
		URL: report.URL, Fresh: t.rerequest() != nil,
	}
	for _, annotation := range output.Annotations {
		check.Annotations = append(check.Annotations, github.Annotation(annotation))
	}
	return t.repo.PutCheck(t.ctx, check)
}

// stateOf may be pending, which blocks too.
func stateOf(verdict triage.CommitVerdict) github.State {
	switch {
	case verdict.Result == triage.Passed:
		return github.Success
	case verdict.Pending():
		return github.Pending
	default:
		return github.Failure
	}
}

// report gathers what is shown of a commit, which is the head of that pull request unless it is 0.
func (t *task) report(commit string, pull int) (views.Report, error) {
	report := views.Report{RepositoryURL: t.repo.URL(), URL: t.link(views.CommitURL(t.project.Name, commit))}
	var own, earlier []triage.Run
	err := t.Store.View(func(tx *store.Tx) (err error) {
		if report.Verdict, err = verdicts.OfCommit(tx, t.project, commit); err != nil {
			return err
		}
		if own, err = tx.CommitRuns(t.project, commit); err == nil && pull != 0 {
			earlier, err = tx.PullRuns(t.project, pull, earlierReach)
		}
		return err
	})
	runs := slices.Concat(own, earlier)
	slices.SortFunc(runs, func(a, b triage.Run) int { return cmp.Compare(b.ID, a.ID) })
	for _, run := range slices.CompactFunc(runs, func(a, b triage.Run) bool { return a.ID == b.ID }) {
		shown := views.ReportedRun{Run: run, URL: t.link(run.Path())}
		if slices.ContainsFunc(report.Verdict.Runs, func(counted triage.CommitRun) bool { return counted.ID == run.ID }) {
			shown.Verdict = t.verdictOf(run)
			report.Runs = append(report.Runs, shown)
		} else if run.Result == triage.Failed {
			report.Earlier = append(report.Earlier, shown)
		}
	}
	return report, cmp.Or(err, t.ctx.Err())
}

// verdictOf does without the conflicts of a run whose log is lost, or an older check would stay up.
func (t *task) verdictOf(run triage.Run) triage.Verdict {
	verdict, err := t.Verdicts.OfRun(t.ctx, run)
	if err != nil {
		return run.Brief()
	}
	return verdict
}
