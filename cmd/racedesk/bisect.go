package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/job/runner"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

type bisectJob struct {
	runner.BisectOptions
	choice conflictChoice
	format string
}

func newBisectCommand() *cobra.Command {
	var job bisectJob
	cmd := &cobra.Command{
		Use:   "bisect --good REV --bad REV [flags] {REPORT | --cluster ID} -- COMMAND...",
		Short: "Find the commit that brought a race, however rare it is",
		Long: "Finds a plan under which the race of REPORT, a log or a run's folder, fires on --bad, and carries it from commit to commit.\n" +
			"Clean runs are weighed by how often the race fires, and commits that do not build are skipped. The working tree is left alone.\n" +
			"Exits 0 if it names a commit, and 1 otherwise. With RACEDESK_SERVER set, the race's cluster is told.",
		Example: "  racedesk bisect --good v1.4.0 --bad main ci.log -- go test -race ./...\n" +
			"  racedesk bisect --good v1.4.0 --bad main --build 'make tsan' ci.log -- build/queue_test",
		RunE: func(cmd *cobra.Command, args []string) error {
			reports, err := job.choice.reportsIn(cmd, job.format, job.Budget, "bisect --good v1.4.0 --bad main")
			if err != nil {
				return err
			}
			if job.Good == "" || job.Bad == "" {
				return errors.New("give --good REV, a commit without the race, and --bad REV, a later one with it")
			}
			job.Job.Command = args[reports:]
			return job.run(cmd, args[:reports])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.Good, "good", "", "a `REV` that does not have the race")
	flags.StringVar(&job.Bad, "bad", "", "a later `REV` that has it")
	flags.StringVar(&job.Plan, "plan", "", "start from the plan in this `FILE` (default: search for one)")
	flags.StringVar(&job.Build, "build", "", "a shell `COMMAND` that builds the tests, once on each commit")
	flags.StringArrayVar(&job.With, "with", nil, "take this `PATH`, such as the racing test, from --bad to each commit (may be repeated)")
	flags.DurationVar(&job.Budget, "budget", time.Hour, "stop after this long, and print the range that is left")
	job.choice.addFlags(cmd, &job.format, &job.Job.Project)
	return cmd
}

func (j *bisectJob) run(cmd *cobra.Command, report []string) (err error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	if len(report) > 0 {
		j.Conflict, j.Reported, err = j.choice.fromReport(cmd, report[0], nil)
	} else {
		j.Conflict, err = j.choice.conflict(ctx, cmd, nil)
	}
	if err != nil {
		return err
	}
	j.Job.Env, j.Job.Out, j.Job.Progress = os.Environ(), "racedesk-out", cmd.ErrOrStderr()
	result, err := runner.Bisect(ctx, j.BisectOptions)
	if err != nil {
		return err
	}
	if j.format == "json" {
		err = printJSON(cmd.OutOrStdout(), result)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), views.Culprit(result))
	}
	if result.Commit == "" {
		return cmp.Or(err, exitWith(triage.Failed))
	}
	j.send(ctx, cmd, result)
	return err
}

// send only reports a failure: the exit status is the search's.
func (j *bisectJob) send(ctx context.Context, cmd *cobra.Command, result triage.Culprit) {
	var receipt api.BisectionReceipt
	asked, err := j.choice.tellServer(ctx, cmd, func(ctx context.Context, server *client.Client, cluster triage.ID, job ci.Job) (err error) {
		receipt, err = server.AddBisection(ctx, cmp.Or(j.Job.Project, job.Project, result.Project), cluster, job.Origin.Trust,
			api.Bisection{Fingerprint: result.Fingerprint, NamedCommit: result.NamedCommit, Confidence: result.Confidence})
		return err
	})
	if !asked {
		return
	}
	message := "its cluster now names the commit: " + receipt.URL
	if err != nil {
		message = fmt.Sprintf("the server was not told: %v", err)
	}
	cmd.PrintErrln("racedesk:", printable.Line(message))
}
