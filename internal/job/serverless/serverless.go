// Package serverless puts a job's evidence on its pull request with GITHUB_TOKEN alone.
//
// GitHub cannot edit a comment on condition that nobody else has, so jobs never merge into it. Each
// adds a check run that carries its result, writes the whole comment from all the commit's check
// runs, and then looks again. Whoever writes last has seen every job before it, or writes again.
package serverless

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

const (
	// maxRounds is the most jobs that a matrix has. Each further round takes news from one of them.
	maxRounds = 256
	// maxFailedCommits is how many earlier commits are looked at for the record of a failure.
	maxFailedCommits = 3
)

// Poster posts for one job.
type Poster struct {
	Repo *github.Repo
	// RepositoryURL is where lines are linked to.
	RepositoryURL string
	// Pause lets jobs that finish together leave the writing to the last of them, which spares the rate limit.
	Pause time.Duration
}

// postOnce is safe to repeat. Its verdict is nil if the job's other runs could not be read.
func (p Poster) postOnce(ctx context.Context, own JobResult) (*triage.CommitVerdict, error) {
	verdict, err := p.addCheck(ctx, own)
	if err != nil {
		return verdict, err
	}
	sleep(ctx, p.Pause)
	checks, err := p.Repo.JobChecks(ctx, own.Run.Commit)
	if err != nil {
		return verdict, err
	}
	results, pull := decodeAll(checks, own.Run.Commit).jobs, own.Run.PR
	// The run of a push counts for the pull request of its commit too.
	for _, result := range results {
		pull = cmp.Or(pull, result.Run.PR)
	}
	if pull == 0 {
		return verdict, nil
	}
	if len(results) > 0 && results[0].Run.Job != own.Run.Job {
		sleep(ctx, 3*p.Pause)
	}
	return verdict, p.comment(ctx, pull)
}

func (p Poster) addCheck(ctx context.Context, own JobResult) (*triage.CommitVerdict, error) {
	commit := own.Run.Commit
	checks, err := p.Repo.JobChecks(ctx, commit)
	if err != nil {
		return nil, err
	}
	checks = slices.DeleteFunc(checks, func(check github.JobCheck) bool {
		if result, err := decode(check, commit); err == nil {
			return result.Run.Job != own.Run.Job
		}
		return check.Job != own.Run.Job
	})
	if own.Unread, err = p.unpostedRaces(ctx, own); err != nil {
		return nil, err
	}
	data, tooLarge := own.encode()
	known := decodeAll(checks, commit)
	added := slices.ContainsFunc(checks, func(check github.JobCheck) bool { return check.Data == data })
	if !added {
		for _, check := range checks {
			own.Run.ID = max(own.Run.ID, triage.ID(check.ID)+1)
		}
		known.jobs = append(known.jobs, own)
	}
	report := p.report(commit, known, nil)
	if tooLarge != nil || added {
		return &report.Verdict, tooLarge
	}
	output := views.Check(report)
	check := github.Check{Commit: commit, Title: output.Title, Summary: output.Summary, URL: own.URL, State: github.Failure}
	if report.Verdict.Result == triage.Passed {
		check.State = github.Success
	}
	// The step that ran the job has written the first ones.
	_, rest := ci.SplitAnnotations(output.Annotations)
	for _, annotation := range rest {
		check.Annotations = append(check.Annotations, github.Annotation(annotation))
	}
	return &report.Verdict, p.Repo.AddJobCheck(ctx, own.Run.Job, check, data)
}

