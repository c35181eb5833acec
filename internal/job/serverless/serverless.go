// Package serverless puts a job's evidence on its pull request with GITHUB_TOKEN alone.
//
// GitHub cannot edit a comment on condition that nobody else has, so jobs never merge into it. Each
// adds a check run that carries its result, writes the whole comment from all the commit's check
// runs, and then looks again. Whoever writes last has seen every job before it, or writes again.
//
// All jobs of a repository share 1,000 requests an hour, so a job makes five: it lists the checks,
// adds its own, reads the comment, writes it, and lists the checks again.
package serverless

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// Poster posts for one job.
type Poster struct {
	Repo *github.Repo
	// RepositoryURL is where lines are linked to.
	RepositoryURL string
	// Pause is the longest wait before the comment. It spreads out jobs that finish together, so that the first writes for all.
	Pause time.Duration
}

// postOnce is safe to repeat. Its verdict is nil if the job's other runs could not be read.
func (p Poster) postOnce(ctx context.Context, own JobResult) (*triage.CommitVerdict, error) {
	listed, err := p.Repo.CommitChecks(ctx, own.Run.Commit)
	if err != nil {
		return nil, err
	}
	verdict, err := p.addCheck(ctx, own, &listed)
	if err != nil {
		return verdict, err
	}
	pull := cmp.Or(own.Run.PR, pullOf(listed))
	if pull == 0 {
		// A job that adds its check after this will see this one's.
		if listed, err = p.Repo.CommitChecks(ctx, own.Run.Commit); err != nil {
			return verdict, err
		}
		if pull = pullOf(listed); pull == 0 {
			return verdict, nil
		}
	}
	sleep(ctx, rand.N(p.Pause+1))
	return verdict, p.comment(ctx, pull, listed)
}

// pullOf lets the run of a push count for the pull request of its commit too.
func pullOf(listed github.CommitChecks) (pull int) {
	for _, result := range decodeAll(listed.Jobs, listed.Commit).jobs {
		pull = cmp.Or(pull, result.Run.PR)
	}
	return pull
}

// addCheck judges the job by all its runs, so that its check is never green after a race.
func (p Poster) addCheck(ctx context.Context, own JobResult, listed *github.CommitChecks) (_ *triage.CommitVerdict, err error) {
	commit := own.Run.Commit
	checks := slices.DeleteFunc(slices.Clone(listed.Jobs), func(check github.JobCheck) bool {
		if result, err := decode(check, commit); err == nil {
			return result.Run.Job != own.Run.Job
		}
		return check.Job != own.Run.Job
	})
	if own.Unread, err = p.unpostedRaces(ctx, own, *listed); err != nil {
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
	check := github.Check{Title: output.Title, Summary: output.Summary, URL: own.URL, State: github.Failure}
	if report.Verdict.Result == triage.Passed {
		check.State = github.Success
	}
	// The step that ran the job has written the first ones.
	_, rest := ci.SplitAnnotations(output.Annotations)
	for _, annotation := range rest {
		check.Annotations = append(check.Annotations, github.Annotation(annotation))
	}
	return &report.Verdict, p.Repo.AddJobCheck(ctx, listed, own.Run.Job, check, data)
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
