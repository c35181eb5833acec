package main

import (
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/probe/loom"
)

// newCargoRunnerCommand is for run's own use: Cargo starts each test binary through it.
func newCargoRunnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:                loom.RunnerCommand,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return loom.RunBinary(args) },
	}
}
