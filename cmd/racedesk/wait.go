package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/views"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait COMMIT",
		Short: "Wait for a commit's required jobs, and exit with the verdict over all its runs",
		Long: "Asks the server until each required job has a run for COMMIT, or one has failed. COMMIT is a hash, not a name such as HEAD.\n" +
			"Exits 0 for passed, 1 for failed and 3 for incomplete, which includes a job that has not reported in time.",
		Example: "  racedesk wait --project acme/shop --timeout 20m \"$(git rev-parse HEAD)\"",
		Args:    cobra.ExactArgs(1),
	}
	project := requireProject(cmd)
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait for jobs that have not reported; 0 asks once")
	cmd.RunE = withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
		verdict, err := server.AwaitCommit(cmd.Context(), *project, args[0], *timeout, func(missing string) {
			cmd.PrintErrln("racedesk: waiting:", printable.Line(missing))
		})
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := views.Summary(&text, triage.Verdict{Result: verdict.Result, Reasons: verdict.Reasons}, ""); err != nil {
			return err
		}
		for _, run := range verdict.Runs {
			fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("run %s: %s %s", run.ID, run.Result, run.Job)))
		}
		if _, err := fmt.Fprint(cmd.OutOrStdout(), printable.Text(text.String())); err != nil {
			return err
		}
		return exitWith(verdict.Result)
	})
	return cmd
}
