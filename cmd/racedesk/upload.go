package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

type uploadOptions struct {
	project string
	origin  triage.Origin
	retries int
}

func newUploadCommand() *cobra.Command {
	var options uploadOptions
	cmd := &cobra.Command{
		Use:   "upload [--project OWNER/REPO] PATH...",
		Short: "Send logs, or a folder written by run, and exit with the server's verdict",
		Long: "Send logs, or a folder written by run, and exit with the server's verdict.\n\n" +
			"A PATH is a log, an archive, a folder, or - for standard input. Each folder written by run\n" +
			"is a run of its own, and all else is one run. The server is RACEDESK_SERVER, and the token\n" +
			"RACEDESK_TOKEN. A flag overrides what the record says. The CI system, and then the checkout,\n" +
			"fill in the rest.\n\n" +
			"If anything was not stored, it prints the local verdict and the command to send it later, and exits 2.",
		Args: cobra.MinimumNArgs(1),
		RunE: options.upload,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.project, "project", "", "the project, as OWNER/REPO (default: from the record, the CI system or the remote origin)")
	addOriginFlags(cmd, &options.origin)
	flags.IntVar(&options.retries, "retries", client.DefaultRetries, "how often to try again when the server is down or busy")
	return cmd
}

func (o *uploadOptions) upload(cmd *cobra.Command, paths []string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	process.SurviveClosedOutput()
	// Standard input is saved before anything else can go wrong, because it cannot be had again.
	stdin, err := takeStdin(ctx, cmd, paths)
	if err != nil && stdin == nil {
		return err
	}
	uploads, planErr := o.plan(context.WithoutCancel(ctx), cmd, paths)
	result, failed := triage.Incomplete, asFailed(uploads...)
	if err = cmp.Or(err, planErr); err == nil {
		result, failed, err = o.send(ctx, cmd, uploads)
	}
	if planErr != nil && stdin != nil {
		failed = asFailed(client.Upload{Project: o.project, Origin: o.origin, Paths: paths})
	}
	if stdin != nil && err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), stdin.Path, "standard input"))
	}
	if stdin != nil {
		keepIfUnsent(cmd, stdin, failed)
	}
	if len(failed) > 0 {
		return reportUnsent(ctx, cmd, err, failed)
	}
	return cmp.Or(err, exitWith(result))
}

func (o *uploadOptions) plan(ctx context.Context, cmd *cobra.Command, paths []string) ([]client.Upload, error) {
	job := currentJob(ctx, o.origin)
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return client.Plan(o.project, o.origin, job, paths)
	}
	if name := repo.Project(ctx); job.Project == "" && triage.CheckProjectName(name) == nil {
		job.Project = name
	}
	uploads, err := client.Plan(o.project, o.origin, job, paths)
	for i := range uploads {
		if doubt := uploads[i].FillFromCheckout(ctx, repo); doubt != "" {
			cmd.PrintErrf("racedesk: the log is sent with no commit, since %s. Name its commit with --commit.\n", printable.Line(doubt))
		}
	}
	return uploads, err
}

// send returns the worst result, and what was not stored. A run that is refused does not keep the others from being sent.
func (o *uploadOptions) send(ctx context.Context, cmd *cobra.Command, uploads []client.Upload) (_ triage.Result, failed []failedUpload, _ error) {
	server, err := connect(cmd)
	if err != nil {
		return "", asFailed(uploads...), err
	}
	server.Retries = o.retries
	result := triage.Passed
	for i, upload := range uploads {
		sent, failure := sendOne(ctx, cmd, server, upload)
		result, err = triage.Worse(result, sent), errors.Join(err, failure)
		// Where the server has stayed down for one run, the others need not each wait as long.
		if sent == "" && (client.IsRetryable(failure) || ctx.Err() != nil) {
			return result, append(failed, asFailed(uploads[i:]...)...), err
		}
		if sent == "" {
			failed = append(failed, failedUpload{upload, client.IsRejected(failure)})
		}
	}
	return result, failed, err
}

// sendOne gives no result for an upload that was not stored.
func sendOne(ctx context.Context, cmd *cobra.Command, server *client.Client, upload client.Upload) (triage.Result, error) {
	if evidence.IsProof(upload.Paths[0]) {
		return uploadProof(ctx, cmd, server, upload)
	}
	run, err := server.Upload(ctx, upload)
	if err != nil {
		return "", fmt.Errorf("%s was not uploaded: %w", upload.Paths[0], err)
	}
	for _, skipped := range run.Skipped {
		cmd.PrintErrln("racedesk: skipped", printable.Line(skipped.Name+": "+skipped.Reason))
	}
	if err := views.Summary(cmd.OutOrStdout(), run.Brief(), ""); err != nil {
		return run.Result, err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), printable.Line(run.URL))
	return run.Result, err
}