func (p Poster) report(commit string, known commitResults, required []string) views.Report {
	evidence := triage.CommitEvidence{Commit: commit, Required: required, Unread: slices.Clone(known.unread), Unmapped: map[triage.ID]bool{}}
	for _, result := range known.jobs {
		evidence.Runs = append(evidence.Runs, result.Run)
		evidence.Unmapped[result.Run.ID] = result.Record == nil || result.Record.Change == nil
		for _, reason := range result.Unread {
			if !slices.Contains(evidence.Unread, reason) {
				evidence.Unread = append(evidence.Unread, reason)
			}
		}
	}
	report := views.Report{Verdict: triage.DecideCommit(evidence), RepositoryURL: p.RepositoryURL}
	for _, result := range known.jobs {
		if slices.ContainsFunc(report.Verdict.Runs, func(run triage.CommitRun) bool { return run.ID == result.Run.ID }) {
			report.Runs, report.URL = append(report.Runs, result.reported()), cmp.Or(report.URL, result.URL)
		} else if result.Run.Result == triage.Failed {
			report.Earlier = append(report.Earlier, result.reported())
		}
	}
	return report
}

// comment writes for the pull request's head as it is now, so a late job of an old commit replaces nothing.
func (p Poster) comment(ctx context.Context, number int) error {
	var written []github.JobCheck
	for range maxRounds {
		pull, err := p.Repo.Pull(ctx, number)
		if err != nil {
			return err
		}
		checks, err := p.Repo.JobChecks(ctx, pull.Head)
		if err != nil || len(checks) == 0 {
			return err
		}
		comments, err := p.Repo.OwnComments(ctx, number)
		if err != nil || len(comments) == 1 && slices.Equal(checks, written) {
			return err
		}
		if err := p.write(ctx, pull, decodeAll(checks, pull.Head), comments); github.IsNotFound(err) && len(comments) > 0 {
			continue
		} else if err != nil {
			return err
		}
		written = checks
	}
	return errors.New("the pull request kept changing while the comment was written")
}

// failedMark keeps, in the comment, the latest commits of the pull request that failed. A force push forgets them otherwise.
var failedMark = regexp.MustCompile(`^<!-- failed:((?: [0-9a-f]{7,64})*) -->`)

func markFailed(commits []string) string {
	return strings.Join(slices.Concat([]string{"<!-- failed:"}, commits, []string{"-->\n\n"}), " ")
}

// failedBefore gives the commits that a comment's mark names, other than the head.
func failedBefore(comment, head string) []string {
	match := failedMark.FindStringSubmatch(comment)
	if match == nil {
		return nil
	}
	failed := slices.DeleteFunc(strings.Fields(match[1]), func(commit string) bool { return commit == head })
	return failed[:min(len(failed), maxFailedCommits)]
}

func (p Poster) write(ctx context.Context, pull github.Pull, known commitResults, comments []github.Comment) error {
	var current github.Comment
	for i, comment := range comments {
		// Jobs that finish together may each have made one.
		if i == 0 {
			current = comment
		} else if err := p.Repo.DeleteComment(ctx, comment.ID); err != nil {
			return err
		}
	}
	var required []string
	for _, result := range known.jobs {
		required = append(required, result.Required...)
	}
	report := p.report(pull.Head, known, slices.Compact(slices.Sorted(slices.Values(required))))
	failed := failedBefore(current.Body, pull.Head)
	if err := p.addContext(ctx, &report, pull, failed); err != nil {
		return err
	}
	if report.Verdict.Result == triage.Failed {
		failed = append([]string{pull.Head}, failed...)
	}
	_, err := p.Repo.UpsertComment(ctx, pull.Number, current.ID, markFailed(failed)+views.Comment(report))
	return err
}

// addContext adds the failed runs of earlier commits and, where there is a conflict, the change.
func (p Poster) addContext(ctx context.Context, report *views.Report, pull github.Pull, failed []string) error {
	for _, commit := range failed {
		checks, err := p.Repo.JobChecks(ctx, commit)
		if err != nil && !github.IsNotFound(err) {
			return err
		}
		for _, result := range decodeAll(checks, commit).jobs {
			if result.Run.Result == triage.Failed {
				report.Earlier = append(report.Earlier, result.reported())
			}
		}
	}
	if !slices.ContainsFunc(report.Runs, func(run views.ReportedRun) bool { return len(run.Verdict.Findings) > 0 }) {
		return nil
	}
	change, err := p.Repo.ChangedFiles(ctx, pull)
	report.Change = new(views.Change(change))
	return err
}
