package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/printable"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Check that a server's database and logs are whole and consistent",
		Long: "Checks the database's pages, counters, indexes and references, and the hash and size of every log. It changes nothing.\n" +
			"It works on the folder of a stopped server, or through a running one with the admin token.\n" +
			"Exits 0 if all is consistent, 1 if not, and 2 if it could not check.",
		Args: cobra.NoArgs,
	}
	conclude := func(report api.CheckReport, err error) error {
		if err != nil {
			return err
		}
		if _, err := fmt.Fprint(cmd.OutOrStdout(), describeCheck(report)); err != nil || report.Consistent {
			return err
		}
		return exitFailed
	}
	onFolderOrServer(cmd,
		func(dir string, _ []string) error {
			report, err := store.Check(cmd.Context(), dir)
			return conclude(report.CheckReport, err)
		},
		func(server *client.Client, _ []string) error { return conclude(server.Check(cmd.Context())) })
	return cmd
}

func describeCheck(report api.CheckReport) string {
	var text strings.Builder
	if report.Consistent {
		fmt.Fprintf(&text, "Consistent. Runs: %d, clusters: %d, logs: %d.\n", report.Runs, report.Clusters, report.Logs)
		if report.UnusedLogs > 0 {
			fmt.Fprintf(&text, "Log files that nothing refers to, and that do no harm: %d.\n", report.UnusedLogs)
		}
		return text.String()
	}
	text.WriteString("Not consistent:\n")
	onlyLogs := true
	for _, problem := range report.Problems {
		fmt.Fprintf(&text, "  %s\n", printable.Line(problem))
		onlyLogs = onlyLogs && strings.HasPrefix(problem, "logs: ")
	}
	if report.MoreProblems {
		text.WriteString("  and more of the same kinds\n")
	}
	if onlyLogs {
		text.WriteString("The database is sound. Restore a backup into a new folder, and copy these files from its logs folder. The server can keep running.\n")
	} else {
		text.WriteString("Keep this folder as it is, and serve a backup that 'racedesk restore' has put into a new one.\n")
	}
	return text.String()
}
