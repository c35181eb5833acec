package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/runner"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// currentJob describes the CI job. A --commit that names another commit is taken at its word.
func currentJob(ctx context.Context, given triage.Origin) ci.Job {
	job := ci.Detect(os.Getenv)
	if given.Commit == "" || triage.SameCommit(given.Commit, job.Origin.Commit) {
		return job.InCheckout(ctx, ".")
	}
	return job
}

// detectJob fills in from the CI system what the flags leave open.
func detectJob(ctx context.Context, options *runner.Options) ci.Job {
	job := currentJob(ctx, options.Origin)
	options.Project, options.Origin = cmp.Or(options.Project, job.Project), job.Fill(options.Origin)
	options.DetectedBase, options.PushBases, options.Warnings = job.Base, job.PushBases, job.Warnings
	return job
}

// publishRun writes the annotations and the step summary, with the server's verdict if there is one.
func publishRun(cmd *cobra.Command, job ci.Job, verdict triage.Verdict, uploaded client.Run) {
	if !job.Actions {
		return
	}
	run := views.ReportedRun{Run: verdict.Record.Run(), Verdict: verdict, URL: job.RunURL}
	if uploaded.ID != 0 {
		run.Run, run.URL = uploaded.Run, uploaded.URL
	}
	if err := ci.Publish(cmd.OutOrStdout(), os.Getenv("GITHUB_STEP_SUMMARY"), job.Report(run)); err != nil {
		cmd.PrintErrln("racedesk: the step summary was not written:", printable.Line(err.Error()))
	}
}

// currentCheckout describes the repository that racedesk is run in, or else the current folder.
func currentCheckout(ctx context.Context) triage.Checkout {
	root, _ := os.Getwd()
	project := ci.Detect(os.Getenv).Project
	if repo, err := git.Open(ctx, root); err == nil {
		root, project = repo.Root, cmp.Or(project, repo.Project(ctx))
	}
	return triage.Checkout{Root: root, Name: triage.Project{Name: cmp.Or(project, filepath.Base(root))}.Repository()}
}
