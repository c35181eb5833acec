package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/text/printable"
)

func newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health URL",
		Short: "Check that the server at URL is up",
		Long: "Exits 0 if the server at URL answers /healthz, and 1 if not. It needs no token, and suits an image that has no curl.\n" +
			"An http:// URL on loopback also finds a server that speaks TLS there, and does not check its certificate.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := client.CheckHealth(cmd.Context(), args[0]); err != nil {
				// Docker reserves status 2, so every failure is 1.
				cmd.PrintErrln("racedesk:", printable.Text(err.Error()))
				return exitFailed
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return err
		},
	}
}
