package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/runner"
	"github.com/racedesk/racedesk/internal/system/process"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newRunCommand() *cobra.Command {
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a detector job, keep its evidence, and exit with the verdict",
		Long: "Runs COMMAND, and writes record.json, output.log, packet.md, results.sarif and, for GitLab,\n" +
			"gl-code-quality-report.json to a folder.\n" +
			"Exits 0 for passed, 1 for failed and 3 for incomplete. With RACEDESK_SERVER set, it uploads the folder\n" +
			"and exits with the server's verdict.",
		Example: "  racedesk run -- go test -race ./...\n  racedesk run --timeout 20m --base origin/main -- make tsan-test",
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Command = args
			return runJob(cmd, options)
		},
	}
	addRunFlags(cmd, &options)
	cmd.Flags().BoolVar(&options.Reuse, "reuse", false, "skip a Go package whose last clean run still holds")
	return cmd
}

func addRunFlags(cmd *cobra.Command, options *runner.Options) {
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&options.Out, "out", "racedesk-out", "write the evidence to this `DIR`")
	flags.DurationVar(&options.Timeout, "timeout", 0, "end the command and all its children after this long, as in 20m")
	flags.StringVar(&options.Marker, "marker", "", "`TEXT` that the output must hold for the job to count as finished")
	flags.StringVar(&options.Base, "base", "", "require the tests to reach the concurrent code that has changed since `REV`")
	flags.BoolVar(&options.Baseline, "baseline", false, "repeat the racing tests on the base commit, to tell new findings from old")
	flags.StringVar(&options.Suppressions, "suppressions", "", "excuse the findings that the rules in this `FILE` match")
	flags.StringArrayVar(&options.Plans, "plan", nil, "also run the tests of the plan in this `FILE` under its pauses (may be repeated)")
	flags.StringArrayVar(&options.Binaries, "binary", nil, "the `PATH` of a test binary that racedesk cannot find (may be repeated)")
	flags.StringArrayVar(&options.LCOV, "lcov", nil, "an LCOV `FILE` with the coverage of C, C++ or Rust code (may be repeated)")
	flags.StringVar(&options.Workload, "workload", "", "the `NAME` of a workload in .racedesk.yaml (default: the job's name)")
	flags.BoolVar(&options.NoSource, "no-source", false, "leave the source lines around each access out of the record")
	flags.BoolVar(&options.NoReruns, "no-reruns", false, "do not run failed tests or models again")
	flags.StringVar(&options.Project, "project", "", "the project, as `OWNER/REPO` (default: from the remote origin)")
	addOriginFlags(cmd, &options.Origin)
}

func runJob(cmd *cobra.Command, options runner.Options) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	process.SurviveClosedOutput()
	options.Env, options.Console, options.Progress = os.Environ(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	// The command has a process group of its own, and a read from the terminal would stop it.
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		options.Stdin = os.Stdin
	}
	job := detectJob(ctx, &options)
	server, serverErr := connect(cmd)
	if job.NoSecrets && errors.Is(serverErr, client.ErrNoToken) {
		cmd.PrintErrln("racedesk: GitHub gives this job no secrets, so the run is not uploaded and its own verdict stands")
		serverErr = client.ErrNoServer
	}
	if serverErr == nil {
		// No retries: the server judges the upload by its own rules and runs in any case.
		once := *server
		once.Retries = 0
		options.Registry = once.Suppressions
		options.StoredBaseline = func(ctx context.Context, record *triage.Record, fingerprints []string) (*triage.Baseline, error) {
			return once.Baseline(ctx, record.Project, client.BaselineQuery{
				Job: record.Job, Detector: record.Detector, Commit: record.BaseCommit, Head: record.Commit, Fingerprints: fingerprints,
			})
		}
	}

	resume := job.StopCommands(options.Console)
	verdict, err := runner.Run(ctx, options)
	resume()
	if err != nil {
		return err
	}
	showVerdict(cmd, verdict, options.Out)
	var uploaded client.Run
	if serverErr == nil {
		uploaded, serverErr = sendRun(ctx, cmd, server, options.Out, verdict)
	}
	publishRun(cmd, job, verdict, uploaded)
	if serverErr == nil {
		return exitWith(uploaded.Result)
	}
	if errors.Is(serverErr, client.ErrNoServer) {
		return exitWith(verdict.Result)
	}
	later := client.Upload{Project: verdict.Record.Project, Paths: []string{options.Out}}
	return exitUnsent(cmd, fmt.Errorf("the run was not uploaded: %w", serverErr), later, verdict.Result)
}

// showVerdict drops errors: the status must be the verdict's even if no one reads the output any more.
func showVerdict(cmd *cobra.Command, verdict triage.Verdict, dir string) {
	out := cmd.OutOrStdout()
	if entries := runner.SuppressionEntries(verdict); entries != "" {
		_, _ = fmt.Fprintf(out, "\nTo suppress a race until it is fixed, add its entry to the --suppressions file, with an owner and a reason:\n\n%s",
			printable.Text(entries))
		_, _ = fmt.Fprintf(out, "\nOr have them all added: `%s`\n", printable.Line(adoptCommand(cmd.Context(), verdict.Record, dir)))
	}
	_, _ = fmt.Fprintln(out)
	_ = views.Summary(out, verdict, dir)
	cmd.PrintErrf("racedesk: the evidence is in %s\n", printable.Line(dir))
}

// sendRun uploads the folder, and shows the server's verdict.
func sendRun(ctx context.Context, cmd *cobra.Command, server *client.Client, dir string, local triage.Verdict) (client.Run, error) {
	if local.Record.Project == "" {
		return client.Run{}, client.ErrNoProject
	}
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	run, err := server.Upload(ctx, client.Upload{Project: local.Record.Project, Paths: []string{dir}})
	if err != nil {
		return client.Run{}, err
	}
	_, _ = fmt.Fprintln(cmd.OutOrStdout(), printable.Line(fmt.Sprintf("The server's verdict is %s: %s", run.Result, run.URL)))
	if run.Result != local.Result {
		_ = views.Summary(cmd.OutOrStdout(), run.Brief(), "")
	}
	return run, nil
}
