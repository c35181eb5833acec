package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
)

// connect returns the client of the configured server, which reports its retries on standard error.
func connect(cmd *cobra.Command) (*client.Client, error) {
	server, err := client.FromEnv()
	if err != nil {
		return nil, err
	}
	server.OnRetry = func(cause error, wait time.Duration) {
		cmd.PrintErrf("racedesk: %s; trying again in %s\n", printable.Line(cause.Error()), wait.Round(100*time.Millisecond))
	}
	return server, nil
}

// withServer is the RunE of a command that needs a server.
func withServer(run func(cmd *cobra.Command, server *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		server, err := connect(cmd)
		if err != nil {
			return err
		}
		return run(cmd, server, args)
	}
}

// requireProject adds a --project flag that cmd and its subcommands cannot do without.
func requireProject(cmd *cobra.Command) *string {
	project := cmd.PersistentFlags().String("project", "", "the project, as `OWNER/REPO` (required)")
	_ = cmd.MarkPersistentFlagRequired("project")
	return project
}

// needSubcommand is the RunE of a group of commands, for which cobra would exit 0 on a misspelt one.
func needSubcommand(cmd *cobra.Command, args []string) error {
	advice := fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	if len(args) > 0 {
		return fmt.Errorf("unknown command %q: %s", args[0], advice)
	}
	return errors.New("a command is missing: " + advice)
}
