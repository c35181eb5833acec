package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/unsent"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

// gracePeriod is how long work may go on once a job is cancelled: CI systems kill it soon after.
const gracePeriod = 5 * time.Second

// failedUpload is an upload that was not stored.
type failedUpload struct {
	client.Upload
	// rejected is true where the fault lies in the upload, so that to send it later would not help.
	rejected bool
}

func asFailed(uploads ...client.Upload) (failed []failedUpload) {
	for _, upload := range uploads {
		failed = append(failed, failedUpload{Upload: upload})
	}
	return failed
}

// withGracePeriod gives a context that is already cancelled a little more time.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
}

// takeStdin saves standard input if paths has a "-", and puts the file in its place. With an error it may still give a part.
func takeStdin(ctx context.Context, cmd *cobra.Command, paths []string) (*unsent.Stdin, error) {
	at := slices.Index(paths, "-")
	if at < 0 {
		return nil, nil
	}
	if slices.Contains(paths[at+1:], "-") {
		return nil, errors.New("standard input can be sent only once")
	}
	stdin, err := unsent.SaveStdin(ctx, cmd.InOrStdin())
	if stdin == nil {
		return nil, err
	}
	if stdin.Empty() && (err != nil || len(paths) == 1) {
		stdin.Discard()
		return nil, cmp.Or(err, errors.New("standard input is empty: pipe the detector's output to it, with its standard error (2>&1)"))
	}
	// A record vouches for its log as it is: for its hash, and that it is redacted.
	withRecord := slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == evidence.RecordFile })
	if redactor, err := redactorOf(currentCheckout(context.WithoutCancel(ctx)).Root); err == nil && !withRecord {
		stdin.Redact(redactor)
	}
	paths[at] = stdin.Path
	return stdin, err
}

// redactorOf knows what racedesk run would in a checkout: the project's patterns, and the job's secret variables.
func redactorOf(root string) (*redact.Redactor, error) {
	rules, err := policy.Read(root)
	if err != nil {
		return nil, err
	}
	return redact.New(rules.Redact, redact.EnvSecrets(os.Environ()))
}

// keepIfUnsent keeps standard input if one of the uploads has it, and points that one at its new place.
func keepIfUnsent(cmd *cobra.Command, stdin *unsent.Stdin, failed []failedUpload) {
	for _, upload := range failed {
		if at := slices.Index(upload.Paths, stdin.Path); at >= 0 {
			stdin.Keep()
			upload.Paths[at] = stdin.Path
			state := "not redacted"
			if stdin.Redacted {
				state = "redacted"
			}
			whole, _ := filepath.Abs(stdin.Path)
			cmd.PrintErrf("racedesk: standard input is kept, %s, in %s\n", state, printable.Line(cmp.Or(whole, stdin.Path)))
			return
		}
	}
	stdin.Discard()
}

// reportUnsent ends racedesk upload, whose job was not done whatever the local verdicts are.
func reportUnsent(ctx context.Context, cmd *cobra.Command, cause error, failed []failedUpload) error {
	adviseUnsent(cmd, cause, failed...)
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	for _, upload := range failed {
		// What the server has refused fails here too, for the cause that is printed already.
		if err := showLocalVerdict(ctx, cmd.OutOrStdout(), upload.Upload); err != nil && !upload.rejected {
			cmd.PrintErrln(printable.Line(fmt.Sprintf("racedesk: %s has no local verdict: %v", upload.Paths[0], err)))
		}
	}
	return exitTrouble
}

func showLocalVerdict(ctx context.Context, out io.Writer, upload client.Upload) error {
	heading := printable.Line("Not stored. The local verdict of "+upload.Paths[0]+":") + "\n"
	if evidence.IsProof(upload.Paths[0]) {
		proof, err := unsent.Proof(ctx, upload)
		if err == nil {
			_, err = io.WriteString(out, heading+views.ProofSummary(proof))
		}
		return err
	}
	verdict, err := unsent.Verdict(ctx, upload)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, heading)
	return cmp.Or(err, views.Summary(out, verdict, upload.Paths[0]))
}

// exitUnsent ends a command that has shown its own verdict and could not upload it.
func exitUnsent(cmd *cobra.Command, cause error, later client.Upload, local triage.Result) error {
	adviseUnsent(cmd, cause, failedUpload{later, client.IsRejected(cause)})
	if local == triage.Passed {
		// The server may know better, as of a race that an earlier attempt reported.
		return exitTrouble
	}
	return exitWith(local)
}

func adviseUnsent(cmd *cobra.Command, cause error, failed ...failedUpload) {
	cmd.PrintErrln("racedesk:", printable.Text(cause.Error()))
	for _, upload := range failed {
		advice := "racedesk: send it later with:"
		if upload.rejected {
			advice = "racedesk: upload rejected; fix the error and retry with:"
		}
		cmd.PrintErrln(advice, printable.Line(unsent.Command(upload.Upload)))
	}
}
