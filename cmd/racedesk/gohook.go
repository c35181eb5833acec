package main

import (
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/probe/gorace"
)

func newGoHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:                gorace.HookCommand,
		Short:              "Stand in for the go command or a test binary during racedesk run",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return gorace.Hook(args) },
	}
}
