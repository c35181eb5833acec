package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/store"
)

func newCompactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "compact", Short: "Give the free space in a stopped server's database back to the disk",
		Long: "Copies the database without its free pages, compares the copy, and puts it in the original's place.\n" +
			"It needs room for the copy. If it fails or is killed, the original stays.",
		Args: cobra.NoArgs,
	}
	dir := cmd.Flags().String("data", defaultDataFolder, "the data folder of a server that is stopped")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		before, after, err := store.Compact(ctx, *dir)
		if errors.Is(err, store.ErrInUse) {
			return fmt.Errorf("%w: stop that server first", err)
		}
		if err != nil {
			return err
		}
		const mib = 1 << 20
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The database had %.1f MiB and has %.1f MiB: %.1f MiB saved.\n",
			float64(before)/mib, float64(after)/mib, float64(before-after)/mib)
		return err
	}
	return cmd
}
