package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/text/printable"
)

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Make a data folder from a backup",
		Long: "Unpacks a backup (- is standard input) into a new or empty folder, which can be served only once all of it is verified.\n" +
			"A backup that is cut or damaged leaves nothing behind. The exit status is 1 if the backup is whole and restored, but\n" +
			"the folder that it was taken of was not consistent.",
		Args: cobra.ExactArgs(1),
	}
	dir := cmd.Flags().String("data", defaultDataFolder, "the data folder to make, which must be new or empty")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		in, err := openOrStdin(cmd.InOrStdin(), args[0])
		if err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
		summary, report, err := store.Restore(ctx, *dir, untilDone(ctx, in))
		if err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		text := fmt.Sprintf("Restored %s as of %s. Runs: %d, clusters: %d, logs: %d.\nIts first start makes a new admin token.\n",
			*dir, summary.TakenAt.Format(time.RFC3339), report.Runs, report.Clusters, summary.Logs)
		if !report.Consistent {
			text += "The folder that the backup was taken of had problems, and so has this one:\n"
			for _, problem := range report.Problems {
				text += "  " + printable.Line(problem) + "\n"
			}
		}
		if _, err := fmt.Fprint(cmd.OutOrStdout(), text); err != nil || report.Consistent {
			return err
		}
		return exitFailed
	}
	return cmd
}

// untilDone ends a read that waits when the context does. Nothing wakes a read of standard input, so it is left behind.
func untilDone(ctx context.Context, in io.Reader) io.Reader {
	piped, pipe := io.Pipe()
	go func() {
		_, err := io.Copy(pipe, in)
		pipe.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(context.Cause(ctx)) })
	return piped
}
