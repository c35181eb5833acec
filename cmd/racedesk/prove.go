package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/runner"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newProveCommand() *cobra.Command {
	var options runner.ProofOptions
	var format string
	cmd := &cobra.Command{
		Use:   "prove --before REV --after REV [flags] -- COMMAND...",
		Short: "Show that a change fixes a race: it fails before, and never after",
		Long: "Runs COMMAND many times on each of two commits, in temporary worktrees. It finds a plan for a race that is\n" +
			"too rare for that, and then searches the later commit for a schedule under which each race still fires.\n" +
			"Exits 0 only if the fix is verified, and 1 if it is not. With RACEDESK_SERVER set, it uploads the proof.",
		Example: "  racedesk prove --before main --after HEAD --with queue/drain_test.go -- go test -race ./queue",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTextOrJSON(format); err != nil {
				return err
			}
			options.Each.Command = args
			return prove(cmd, options, format)
		},
	}
	flags, each := cmd.Flags(), &options.Each
	flags.SetInterspersed(false)
	flags.StringVar(&options.Before, "before", "", "the `REV` that has the defect")
	flags.StringVar(&options.After, "after", "", "the `REV` that has the fix")
	flags.IntVar(&options.Runs, "runs", 100, "how many times to run the command on each")
	flags.StringArrayVar(&options.With, "with", nil, "carry this `PATH`, such as a new test, back to the earlier commit (may be repeated)")
	flags.StringVar(&options.Target, "target", "", "count only the findings with this `NAME`: a fingerprint, a test, file:line, or part of a title")
	flags.StringVar(&options.Build, "build", "", "a shell `COMMAND` to run once on each commit, before its runs")
	flags.StringArrayVar(&each.Plans, "plan", nil, "make the race fire by the plan in this `FILE`, in each run (may be repeated)")
	flags.DurationVar(&options.Budget, "budget", 2*time.Minute, "end each search for a schedule that makes a race fire after this long")
	flags.StringVar(&format, "format", "text", "text or json")
	flags.StringVar(&each.Out, "out", "", "write the proof to this `DIR` (default: a folder inside .git)")
	flags.DurationVar(&each.Timeout, "timeout", 0, "take a run this long for a hang (default: ten times the slowest so far, and at least 1m)")
	flags.StringVar(&each.Marker, "marker", "", "`TEXT` that the output must hold for a run to count as finished")
	flags.StringArrayVar(&each.Binaries, "binary", nil, "the `PATH` of a test binary that racedesk cannot find (may be repeated)")
	flags.StringVar(&each.Workload, "workload", "", "the `NAME` of a workload in the later commit's .racedesk.yaml")
	flags.StringVar(&each.Project, "project", "", "the project, as `OWNER/REPO` (default: from the remote origin)")
	_ = cmd.MarkFlagRequired("before")
	_ = cmd.MarkFlagRequired("after")
	return cmd
}

func prove(cmd *cobra.Command, options runner.ProofOptions, format string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	process.SurviveClosedOutput()
	// In a git hook these would point the worktrees' commands at the user's own index and files.
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"} {
		_ = os.Unsetenv(name)
	}
	// A plan need not be committed, so the worktrees may lack it.
	for i, plan := range options.Each.Plans {
		options.Each.Plans[i], _ = filepath.Abs(plan)
	}
	options.Each.Env, options.Each.Progress = os.Environ(), cmd.ErrOrStderr()
	each, job := &options.Each, ci.Detect(os.Getenv).InCheckout(ctx, ".")
	each.Project, each.Origin.PR, each.Origin.Trust = cmp.Or(each.Project, job.Project), job.Origin.PR, job.Origin.Trust
	proof, dir, err := runner.Prove(ctx, options)
	if err != nil {
		return err
	}
	cmd.PrintErrf("racedesk: the proof is in %s\n", printable.Line(dir))
	if proof.Interrupted {
		showProof(cmd.OutOrStdout(), proof, format)
		return exitIncomplete
	}
	sendErr := sendProof(ctx, cmd, job, dir, &proof)
	resume := func() {}
	if format == "text" {
		resume = job.StopCommands(cmd.OutOrStdout())
	}
	showProof(cmd.OutOrStdout(), proof, format)
	resume()
	if err := ci.PublishProof(os.Getenv("GITHUB_STEP_SUMMARY"), proof); err != nil {
		cmd.PrintErrln("racedesk: the step summary was not written:", printable.Line(err.Error()))
	}
	if sendErr != nil {
		later := client.Upload{Project: proof.After.Record.Project, Origin: job.Origin, Paths: []string{dir}}
		return exitUnsent(cmd, fmt.Errorf("the proof was not uploaded: %w", sendErr), later, resultOf(proof))
	}
	return exitWith(resultOf(proof))
}

func resultOf(proof triage.Proof) triage.Result {
	if proof.Verified {
		return triage.Passed
	}
	return triage.Failed
}

// sendProof uploads the folder if there is a server, whose judgement then replaces the local one.
func sendProof(ctx context.Context, cmd *cobra.Command, job ci.Job, dir string, proof *triage.Proof) error {
	server, err := connect(cmd)
	switch project := proof.After.Record.Project; {
	case errors.Is(err, client.ErrNoServer), job.NoSecrets && errors.Is(err, client.ErrNoToken):
		return nil
	case err != nil:
		return err
	case project == "":
		return client.ErrNoProject
	}
	stored, err := server.UploadProof(ctx, client.Upload{Project: proof.After.Record.Project, Origin: job.Origin, Paths: []string{dir}})
	if err == nil {
		*proof = stored.Proof
		cmd.PrintErrln("racedesk: the server has it at", printable.Line(stored.URL))
	}
	return err
}

// uploadProof is racedesk upload for a proof's folder.
func uploadProof(ctx context.Context, cmd *cobra.Command, server *client.Client, upload client.Upload) (triage.Result, error) {
	stored, err := server.UploadProof(ctx, upload)
	if err != nil {
		return "", fmt.Errorf("%s was not uploaded: %w", upload.Paths[0], err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), views.ProofSummary(stored.Proof)+printable.Line(stored.URL))
	return resultOf(stored.Proof), err
}

// showProof leaves the runs and the records to the folder.
func showProof(out io.Writer, proof triage.Proof, format string) {
	if format == "text" {
		_, _ = io.WriteString(out, views.ProofSummary(proof))
		return
	}
	_ = printJSON(out, proof.Brief())
}
