package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/github"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/serverless"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newCommentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "comment DIR",
		Short: "Under GitHub Actions, put the folder of a run or a proof on the pull request with no server",
		Long: "Adds a check run for this job, and rewrites the pull request's one comment, with GITHUB_TOKEN.\n" +
			"Exits with the job's verdict, in which a finding of an earlier attempt still counts. If GitHub\n" +
			"refuses, that is a warning, but a rerun that cannot read its earlier attempts is incomplete.",
		Args: cobra.ExactArgs(1),
	}
	name := cmd.Flags().String("job", "", "the job's name, if the folder has no record")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return postComment(cmd, args[0], *name) }
	return cmd
}

func postComment(cmd *cobra.Command, dir, name string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	job, token := currentJob(ctx, triage.Origin{}), os.Getenv("GITHUB_TOKEN")
	if !job.Actions || job.Project == "" || token == "" {
		return errors.New("comment works under GitHub Actions, with GITHUB_TOKEN set: elsewhere, 'racedesk gate --packet' prints the evidence")
	}
	api, err := github.New(github.Config{APIURL: os.Getenv("GITHUB_API_URL"), Token: token})
	if err != nil {
		return err
	}
	own, err := serverless.Load(dir, job, name, time.Now())
	if err != nil {
		return err
	}
	poster := serverless.Poster{Repo: api.Repo(job.Project), RepositoryURL: job.RepositoryURL, Pause: 4 * time.Second}
	verdict, err := poster.Post(ctx, own)
	if err != nil {
		note := views.Annotation{Level: "warning", Title: "racedesk did not comment", Message: err.Error() + "."}
		// Dependabot's token is read-only too, but only until the workflow asks for more.
		if github.IsForbidden(err) && job.Origin.Trust == triage.Fork {
			note.Level, note.Message = "notice", "GitHub gives a fork's job a token that can only read."
		} else if github.IsForbidden(err) {
			note.Message += " Give the job the permissions 'checks: write' and 'pull-requests: write'."
		}
		note.Message += " The evidence is in the step summary and in the job's artifact."
		ci.Annotate(cmd.OutOrStdout(), note)
		if note, raced := own.RaceAnnotation(); raced {
			ci.Annotate(cmd.OutOrStdout(), note)
		}
	}
	if verdict.Result != own.Run.Result && len(verdict.Reasons) > 0 {
		ci.Annotate(cmd.OutOrStdout(), views.Annotation{
			Level: "failure", Title: "racedesk: " + string(verdict.Result),
			Message: "Another run of this job for this commit still counts: " + verdict.Reasons[0].Message + ".\n" + verdict.Reasons[0].Remedy,
		})
	}
	return exitWith(triage.Worse(verdict.Result, own.Run.Result))
}
