package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/client"
	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/printable"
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
			"RACEDESK_TOKEN. A flag overrides what the record says, and the CI system fills in the rest.",
		Args: cobra.MinimumNArgs(1),
		RunE: options.upload,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.project, "project", "", "the project, as OWNER/REPO")
	addOriginFlags(cmd, &options.origin)
	flags.IntVar(&options.retries, "retries", client.DefaultRetries, "how often to try again when the server is down or busy")
	return cmd
}

func (o *uploadOptions) upload(cmd *cobra.Command, paths []string) error {
	// Standard input is saved before anything else can go wrong, because it cannot be had again.
	stdin, saved := slices.Index(paths, "-"), ""
	if stdin >= 0 {
		if slices.Contains(paths[stdin+1:], "-") {
			return errors.New("standard input can be sent only once")
		}
		var err error
		if saved, err = saveStdin(cmd.InOrStdin()); err != nil {
			return err
		}
		paths[stdin] = saved
	}
	result, err := o.send(cmd, paths)
	if info, statErr := os.Stat(saved); statErr == nil {
		if err != nil && info.Size() > 0 {
			return fmt.Errorf("%w\nStandard input is kept, not redacted, in %s: upload that file later", err, saved)
		}
		_ = os.RemoveAll(filepath.Dir(saved))
	}
	if err != nil {
		return err
	}
	return exitWith(result)
}

func saveStdin(stdin io.Reader) (string, error) {
	dir, err := os.MkdirTemp("", "racedesk-upload-")
	if err != nil {
		return "", fmt.Errorf("cannot save standard input: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, evidence.LogFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = io.Copy(file, stdin)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("cannot save standard input in %s: %w", dir, err)
	}
	return file.Name(), nil
}

// send returns the worst result. A run that is refused does not keep the others from being sent.
func (o *uploadOptions) send(cmd *cobra.Command, paths []string) (triage.Result, error) {
	uploads, err := client.Plan(o.project, o.origin, currentJob(cmd.Context(), o.origin), paths)
	if err != nil {
		return "", err
	}
	server, err := connect(cmd)
	if err != nil {
		return "", err
	}
	server.Retries = o.retries
	ctx, stop := interruptible(cmd)
	defer stop()
	result := triage.Passed
	for _, upload := range uploads {
		sent, failure := sendOne(ctx, cmd, server, upload)
		result, err = triage.Worse(result, sent), errors.Join(err, failure)
	}
	return result, err
}

func sendOne(ctx context.Context, cmd *cobra.Command, server *client.Client, upload client.Upload) (triage.Result, error) {
	if client.IsProof(upload.Paths[0]) {
		return uploadProof(ctx, cmd, server, upload)
	}
	run, err := server.Upload(ctx, upload)
	if err != nil {
		return "", fmt.Errorf("%s was not uploaded: %w", upload.Paths[0], err)
	}
	for _, skipped := range run.Skipped {
		cmd.PrintErrln("racedesk: skipped", printable.Line(skipped.Name+": "+skipped.Reason))
	}
	if err := views.Summary(cmd.OutOrStdout(), run.Brief()); err != nil {
		return "", err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), printable.Line(run.URL))
	return run.Result, err
}
