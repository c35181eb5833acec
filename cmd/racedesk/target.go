package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/job/client"
	"github.com/racedesk/racedesk/internal/store"
)

const defaultDataFolder = "racedesk-data"

// onFolderOrServer gives a command --data and its RunE. The command works on that folder if it is named,
// or else on the configured server, or else on the folder that serve takes by default.
func onFolderOrServer(cmd *cobra.Command, onFolder func(dir string, args []string) error, onServer func(server *client.Client, args []string) error) {
	dir := cmd.Flags().String("data", defaultDataFolder, "the data folder of a server that is stopped; without it, RACEDESK_SERVER is used if set")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("data") {
			server, err := connect(cmd)
			if err == nil {
				return onServer(server, args)
			}
			if !errors.Is(err, client.ErrNoServer) {
				return err
			}
		}
		err := onFolder(*dir, args)
		if errors.Is(err, store.ErrInUse) {
			return fmt.Errorf("%w: stop that server, or go through it: leave --data out, set RACEDESK_SERVER to its URL, and RACEDESK_TOKEN to the text of %s",
				err, store.AdminTokenPath(*dir))
		}
		return err
	}
}
